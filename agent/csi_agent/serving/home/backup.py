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
from csi_agent.serving.home import changes, lone, registry
from csi_agent.serving.home.registry import FILE, SITES, Registry, new_id
from csi_agent.teaching.site.folder import create, opened

FORMAT = 1
MANIFEST, CONFIG = "backup.json", "config.toml"
ID = "[0-9a-f]{12}"  # a room's, or a board's MAC address
SITE_FILE = rf"{SITES}/{ID}/[a-z0-9-]+\.(json|msgpack)"
MEMBER = re.compile(rf"{FILE}|{HISTORY}|{CONFIG}|{KEYS}/{ID}\.key|{SITE_FILE}")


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
        for name, path in _files(sites, keys):
            archive.write(path, name, compresslevel=1)
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "files": archive.namelist()}))
    return file


def _files(sites: Mapping[str, Path], keys: Path) -> Iterator[tuple[str, Path]]:
    """Each with its name in a backup. A lesson waits while its site is read, so that is whole."""
    for folder, place in {KEYS: keys, **{f"{SITES}/{k}": s for k, s in sites.items()}}.items():
        if place.exists():
            with opened(place, fcntl.LOCK_SH):
                for path in place.iterdir():
                    if MEMBER.fullmatch(name := f"{folder}/{path.name}"):
                        yield name, path


def restore(file: Path, folder: Path, add: bool = False, overwrite: bool = False) -> Registry:
    """`file` is a backup, or a lone room's config. Gives the rooms that came back."""
    with _scratch(folder, "restore") as scratch:
        saved = (_collect if file.suffix == ".toml" else _unpack)(file, scratch)
        with registry.owning(folder) as home:
            if home.rooms and not (add or overwrite):
                raise UserError(
                    f"{folder} has rooms already; give --add to put these beside them, "
                    "--overwrite to delete those for good, or another folder"
                )
            for old in home.rooms if overwrite else ():
                home = changes.remove_room(home, old.id)
            if not home.rooms and saved.id != lone.ID:
                home = replace(home, id=saved.id)
            ids = {room.id: new_id() for room in saved.rooms}
            for room in saved.rooms:
                boards = [board._replace(room=ids[room.id]) for board in saved.boards_in(room.id)]
                home = changes.with_room(home, room._replace(id=ids[room.id]), boards)
            _hand_over(scratch, folder)
            _move_in(scratch, folder, ids)
            registry.write(folder, home)  # The rooms count only from here on.
    return saved


def _unpack(file: Path, scratch: Path) -> Registry:
    faults = zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError
    try:
        with zipfile.ZipFile(file) as archive:
            archive.extractall(scratch, _checked(archive))  # It tests each file's checksum.
        return Registry.from_json((scratch / FILE).read_bytes())
    except (UserError, *faults) as error:
        raise UserError(
            f"cannot restore {file}: {getattr(error, 'strerror', None) or error}. Nothing was "
            "changed. Expected an undamaged file from `csi-agent backup`, of this version or older"
        ) from None


def _collect(file: Path, scratch: Path) -> Registry:
    """Copy what a lone room has stored, as its backup would hold it."""
    config = lone.config_in(file)
    saved = lone.stored_registry(config)
    for name, path in _files({lone.ID: config.site}, config.keys_folder):
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, scratch / name)
    if config.history_file.exists():
        _copy_history(config.history_file, scratch / HISTORY, {config.room: lone.ID})
    return saved


def _checked(archive: zipfile.ZipFile) -> list[str]:
    """Its files, if it is a backup that this csi-agent can read."""
    given = check(json.loads(archive.read(MANIFEST)), dict, MANIFEST)
    if (version := check(given.get("format"), int, "`format`")) != FORMAT:
        raise UserError(f"it has format {version}, and this csi-agent reads {FORMAT}")
    names = check(given, _Manifest, MANIFEST)["files"]
    if not all(map(MEMBER.fullmatch, names)) or {*names, MANIFEST} != set(archive.namelist()):
        raise UserError("it holds other files than it should")
    return names


def _move_in(scratch: Path, folder: Path, ids: Mapping[str, str]) -> None:
    if (scratch / HISTORY).exists():
        _copy_history(scratch / HISTORY, folder / HISTORY, ids)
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


def _copy_history(source: Path, target: Path, rooms: Mapping[str, str]) -> None:
    with closing(Store(source, reads_only=True)) as old, closing(Store(target)) as new:
        new.copy_from(old, rooms)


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
    is_new = not place.exists()
    create(place)
    scratch.mkdir(mode=0o700, exist_ok=True)
    try:
        with opened(scratch, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(work := scratch / "files", ignore_errors=True)
            work.mkdir()
            try:
                yield work
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                if is_new and not any(place.iterdir()):
                    place.rmdir()
    except BlockingIOError:
        raise UserError(f"another {purpose} is under way; wait for it") from None
