"""Small files that a running room keeps in its site's folder, apart from the manifest.

Notes only carry state across a restart, so one that is missing, damaged or newer is ignored.
"""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack

from csi_agent.common.schema import check
from csi_agent.errors import UserError
from csi_agent.teaching.site.folder import create, opened

FORMAT = 1
MAX_BYTES = 16 << 20


def write(path: Path, name: str, note: Any) -> None:
    body = msgpack.packb(note)
    create(path)
    with opened(path) as folder:
        folder.replace(f"{name}.msgpack", msgpack.packb([FORMAT, zlib.crc32(body), body]))


def read(path: Path, name: str, kind: Any) -> Any:
    """The note as a `kind`, or None."""
    with (
        suppress(OSError, UserError, ValueError, TypeError, msgpack.UnpackException),
        (path / f"{name}.msgpack").open("rb") as file,
    ):
        parts = msgpack.unpackb(file.read(MAX_BYTES))
        version, crc32, body = check(parts, tuple[int, int, bytes], name)
        if (version, crc32) == (FORMAT, zlib.crc32(body)):
            return check(msgpack.unpackb(body), kind, name)
    return None
