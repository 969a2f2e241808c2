#!/bin/sh
# shellcheck disable=SC2034,SC2154
# A Raspberry Pi's own radio with the Nexmon CSI firmware. It measures only as a monitor.
TAKES="mode channel width sender"
INSTEAD="Its driver needs no reloading."

up() {
    find_interface brcmfmac
    # The firmware's datagrams claim to come from 10.10.10.10, to which no route leads.
    filter=$ROOT/proc/sys/net/ipv4/conf/$interface/rp_filter
    if [ -f "$filter" ] && [ "$(cat "$filter")" != 0 ]; then
        on_down write "$(cat "$filter")" "$filter"
        run write 0 "$filter"
    fi
    if [ "$mode" = monitor ]; then
        extract
    else
        say "leaving $interface on its network; to measure, set mode=monitor and a channel"
    fi
}

extract() {
    for tool in makecsiparams nexutil iw; do
        have "$tool" || missing "$tool is not installed"
    done
    case $channel/$width in
        */40+) chanspec=${channel}l ;; # Broadcom names the half that the primary channel is in.
        */40-) chanspec=${channel}u ;;
        *) chanspec=$channel/$width ;;
    esac
    on=$(parameters -c "$chanspec" -C 1 -N 1 ${sender:+-m "$sender"})
    off=$(parameters -e 0)
    leave_network
    run ip link set "$interface" up
    on_down nexutil "-I$interface" -s500 -b -l34 "-v$off"
    run nexutil "-I$interface" -s500 -b -l34 "-v$on"
    if [ ! -e "$ROOT/sys/class/net/mon0" ]; then
        on_down iw dev mon0 del
        run iw dev "$interface" interface add mon0 type monitor
    fi
    run ip link set mon0 up
}

parameters() {
    if [ -n "$dry_run" ]; then
        echo "\$(makecsiparams $*)"
    else
        words=$(makecsiparams "$@") || words=
        [ ${#words} = 48 ] || # 34 bytes in base64
            fail "makecsiparams refused '$*'; check the channel and width"
        echo "$words"
    fi
}
