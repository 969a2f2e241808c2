"""Every kind of source, declared once. Help texts, set-up, rights and `doctor` follow from it."""

from typing import NamedTuple


class Kind(NamedTuple):
    source: str  # its class, in the module of `sources/` that has the kind's name
    # How its kernel driver's name starts. A radio of this host has one, and its set-up in
    # firmware_hooks/radios/ under the kind's name.
    driver: str = ""
    named_by_interface: bool = False  # the SPEC's argument is a network interface
    one_reader: bool = False  # a second reader cuts the first off, even with another argument
    rights: tuple[str, ...] = ()  # the service's drop-ins, from systemd/rights/
    played: bool = False  # from a file or a simulation, so it can pause for a slow reader
    if_silent: str = ""  # what `doctor` advises when it is open but nothing comes
    if_damaged: str = "Check that the driver and its firmware belong together."
    if_lossy: str = "Lower the packet rate or the host's load."


KINDS = {
    "boards": Kind(
        "BoardsSource",
        rights=("interfaces",),
        if_silent="Check that the boards are powered and on this network.",
        if_damaged="Flash the boards from this release of csi-agent.",
        if_lossy="Bring the boards nearer to their router, or lower rate=.",
    ),
    "esp32": Kind(
        "Esp32Source",
        rights=("devices", "serial"),
        if_damaged="Check the baud rate and the cable.",
    ),
    "udp": Kind(
        "UdpSource",
        if_silent="Check that the board is powered and on the network, that its firmware sends to "
        "this host's address and port, and that no firewall drops UDP there. ESPectre's C++ "
        "streamer sends only with pace=.",
        if_damaged="Expected the datagrams of RuView or ESPectre: check the board's firmware.",
        if_lossy="Bring the board nearer to its router. RuView also counts frames that it chose "
        "not to send, which does no harm while the rate is good.",
    ),
    "nexmon": Kind(
        "NexmonSource",
        driver="brcmfmac",
        named_by_interface=True,
        if_silent='It measures only with mode = "monitor" under [radio]. Check the `sender`, that '
        "no firewall drops UDP port 5500, and the channel with `nexutil -k`. If that prints "
        "errors, build nexutil with USE_VENDOR_CMD=1.",
        if_damaged="If the firmware is unusual, name the chip: nexmon:wlan0,chip=43455c0.",
    ),
    "iwlwifi": Kind(
        "IwlwifiSource",
        driver="iwlwifi",
        named_by_interface=True,
        one_reader=True,
        rights=("netlink",),
        if_silent="Check the channel, the width and the `sender` under [radio].",
    ),
    "intel5300": Kind(
        "Intel5300Source",
        driver="iwlwifi",
        rights=("netlink",),
        if_silent="It measures only 802.11n frames: from an unencrypted network or, in monitor "
        "mode, from and to 00:16:ea:12:34:56.",
    ),
    "ath9k": Kind(
        "Ath9kSource",
        driver="ath9k",
        one_reader=True,
        rights=("devices",),
        if_silent="It measures only 802.11n frames from an associated peer that has the "
        "patched driver.",
    ),
    "mt76": Kind(
        "Mt76Source",
        driver="mt7",
        named_by_interface=True,
        one_reader=True,
        rights=("netlink",),
        if_silent="It measures only data frames from an associated peer. Try each numbering=.",
    ),
    "forwarder": Kind("ForwarderSource"),
    "sim": Kind("SimSource", played=True),
    "file": Kind("FileSource", played=True),
}
