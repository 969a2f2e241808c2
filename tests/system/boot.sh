#!/bin/sh
# boot.sh ROOT CGROUP: runs ROOT's systemd as PID 1 of new namespaces, with no network.
set -eu

if [ $$ != 1 ]; then
    echo $$ >"$2/cgroup.procs"
    exec unshare --pid --mount --net --uts --ipc --cgroup --kill-child "$0" "$@"
fi

mount --bind "$1" "$1"
cd "$1"
mkdir -p proc sys dev run tmp var/log host
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
    cp -a "/dev/$device" dev/
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
# These would change the kernel, which is not ours.
for unit in binfmt sysctl modules-load random-seed pstore; do
    ln -sf /dev/null "etc/systemd/system/systemd-$unit.service"
done
pivot_root . host
umount --lazy /host
exec env -i container=test /lib/systemd/systemd --unit=basic.target
