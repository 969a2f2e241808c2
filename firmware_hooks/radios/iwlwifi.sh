#!/bin/sh
# shellcheck disable=SC2034,SC2154
# Intel AX200 or AX210 with FeitCSI's driver, whose switches are in debugfs.
TAKES="mode channel width sender"
INSTEAD="Its driver needs no reloading."
CLIENT_DRIVER=iwlwifi

up() {
    find_interface iwlwifi
    debug=$ROOT/sys/kernel/debug
    [ -d "$debug/iwlwifi" ] || run mount -t debugfs none "$debug"
    card=$(readlink "$ROOT/sys/class/net/$interface/device") || card=CARD
    switches=$debug/iwlwifi/${card##*/}/iwlmvm
    [ -f "$switches/csi_enabled" ] ||
        missing "there is no $switches/csi_enabled; install FeitCSI's driver and firmware"
    [ "$mode" = keep ] || monitor
    if [ -n "$sender" ]; then
        on_down empty "$switches/csi_addresses"
        run write "$sender" "$switches/csi_addresses"
    fi
    on_down write 0 "$switches/csi_enabled"
    run write 1 "$switches/csi_enabled"
}
