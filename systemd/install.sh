#!/bin/sh
# `make install` and `make uninstall`. Neither touches a config or a site that is there.
# `install.sh start` is the last step alone, for a machine that was given a DESTDIR's files.
set -eu
umask 022
cd "$(dirname "$0")"

: "${DESTDIR:=}" "${PREFIX:=/usr/local}" "${PYTHON:=/usr/bin/python3}" "${EXTRAS:=network}"
case $PREFIX in
/usr | /usr/local) system=$DESTDIR$PREFIX/lib ;;
/*) system=$DESTDIR/etc ;; # systemd looks under no other prefix
*) echo "PREFIX is $PREFIX; expected a path that starts with /" >&2 && exit 1 ;;
esac
venv=$DESTDIR$PREFIX/lib/csi-agent
command=$DESTDIR$PREFIX/bin/csi-agent
config=$DESTDIR/etc/csi-agent/config.toml
units="csi-agent.service csi-agent.socket csi-agent-traffic.service"

fail() {
    echo "$*" >&2
    exit 1
}

# Calls "$1" MODE SOURCE TARGET for each file that belongs to the system.
each_system_file() {
    for unit in $units; do
        "$1" 644 "$unit" "$system/systemd/system/$unit"
    done
    "$1" 755 rights.py "$system/systemd/system-generators/csi-agent-rights"
    "$1" 644 csi-agent.sysusers "$system/sysusers.d/csi-agent.conf"
    "$1" 644 csi-agent.tmpfiles "$system/tmpfiles.d/csi-agent.conf"
    "$1" 644 csi-agent.rules "$system/udev/rules.d/70-csi-agent.rules"
}

place() {
    sed "s|/usr/local/|$PREFIX/|" "$2" | install -D -m "$1" /dev/stdin "$3"
}

remove() {
    rm -f "$3"
}

under_systemd() {
    [ -z "$DESTDIR" ] && [ -d /run/systemd/system ]
}

install_package() {
    { pkg-config --exists libsystemd && "$PYTHON" -c "import ensurepip"; } ||
        fail "first run: sudo apt install build-essential pkg-config libsystemd-dev python3-dev python3-venv"
    # 32-bit ARM has no NumPy wheel, so there the system's own packages serve.
    if [ "$(getconf LONG_BIT)" = 32 ]; then set -- --system-site-packages; fi
    "$PYTHON" -m venv "$@" "$venv"
    # Built from a copy, or root's build files would be left in the user's checkout.
    (cd .. && cp -R setup.py setup.cfg pyproject.toml MANIFEST.in README.md \
        agent models firmware_hooks "$scratch")
    "$venv/bin/python" -I -m pip install --quiet --prefer-binary "${scratch}[systemd,$EXTRAS]"
    cp -R rights "$venv"
    # pip's own script would name DESTDIR.
    printf '#!/bin/sh\nexec "%s" -I -m csi_agent "$@"\n' "$PREFIX/lib/csi-agent/bin/python" |
        install -D /dev/stdin "$command"
}

install_config() {
    if [ -e "$config" ]; then
        echo "Kept $config${SOURCE:+; SOURCE was not applied: set sources there}"
        return
    fi
    "$venv/bin/python" -I sample_config.py "${SOURCE:-intel5300}" >"$scratch/config.toml"
    install -D -m 640 "$scratch/config.toml" "$config"
    echo "Wrote $config with the source ${SOURCE:-intel5300 (for another radio, edit it)}"
}

start() {
    systemd-sysusers "$system/sysusers.d/csi-agent.conf"
    systemd-tmpfiles --create "$system/tmpfiles.d/csi-agent.conf"
    if [ -e /dev/CSI_dev ]; then udevadm control --reload && udevadm trigger /dev/CSI_dev; fi
    systemctl daemon-reload
    systemctl enable --quiet csi-agent.service
    systemctl restart csi-agent.service || fail "see why with: journalctl -u csi-agent"
    echo "csi-agent is running. Next: sudo csi-agent adapt --samples 50"
    if [ "${SUDO_USER:-root}" != root ]; then
        usermod --append --groups csi-agent "$SUDO_USER"
        echo "$SUDO_USER has joined the group csi-agent, and needs no sudo from the next login."
    fi
}

[ -n "$DESTDIR" ] || [ "$(id -u)" = 0 ] || fail "$1 needs root: run it with sudo"
case $1 in
install)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    install_package
    install_config
    each_system_file place
    if under_systemd; then start; else echo "Installed, but not started: no systemd runs there."; fi
    ;;
start) start ;;
uninstall)
    if under_systemd && [ -e "$system/systemd/system/csi-agent.service" ]; then
        systemctl disable --quiet --now csi-agent.socket csi-agent.service
    fi
    each_system_file remove
    rm -rf "$venv" "$command"
    if under_systemd; then systemctl daemon-reload; fi
    echo "Removed. The config in /etc/csi-agent and the site in /var/lib/csi-agent are kept."
    ;;
esac
