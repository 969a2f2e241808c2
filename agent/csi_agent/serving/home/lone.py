"""A room that has a daemon to itself, as a folder of rooms would have it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from csi_agent.config import Config, load, paths
from csi_agent.errors import UserError
from csi_agent.input.fleet.keys import Keys
from csi_agent.input.fleet.links import ends_of, identity_of, name_of
from csi_agent.sensing.pairing import pair
from csi_agent.serving.home.registry import BoardEntry, Registry, RoomEntry
from csi_agent.teaching.site import store

ID = "0" * 12
# Where 0.2.0's units csi-agent@NAME kept NAME.toml, and NAME/site.
UNITS_CONFIGS, UNITS_STATE = Path("/etc/csi-agent/rooms"), Path("/var/lib/csi-agent-rooms")


def config_in(file: Path) -> Config:
    config = load(file)
    if config.rooms or config.mqtt.role != "agent":
        raise UserError(f"{file} is not a lone room's config; take a `csi-agent backup` instead")
    if file.resolve().parent == UNITS_CONFIGS.resolve():
        if config.room == Config.room:
            config = replace(config, room=file.stem)
        if config.site == paths.default_site():
            config = replace(config, site=UNITS_STATE / file.stem / "site")
    return config


def registry(config: Config, addresses: Mapping[str, str | None]) -> Registry:
    """`addresses` has each of its boards, by name."""
    own = {name: identity for name, identity in _paired(config).items() if name in addresses}
    others = [name for name in addresses if name not in own]
    receivers = pair(others, _taught(config) or others) | {name: name for name in own}
    boards = tuple(
        BoardEntry(name, ID, receiver, name, addresses[name], own.get(name))
        for name, receiver in receivers.items()
    )
    return Registry(ID, (RoomEntry(ID, config.room, config.room, config.capacity),), boards)


def stored_registry(config: Config) -> Registry:
    """Without its daemon, only the boards that were taught or paired are known."""
    return registry(config, dict.fromkeys([*_taught(config), *_paired(config)]))


def _taught(config: Config) -> list[str]:
    """The site's receivers, but for the links of our own boards."""
    return [name for name in store.contents(config.site).links if len(ends_of(name)) == 1]


def _paired(config: Config) -> dict[str, str]:
    return {name_of(mac): identity_of(mac.hex(":")) for mac in Keys(config.keys_folder).load()}
