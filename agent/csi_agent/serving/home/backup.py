"""A home as one zip file: written by its running daemon, and restored into a folder."""

import asyncio
import fcntl
import json
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TypedDict

from csi_agent.common.schema import check
from csi_agent.config import HISTORY, KEYS
from csi_agent.errors import UserError
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.history.store import Store
from csi_agent.serving.home import changes, registry
from csi_agent.serving.home.registry import FILE, SITES, Registry, new_id
from csi_agent.teaching.site.folder import create, opened

FORMAT = 1
MANIFEST, CONFIG = "backup.json", "config.toml"
SITE_FILE = re.compile(r"[a-z0-9-]+\.(json|msgpack)")
ID = "[0-9a-f]{12}"  # a room's, or a board's MAC address
MEMBER = re.compile(rf"{FILE}|{HISTORY}|{CONFIG}|{KEYS}/{ID}\.key|{SITES}/{ID}/{SITE_FILE.pattern}")


class _Manifest(TypedDict):
    format: int
    files: list[str]


async def make(home: Home) -> IO[bytes]:
    """A file with no name, so that neither a crash nor a lost client leaves a copy behind."""
    if home.config.mqtt.role == "edge":
        raise UserError("an edge's site is on its worker; copy the worker's folder of sites")
    listed, place = home.registry, home.config.history_file.parent
    ids = {home.hub(room.name).key: room.id for room in listed.rooms}
    sites = {room.id: home.site_of(room.id) for room in listed.rooms}
    try:
        with _scratch(place, "backup") as scratch:
            await home.history.copy_to(scratch / HISTORY, ids)
            file = await asyncio.to_thread(
                _pack, scratch, listed, sites, home.config.keys_folder, home.config_file
            )
    except OSError as error:
        raise UserError(f"cannot make a backup in {place}: {error}") from None
    if home.registry.rooms != listed.rooms:
        file.close()
        raise UserError("the rooms were changed during the backup; try again")
    return file


def _pack(
    scratch: Path, listed: Registry, sites: Mapping[str, Path], keys: Path, config: Path | None
) -> IO[bytes]:
    file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(FILE, replace(listed, leftovers=()).to_json())
        for name, path in (HISTORY, scratch / HISTORY), (CONFIG, config):
            if path and path.is_file():
                archive.write(path, name)
        for path in keys.glob("*.key"):
            if MEMBER.fullmatch(name := f"{KEYS}/{path.name}"):
                archive.write(path, name)
        for key, site in sites.items():
            if site.exists():
                with opened(site, fcntl.LOCK_SH):  # A lesson waits, so the site is whole.
                    for path in site.iterdir():
                        if SITE_FILE.fullmatch(path.name):
                            archive.write(path, f"{SITES}/{key}/{path.name}", compresslevel=1)
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "files": archive.namelist()}))
    return file


def restore(file: Path, folder: Path, add: bool = False, overwrite: bool = False) -> Registry:
    """Gives the rooms that came back. They count only once the registry names them, at the end."""
    with _reading(file) as archive:
        names = _checked(archive)
        saved = Registry.from_json(archive.read(FILE))
    with registry.owning(folder) as home, _scratch(folder, "restore") as scratch:
        if home.rooms and not (add or overwrite):
            raise UserError(
                f"{folder} has rooms already; give --add to put these beside them, "
                "--overwrite to delete those for good, or another folder"
            )
        for old in home.rooms if overwrite else ():
            home = changes.remove_room(home, old.id)
        if not home.rooms and int(saved.id, 16):  # A lone room brings no id for the home.
            home = replace(home, id=saved.id)
        ids = {room.id: new_id() for room in saved.rooms}
        for room in saved.rooms:
            boards = [board._replace(room=ids[room.id]) for board in saved.boards_in(room.id)]
            home = changes.with_room(home, room._replace(id=ids[room.id]), boards)
        with _reading(file) as archive:
            archive.extractall(scratch, names)
        _hand_over(scratch, folder)
        _move_in(scratch, folder, ids)
        registry.write(folder, home)
    return saved


def _checked(archive: zipfile.ZipFile) -> list[str]:
    """Its files, once each has proved sound."""
    given = check(json.loads(archive.read(MANIFEST)), dict, MANIFEST)
    if (version := check(given.get("format"), int, "`format`")) != FORMAT:
        raise UserError(f"it has format {version}, and this csi-agent reads {FORMAT}")
    names = check(given, _Manifest, MANIFEST)["files"]
    if not all(map(MEMBER.fullmatch, names)) or {*names, MANIFEST} != set(archive.namelist()):
        raise UserError("it holds other files than it should")
    if damaged := archive.testzip():
        raise UserError(f"{damaged} fails its checksum")
    return names


def _move_in(scratch: Path, folder: Path, ids: Mapping[str, str]) -> None:
    if (scratch / HISTORY).exists():
        saved, history = Store(scratch / HISTORY, reads_only=True), Store(folder / HISTORY)
        with closing(saved), closing(history):
            history.copy_from(saved, ids)
        _hand_over(folder / HISTORY, folder)
    for old, new in ids.items():
        if (site := registry.site_of(scratch, old)).exists():
            site.rename(registry.site_of(folder, new))
    # A key that is there already is the one that its board has now.
    for file in [*scratch.glob(CONFIG), *scratch.glob(f"{KEYS}/*")]:
        if not (target := folder / file.relative_to(scratch)).exists():
            create(target.parent)
            file.rename(target)
    os.sync()


def _hand_over(top: Path, folder: Path) -> None:
    """Private, and the folder's owner's: root restores for a daemon that is not root."""
    owner = folder.stat()
    for path in [top, *top.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)
        if os.geteuid() == 0:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


@contextmanager
def _scratch(place: Path, purpose: str) -> Iterator[Path]:
    """A private folder. What a killed run left in it goes with the next one."""
    scratch = place / f".csi-agent-{purpose}"
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir(mode=0o700, exist_ok=True)
    try:
        with opened(scratch, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(work := scratch / "files", ignore_errors=True)
            work.mkdir()
            try:
                yield work
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except BlockingIOError:
        raise UserError(f"another {purpose} is under way; wait for it") from None


@contextmanager
def _reading(file: Path) -> Iterator[zipfile.ZipFile]:
    faults = zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (UserError, *faults) as error:
        raise UserError(
            f"cannot restore {file}: {getattr(error, 'strerror', None) or error}. Nothing was "
            "changed. Expected an undamaged file from `csi-agent backup`, of this version or older"
        ) from None
