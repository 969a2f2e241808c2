"""A room that has a daemon to itself, as a folder of rooms would have it."""

from collections.abc import Mapping

from csi_agent.config import Config
from csi_agent.input.fleet.keys import Keys
from csi_agent.input.fleet.links import ends_of, identity_of, name_of
from csi_agent.sensing.pairing import pair
from csi_agent.serving.home.registry import BoardEntry, Registry, RoomEntry
from csi_agent.teaching.site import store

ID = "0" * 12


def registry(config: Config, room: RoomEntry, addresses: Mapping[str, str | None]) -> Registry:
    """`addresses` has each of its boards, by name."""
    macs = Keys(config.keys_folder).load()
    own = {name_of(mac): identity_of(mac.hex(":")) for mac in macs if name_of(mac) in addresses}
    others = [name for name in addresses if name not in own]
    taught = [name for name in store.contents(config.site).links if len(ends_of(name)) == 1]
    receivers = pair(others, taught or others) | {name: name for name in own}
    boards = tuple(
        BoardEntry(name, ID, receiver, name, addresses[name], own.get(name))
        for name, receiver in receivers.items()
    )
    return Registry(ID, (room,), boards)
