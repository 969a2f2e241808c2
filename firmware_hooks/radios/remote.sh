#!/bin/sh
# shellcheck disable=SC2034,SC2154
# An ESP32 board or a forwarding router sets its own radio up. Only traffic can be made from here.
TAKES=""
INSTEAD="Set that on the board or the router."

up() { :; }
