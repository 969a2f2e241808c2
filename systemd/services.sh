#!/bin/sh
# `services.sh start|upgrade|stop`: what installing, upgrading and removing do to the system.
# `make install` and the .deb both run it. Without a running systemd it starts and stops nothing.
set -eu
SERVICE=csi-agent.service

running() {
    [ -d /run/systemd/system ]
}

# The .deb names Debian's policy-rc.d, with which an administrator forbids starts and stops.
allowed() {
    [ -x "${POLICY:-}" ] || return 0
    "$POLICY" "$1" "$2" || [ $? != 101 ] || { echo "$POLICY forbids: $2 $1" >&2 && return 1; }
}

# 0.2.0 ran each further room as csi-agent@NAME. Those units are gone, but all that they stored stays.
retire_units() {
    for link in /etc/systemd/system/multi-user.target.wants/csi-agent@*.service; do
        [ -L "$link" ] || continue
        unit=$(basename "$link" .service)
        if running && allowed "$unit.service" stop; then
            systemctl stop "$unit.socket" "$unit.service" || :
        fi
        rm -f "$link" "/etc/systemd/system/sockets.target.wants/$unit.socket"
        echo "The room ${unit#*@} has no unit of its own any more, and waits to be taken in. See" \
            "\"Taking in a room\" in docs/rooms.md: csi-agent restore" \
            "/etc/csi-agent/rooms/${unit#*@}.toml --rooms /var/lib/csi-agent/rooms --add" >&2
    done
}

prepare() {
    retire_units
    systemd-sysusers csi-agent.conf
    systemd-tmpfiles --create csi-agent.conf
    if running; then
        if [ -e /dev/CSI_dev ]; then udevadm control --reload && udevadm trigger /dev/CSI_dev; fi
        systemctl daemon-reload
    fi
}

# A service that its owner has switched off stays off. "$1" is the action as the policy knows it.
restart() {
    running || return 0
    systemctl is-enabled --quiet $SERVICE || systemctl is-active --quiet $SERVICE || return 0
    allowed $SERVICE "$1" || return 0
    systemctl restart $SERVICE || { echo "see why with: journalctl -u $SERVICE" >&2 && exit 1; }
}

admit_installer() {
    [ "${SUDO_USER:-root}" != root ] || return 0
    usermod --append --groups csi-agent "$SUDO_USER"
    echo "$SUDO_USER has joined the group csi-agent, and needs no sudo from the next login."
}

case $1 in
start)
    prepare
    admit_installer
    systemctl enable --quiet $SERVICE || echo "$SERVICE is left off" >&2
    restart start
    if running && systemctl is-active --quiet $SERVICE; then
        next="adapt --samples 50"
        if grep -qs '^rooms *=' /etc/csi-agent/config.toml; then next=boards; fi
        echo "csi-agent is running. Next: sudo csi-agent $next"
    fi
    ;;
upgrade)
    prepare
    restart restart
    ;;
stop)
    if running && allowed $SERVICE stop; then systemctl stop csi-agent.socket $SERVICE; fi
    ;;
esac
