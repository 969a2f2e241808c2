"""The names of our own boards, and of the links between them."""

import re

MAX_GROUP = 8  # boards that measure each other
ROUTER = "router"
IDENTITY = "boards-"  # and then its MAC address: a board's identity in a registry
_LINK = re.compile(rf"([0-9a-f]{{6}})-from-([0-9a-f]{{6}}|{ROUTER})")


def name_of(mac: bytes) -> str:
    """As in its host name, csi-a1b2c3."""
    return mac[3:].hex()


def identity_of(mac: str) -> str:
    return IDENTITY + mac


def link_name(board: str, sender: str) -> str:
    return f"{board}-from-{sender}"


def ends_of(receiver: str) -> tuple[str, ...]:
    """The board that measures a link, and then its sender. Any other receiver is its only end."""
    link = _LINK.fullmatch(receiver)
    return link.groups() if link else (receiver,)
