"""The site's folder: files that never change, and one manifest that is swapped to name them.

Wherever a writer is killed, the manifest is the old one or the new one, and all that it names is
on the disk. Files that it does not name are deleted by the next writer.
"""

import fcntl
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from csi_agent.errors import UserError, quoted

FORMAT = 2
MANIFEST = "site.json"
MAX_MANIFEST_BYTES = 32 << 20
STORED = re.compile(r"(samples|features|head)-[0-9a-f]{16}\.msgpack")


class Stored(NamedTuple):
    name: str
    crc32: int


class Folder:
    """Use one only inside `opened`."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor

    def damaged(self, why: str) -> UserError:
        return UserError(
            f"the site {self.path} is damaged: {why}. It was left as it is. "
            "Restore the folder from a backup, or move it away and teach the room again."
        )

    def read_manifest(self) -> dict[str, Any] | None:
        """None in a folder that holds no site yet."""
        try:
            with (self.path / MANIFEST).open("rb") as file:
                manifest = json.loads(file.read(MAX_MANIFEST_BYTES))
            version, crc32 = manifest["format"], manifest.get("crc32")
        except FileNotFoundError:
            if self._stored_names():
                raise self.damaged(f"it has samples but no {MANIFEST}") from None
            return None
        except (ValueError, TypeError, KeyError, RecursionError):
            raise self.damaged(f"{MANIFEST} is not a site's manifest") from None
        if type(version) is int and version > FORMAT:
            raise UserError(
                f"the site {self.path} has format {version}, which is newer than this csi-agent "
                f"reads ({FORMAT}). It was left as it is. Upgrade csi-agent."
            )
        if crc32 != _checksum(manifest):
            raise self.damaged(f"{MANIFEST} fails its checksum")
        return manifest

    def write_manifest(self, fields: dict[str, Any]) -> None:
        manifest = {"format": FORMAT, **fields}
        text = json.dumps({**manifest, "crc32": _checksum(manifest)}, indent=1)
        if len(text) > MAX_MANIFEST_BYTES:
            raise UserError("the site would be too large to load; remove some labels first")
        self.replace(MANIFEST, text.encode())

    def replace(self, name: str, content: bytes) -> None:
        self._write(f"{name}.new", [content])
        os.fsync(self.descriptor)  # The files that it names must reach the disk before it does.
        (self.path / f"{name}.new").replace(self.path / name)
        os.fsync(self.descriptor)

    def store(self, kind: str, content: Iterable[bytes]) -> Stored:
        name = f"{kind}-{os.urandom(8).hex()}.msgpack"
        return Stored(name, self._write(name, content))

    def verify(self, stored: Stored) -> None:
        if not STORED.fullmatch(stored.name) or not (self.path / stored.name).is_file():
            raise self.damaged(f"{quoted(stored.name, 60)} is missing")
        crc32 = 0
        with (self.path / stored.name).open("rb", buffering=0) as file:
            for block in iter(partial(file.read, 1 << 18), b""):
                crc32 = zlib.crc32(block, crc32)
        if crc32 != stored.crc32:
            raise self.damaged(f"{stored.name} fails its checksum")

    def sweep(self, keep: Iterable[Stored]) -> None:
        for name in {*self._stored_names(), f"{MANIFEST}.new"} - {file.name for file in keep}:
            with suppress(OSError):  # One that stays only wastes space.
                (self.path / name).unlink()

    def _stored_names(self) -> list[str]:
        return [entry.name for entry in self.path.iterdir() if STORED.fullmatch(entry.name)]

    def _write(self, name: str, content: Iterable[bytes]) -> int:
        """Files belong to whoever the folder belongs to, and are never open to others."""
        folder, crc32 = os.fstat(self.descriptor), 0
        (self.path / name).unlink(missing_ok=True)
        with open(self.path / name, "xb", opener=partial(os.open, mode=0o600)) as file:
            with suppress(PermissionError):  # Only root can give a file away.
                os.fchown(file.fileno(), folder.st_uid if os.geteuid() == 0 else -1, folder.st_gid)
                os.fchmod(file.fileno(), 0o640 if folder.st_mode & 0o020 else 0o600)
            for block in content:
                file.write(block)
                crc32 = zlib.crc32(block, crc32)
            file.flush()
            os.fsync(file.fileno())
        return crc32


@contextmanager
def opened(path: Path, lock: int | None = None) -> Iterator[Folder]:
    """`lock` is LOCK_SH to read the site, and LOCK_EX to change it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if lock:
            fcntl.flock(descriptor, lock)
        yield Folder(path, descriptor)
    finally:
        os.close(descriptor)


def create(path: Path) -> None:
    """A private folder. Made by root, it goes to its parent's owner, who may be the daemon."""
    with suppress(FileExistsError):
        path.mkdir(mode=0o700, parents=True)
        owner = path.parent.stat()
        with suppress(PermissionError):
            os.chown(path, owner.st_uid, owner.st_gid)
        with opened(path.parent) as parent:
            os.fsync(parent.descriptor)


def stamp(path: Path | str) -> tuple[int, ...] | None:
    """Differs whenever the site has changed. Cheap enough to ask every second."""
    try:
        status = os.stat(f"{path}/{MANIFEST}")  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def _checksum(manifest: dict[str, Any]) -> int:
    fields = {key: value for key, value in manifest.items() if key != "crc32"}
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())
