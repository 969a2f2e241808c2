#!/bin/sh
# shellcheck disable=SC2034,SC2154
# MediaTek mt76 with the vendor's CSI patch. The agent itself starts and stops the measuring.
TAKES=""
INSTEAD="Set the link up in /etc/config/wireless, and name a sender as mt76:IFACE,sender=ADDRESS."

up() {
    find_interface mt7
    # An agent that was killed leaves the firmware measuring.
    if have mt76-vendor; then
        on_down mt76-vendor "$interface" set csi ctrl=0,0,0,0
    fi
}
