#!/bin/sh
# shellcheck disable=SC2034,SC2154
# An ESP32 is set up by the firmware that it is flashed with. Only traffic can be made from here.
TAKES=""
INSTEAD="The board's firmware sets that."

up() { :; }
