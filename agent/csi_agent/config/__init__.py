"""Every setting. To add a key, add a field; to add a section, add a dataclass and a field."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from csi_agent.common import controls
from csi_agent.config import paths
from csi_agent.config.strict_toml import build, parse, setting
from csi_agent.errors import UserError

VERSION = 1
MAX_SOURCES = 64
MAX_HOLD_S = 3600
MAX_HISTORY_DAYS = 3660
MAX_CAPACITY = 10_000
HISTORY, KEYS = "history.sqlite", "keys"  # in a folder of rooms


@dataclass(frozen=True)
class Radio:
    """How the radio is set up before the daemon starts."""

    interface: str | None = setting(None, 1, 15)
    mode: str | None = setting(None, choices=("keep", "monitor"))
    channel: int | None = setting(None, 1, 233)
    width: int | str | None = None
    sender: str | None = None
    reload_driver: bool | None = None
    ping: str | None = None
    ping_rate: int | None = setting(None, 1, 1000)

    def words(self) -> dict[str, str]:
        """The keys that were set, spelled as the set-up script takes them."""
        return {
            key: ("yes" if value else "no") if isinstance(value, bool) else str(value)
            for key, value in vars(self).items()
            if value is not None
        }


@dataclass(frozen=True)
class Forwarder:
    """Routers that send their records here."""

    secret: str | None = setting(None, 16, 256, secret=True)


@dataclass(frozen=True)
class Http:
    listen: str | None = None  # HOST:PORT; off unless given
    token: str | None = setting(None, 16, 256, secret=True)  # needed beyond loopback
    cert_file: Path | None = None  # serves HTTPS
    key_file: Path | None = None
    url: str | None = setting(None, 1, 255)  # of the page, for Home Assistant's link to it
    proxy: str | None = None  # the IP address of a proxy that signs users in, so needs no token
    proxy_listen: str | None = None  # HOST:PORT; a second address, for that proxy


@dataclass(frozen=True)
class Send:
    """Another agent, to which this one posts its CSI."""

    url: str | None = setting(None, secret=True)  # off unless given
    token: str | None = setting(None, 16, 256, secret=True)
    name: str | None = setting(None, 1, 48)  # None: the host's
    ca_file: Path | None = None


@dataclass(frozen=True)
class Mqtt:
    url: str | None = setting(None, secret=True)  # off unless given; may hold a password
    username: str | None = setting(None, 1, 1024)
    password: str | None = setting(None, 1, 4096, secret=True)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    prefix: str = setting("csi-agent", 1, 128)
    buffer_s: int = setting(60, 1, 86_400)  # kept while the broker or the worker is away
    discovery: bool = True  # for Home Assistant
    discovery_prefix: str = setting("homeassistant", 1, 128)
    hold_s: int = setting(0, 0, MAX_HOLD_S)  # how long Home Assistant's occupancy outlasts people
    role: str = setting("agent", choices=("agent", "edge", "worker"))
    group: str = setting("main", 1, 64)  # joins edges to their one worker
    max_rooms: int = setting(1000, 1, 100_000)


@dataclass(frozen=True)
class History:
    days: int = setting(30, 0, MAX_HISTORY_DAYS)  # 0: none
    file: Path | None = None  # None: beside the site
    timezone: str | None = setting(None, 1, 64)  # None: the machine's


@dataclass(frozen=True)
class Config:
    room: str = setting("room", 1, 64)
    capacity: int | None = setting(None, 1, MAX_CAPACITY)  # more people than this need attention
    sensitivity: str | None = setting(None, choices=controls.SENSITIVITIES)
    hold_s: int | None = setting(None, 0, controls.MAX_HOLD_S)
    sources: tuple[str, ...] = setting((), 0, MAX_SOURCES)
    senders: tuple[str, ...] = setting((), 0, MAX_SOURCES)  # addresses to heed; none means any
    site: Path = field(default_factory=paths.default_site)
    rooms: Path | None = None  # a folder of many rooms, in place of `room` and `site`
    socket: Path = field(default_factory=paths.default_socket)
    model: Path | None = None  # None: the shipped one
    radio: Radio = Radio()
    forwarder: Forwarder = Forwarder()
    history: History = History()
    http: Http = Http()
    send: Send = Send()
    mqtt: Mqtt = Mqtt()

    @property
    def history_file(self) -> Path:
        """Not in a site, which is copied, moved and started afresh without its room's past."""
        if self.rooms:
            return self.history.file or self.rooms / HISTORY
        site = Path(os.path.abspath(self.site))  # noqa: PTH100 (it has a name, and links stay)
        if self.mqtt.role == "worker":
            return self.history.file or site / f"history-{_file_name(self.mqtt.group)}.sqlite"
        return self.history.file or site.parent / f"{site.name}-history.sqlite"

    @property
    def keys_folder(self) -> Path:
        """Of our own boards. Not in a site either: they stay paired when it is started afresh."""
        return self.rooms / KEYS if self.rooms else Path(f"{os.path.abspath(self.site)}-boards")  # noqa: PTH100


def load(path: str | os.PathLike | None = None, **flags: Any) -> Config:
    """The defaults, under the file, under the flags (given as the file's keys; None is unset)."""
    config = Config()
    if path is not None:
        try:
            table = parse(Path(path))
            _check_version(table.pop("version", VERSION))
            config = build(config, table, Path(path).absolute().parent)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
    return build(config, flags, Path())


def worker_socket(group: str = Mqtt.group) -> Path:
    """Where a worker listens by default: not in the way of an edge on the same machine."""
    return paths.default_socket().with_name(f"worker@{_file_name(group)}.sock")


def _file_name(group: str) -> str:
    return group.replace("%", "%25").replace("/", "%2F")


def _check_version(version: object) -> None:
    if type(version) is int and version > VERSION:
        raise UserError(
            f"it has version {version}, and this csi-agent reads {VERSION}; upgrade csi-agent"
        )
    if type(version) is not int or version != VERSION:
        raise UserError(f"version is {version!r}; write `version = {VERSION}`")
