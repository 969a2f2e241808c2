#!/bin/sh
# shellcheck disable=SC2034,SC2154
# Intel 5300 with the Linux 802.11n CSI Tool's driver, which logs CSI only if loaded to.
TAKES="mode channel width reload_driver"
INSTEAD="It measures its access point or, as a monitor, frames of 00:16:ea:12:34:56."
CLIENT_DRIVER=iwlwifi

up() {
    module=$ROOT/sys/module/iwlwifi
    if [ ! -d "$module" ]; then
        run modprobe iwlwifi connector_log=0x1
    elif [ ! -f "$module/parameters/connector_log" ]; then
        missing "the loaded iwlwifi is the stock driver; install the CSI Tool's"
    elif [ $(($(cat "$module/parameters/connector_log") & 1)) = 0 ]; then
        [ "$reload_driver" = yes ] || fail "iwlwifi was loaded without CSI logging. Put" \
            "'options iwlwifi connector_log=0x1' in /etc/modprobe.d/csi.conf and reboot," \
            "or set reload_driver, which drops the WiFi connection for a moment"
        run modprobe -r iwldvm iwlwifi
        run modprobe iwlwifi connector_log=0x1
    fi
    if [ "$mode" = monitor ]; then
        find_interface iwlwifi
        monitor
    fi
}
