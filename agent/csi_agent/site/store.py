"""What a site holds: its receivers' links, each label's samples, and the head fitted to them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgpack

from csi_agent.errors import UserError
from csi_agent.features.sample import Sample
from csi_agent.label import Label, whole_number
from csi_agent.link import Link
from csi_agent.methods.contract import Head
from csi_agent.site.folder import Folder, Stored, create, locked
from csi_agent.site.packing import pack_array, unpack_array, unpack_sample

MALFORMED = (UserError, KeyError, TypeError, ValueError, AttributeError, msgpack.UnpackException)


@dataclass(frozen=True)
class Taught:
    label: Label
    samples: int
    time: int  # Unix time
    file: Stored


@dataclass
class Site:
    """Its files can be read only inside `reading` or `writing`."""

    folder: Folder
    links: dict[str, Link] = field(default_factory=dict)  # by receiver
    taught: list[Taught] = field(default_factory=list)  # oldest first
    head_file: Stored | None = None
    fitted_by: str = ""

    def seconds(self, taught: Taught) -> Iterator[dict[str, Sample]]:
        """A label's consecutive seconds; a silent one is empty."""
        with self._opened(taught.file) as unpacker:
            for second in unpacker:
                yield {name: unpack_sample(packed) for name, packed in second.items()}

    def head(self) -> Head | None:
        if self.head_file is None:
            return None
        with self._opened(self.head_file) as unpacker:
            return {name: unpack_array(packed).copy() for name, packed in unpacker}

    def commit(self, head: Head | None, fitted_by: str) -> None:
        """Make this the site, with `head` as its head."""
        entries = (msgpack.packb([name, pack_array(a)]) for name, a in (head or {}).items())
        self.head_file = None if head is None else self.folder.store("head", entries)
        self.fitted_by = fitted_by
        labels = [
            {**t.label.to_map(), "samples": t.samples, "time": t.time, "file": t.file}
            for t in self.taught
        ]
        self.folder.write_manifest(
            {
                "labels": labels,
                "head": self.head_file,
                "fitted_by": fitted_by,
                "receivers": {name: link.to_map() for name, link in self.links.items()},
            }
        )

    def files(self) -> list[Stored]:
        return [taught.file for taught in self.taught] + [f for f in [self.head_file] if f]

    @contextmanager
    def _opened(self, stored: Stored) -> Iterator[msgpack.Unpacker]:
        with (self.folder.path / stored.name).open("rb") as file:
            try:
                yield msgpack.Unpacker(file)
            except MALFORMED as error:
                raise self.folder.damaged(f"{stored.name} is malformed ({error})") from None


def require(path: Path | str) -> None:
    if not Path(path).exists():
        raise UserError(f"there is no site at {path}; `csi-agent adapt` makes one")


@contextmanager
def reading(path: Path | str) -> Iterator[Site]:
    """The site, checked from end to end. No writer can change it meanwhile."""
    require(path)
    try:
        with locked(Path(path), exclusive=False) as folder:
            yield _verified(folder)
    except OSError as error:
        raise UserError(f"cannot read the site {path}: {error.strerror}") from None


@contextmanager
def writing(path: Path | str) -> Iterator[Site]:
    """The site, to change and then `commit`. Other writers wait their turn."""
    try:
        create(Path(path))
        with locked(Path(path), exclusive=True) as folder:
            site = _verified(folder)
            try:
                if not site.taught:  # From here on, samples without a manifest mean damage.
                    site.commit(None, "")
                folder.sweep(site.files())
                yield site
            finally:
                with suppress(UserError, OSError):
                    folder.sweep(_parse(folder).files())
    except OSError as error:
        raise UserError(
            f"cannot write the site {path}: {error.strerror}. What it held is unchanged."
        ) from None


def _verified(folder: Folder) -> Site:
    site = _parse(folder)
    for stored in site.files():
        folder.verify(stored)
    return site


def _parse(folder: Folder) -> Site:
    if (manifest := folder.read_manifest()) is None:
        return Site(folder)
    try:
        return Site(
            folder,
            {name: Link.from_map(link) for name, link in manifest["receivers"].items()},
            [_taught(entry) for entry in manifest["labels"]],
            _stored(manifest["head"]) if manifest["labels"] else None,
            manifest["fitted_by"],
        )
    except MALFORMED as error:
        raise folder.damaged(f"its manifest is malformed ({error})") from None


def _taught(entry: dict[str, Any]) -> Taught:
    samples, time = (whole_number(key, entry[key], 0, 2**40) for key in ("samples", "time"))
    return Taught(Label.from_map(entry), samples, time, _stored(entry["file"]))


def _stored(pair: Any) -> Stored:
    name, crc32 = pair
    return Stored(str(name), crc32)
