#!/bin/sh
# The guest's PID 1: two simulated radios, an access point on the second, and a shell on ttyS1.
set -e
export PATH=/standins:/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /run/dbus /var/lib/NetworkManager
ln -s /run /var/run
ln -s mawk /usr/bin/awk
cp /usr/share/base-passwd/passwd.master /etc/passwd
cp /usr/share/base-passwd/group.master /etc/group
systemd-machine-id-setup
systemd-sysusers
ip link set lo up

/lib/systemd/systemd-udevd --daemon
read -r modules </modules.order || :
for module in $modules; do
    insmod /modules/"$module".ko*
done
udevadm settle
dbus-daemon --system

ip netns add air
iw phy phy1 set netns name air
printf 'interface=wlan1\nssid=test\nchannel=6\nhw_mode=g\nieee80211n=1\n' >/hostapd.conf
ip netns exec air hostapd -B -P /run/hostapd.pid /hostapd.conf
ip -n air address add 192.0.2.1/24 dev wlan1

set +e
exec <>/dev/ttyS1 >&0 2>&0
stty raw -echo
echo "@@ 0"
while read -r command; do
    timeout 120 sh -c "$command" </dev/null
    printf '\n@@ %s\n' $?
done
