#!/bin/sh
# shellcheck disable=SC2034,SC2154
# ath9k with the Atheros CSI Tool's driver, which measures the link to an associated peer.
TAKES=""
INSTEAD="Set the link up as usual (/etc/config/wireless on OpenWrt)."

up() {
    [ -e "$ROOT/dev/CSI_dev" ] || run modprobe ar9003_csi ||
        fail "there is no /dev/CSI_dev; install the Atheros CSI Tool's driver"
}
