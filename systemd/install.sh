#!/bin/sh
# `make install` and `make uninstall`. Neither touches a config, a site or a history that is there.
# `install.sh start` is the last step alone, for a machine that was given a DESTDIR's files.
# `install.sh files` places all but the Python environment and the config, for the .deb.
set -eu
umask 022
cd "$(dirname "$0")"

: "${DESTDIR:=}" "${PREFIX:=/usr/local}" "${PYTHON:=/usr/bin/python3}" "${EXTRAS:=network}"
case $PREFIX in
/usr) system=$DESTDIR/usr/lib udev=$DESTDIR/usr/lib ;;
/usr/local) system=$DESTDIR/usr/local/lib udev=$DESTDIR/etc ;; # older udev does not look there
/*) system=$DESTDIR/etc udev=$DESTDIR/etc ;;                   # systemd looks under no other prefix
*) echo "PREFIX is $PREFIX; expected a path that starts with /" >&2 && exit 1 ;;
esac
venv=$DESTDIR$PREFIX/lib/csi-agent
command=$DESTDIR$PREFIX/bin/csi-agent
config=$DESTDIR/etc/csi-agent/config.toml
main_unit=$system/systemd/system/csi-agent.service

fail() {
    echo "$*" >&2
    exit 1
}

# Calls "$1" MODE SOURCE TARGET for each file that belongs to the system.
each_system_file() {
    for unit in *.service *.socket; do
        "$1" 644 "$unit" "$system/systemd/system/$unit"
    done
    "$1" 755 rights.py "$system/systemd/system-generators/csi-agent-rights"
    "$1" 644 csi-agent.sysusers "$system/sysusers.d/csi-agent.conf"
    "$1" 644 csi-agent.tmpfiles "$system/tmpfiles.d/csi-agent.conf"
    "$1" 644 csi-agent.rules "$udev/udev/rules.d/70-csi-agent.rules"
}

place() {
    sed "s|/usr/local/|$PREFIX/|" "$2" | install -D -m "$1" /dev/stdin "$3"
}

remove() {
    rm -f "$3" "$system/udev/rules.d/70-csi-agent.rules" # where 0.1.0 had it
    rm -f "$system"/systemd/system/csi-agent*@.s*        # 0.2.0's units for further rooms
}

under_systemd() {
    [ -z "$DESTDIR" ] && [ -d /run/systemd/system ]
}

check_tools() {
    "$PYTHON" -c "import sys; sys.exit(sys.version_info < (3, 10))" ||
        fail "$PYTHON is not Python 3.10 or newer; docs/install.md says how to get one, for PYTHON="
    needed="build-essential pkg-config libsystemd-dev python3-dev python3-venv" libraries=libsystemd
    if [ "$bits" = 32 ]; then # NumPy and cffi have no wheels there.
        needed="$needed libffi-dev python3-numpy python3-cffi" libraries="libsystemd libffi"
    fi
    { pkg-config --exists "$libraries" && "$PYTHON" -c "import ensurepip"; } ||
        fail "first run: sudo apt install $needed"
}

install_package() {
    if [ "$bits" = 32 ]; then set -- --system-site-packages; fi
    "$PYTHON" -m venv "$@" "$venv"
    # Built from a copy, or root's build files would be left in the user's checkout.
    ../packaging/copy-source "$scratch"
    "$venv/bin/python" -I -m pip install --quiet --prefer-binary "${scratch}[systemd,$EXTRAS]"
}

install_files() {
    each_system_file remove
    each_system_file place
    mkdir -p "$venv"
    cp -R rights services.sh "$venv"
    # pip's own script would name DESTDIR.
    printf '#!/bin/sh\nexec "%s" -I -m csi_agent "$@"\n' "$PREFIX/lib/csi-agent/bin/python" |
        install -D /dev/stdin "$command"
}

install_config() {
    if [ -e "$config" ]; then
        echo "Kept $config${SOURCE:+; SOURCE was not applied: set sources there}"
    else
        "$venv/bin/python" -I -m csi_agent init "$config" --source "${SOURCE:-intel5300}" \
            --rooms /var/lib/csi-agent/rooms ${ROOM:+--room "$ROOM"}
    fi
}

[ -n "$DESTDIR" ] || [ "$(id -u)" = 0 ] || fail "$1 needs root: run it with sudo"
case $1 in
install)
    bits=$(getconf LONG_BIT)
    check_tools
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    if [ -e "$main_unit" ]; then step=upgrade; else step=start; fi
    install_package
    install_config
    install_files
    if under_systemd; then
        ./services.sh $step
    else
        echo "Installed, but not started: no systemd runs there."
    fi
    ;;
files) install_files ;;
start) ./services.sh start ;;
uninstall)
    if under_systemd && [ -e "$main_unit" ]; then ./services.sh stop; fi
    each_system_file remove
    rm -rf "$venv" "$command"
    find "$DESTDIR"/etc/systemd/system/*.wants -name 'csi-agent[.@]*' -xtype l -delete 2>/dev/null || :
    if under_systemd; then systemctl daemon-reload; fi
    echo "Removed. Configs in /etc/csi-agent, and sites and history in /var/lib/csi-agent*, are kept."
    ;;
esac
