"""Opens a site to read it or to change it. Every file is checked before it is used."""

import fcntl
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgpack
import numpy as np

from csi_agent.common.schema import check
from csi_agent.errors import UserError
from csi_agent.estimating.contract import Head, Second
from csi_agent.sensing.features.sample import Sample
from csi_agent.teaching.site.folder import Folder, Stored, create, opened
from csi_agent.teaching.site.manifest import Contents, Manifest, Visit, from_map, to_map
from csi_agent.teaching.site.packing import (
    pack_array,
    pack_runs,
    unpack_array,
    unpack_run,
    unpack_sample,
)

Item = TypeVar("Item")


class Site:
    """Use one only inside `reading` or `writing`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._verified: set[Stored] = set()
        fields = folder.read_manifest()
        self.exists = fields is not None
        try:
            self.manifest = Manifest() if fields is None else from_map(fields)
        except UserError as error:
            raise folder.damaged(f"its manifest is malformed ({error})") from None

    @property
    def visits(self) -> tuple[Visit, ...]:
        return self.manifest.contents.visits

    def verify(self, files: Iterable[Stored]) -> None:
        for stored in files:
            if stored not in self._verified:
                self._folder.verify(stored)
                self._verified.add(stored)

    def seconds(self, visit: Visit) -> Iterator[dict[str, Sample]]:
        """A visit's consecutive seconds; a silent one is empty."""
        return self._read(visit.file, _second)

    def features(self, stored: Stored) -> list[Second]:
        return [second for run in self._read(stored, unpack_run) for second in run]

    def head(self, stored: Stored) -> Head:
        return dict(self._read(stored, _named_array))

    def store_samples(self, seconds: Iterable[dict[str, list]]) -> Stored:
        """Takes each receiver's packed sample."""
        return self._store("samples", seconds)

    def store_features(self, seconds: Iterable[Second]) -> Stored:
        return self._store("features", pack_runs(seconds))

    def store_head(self, head: Head) -> Stored:
        return self._store("head", ([name, pack_array(array)] for name, array in head.items()))

    def commit(self, manifest: Manifest) -> None:
        """Make this the site. All that it names must have been stored."""
        self._folder.write_manifest(to_map(manifest))
        self.manifest = manifest

    def sweep(self) -> None:
        retired = [visit.file for visit in self.manifest.retired()]
        self._folder.sweep(self.manifest.files() + retired)

    def _store(self, kind: str, items: Iterable) -> Stored:
        stored = self._folder.store(kind, map(msgpack.packb, items))
        self._verified.add(stored)
        return stored

    def _read(self, stored: Stored, unpack: Callable[[Any], Item]) -> Iterator[Item]:
        self.verify([stored])
        with (self._folder.path / stored.name).open("rb") as file:
            try:
                yield from map(unpack, msgpack.Unpacker(file))
            except (UserError, ValueError, TypeError, msgpack.UnpackException) as error:
                raise self._folder.damaged(f"{stored.name} is malformed ({error})") from None


def require(path: Path | str) -> None:
    if not Path(path).exists():
        raise UserError(f"there is no site at {path}; teach the room to make one")


@contextmanager
def reading(path: Path | str, whole: bool = True) -> Iterator[Site]:
    """No writer can change it meanwhile. `whole` checks every file, and not only those read."""
    require(path)
    try:
        with opened(Path(path), fcntl.LOCK_SH) as folder:
            site = Site(folder)
            site.verify(site.manifest.files() if whole else ())
            yield site
    except OSError as error:
        raise UserError(f"cannot read the site {path}: {error.strerror}") from None


def contents(path: Path) -> Contents:
    """What a site holds, without checking its files. It is empty if it does not exist yet."""
    if not path.exists():
        return Contents()
    with reading(path, whole=False) as site:
        return site.manifest.contents


@contextmanager
def writing(path: Path | str) -> Iterator[Site]:
    """The site, checked from end to end, to change and `commit`. Other writers wait their turn."""
    try:
        create(Path(path))
        with opened(Path(path), fcntl.LOCK_EX) as folder:
            site = Site(folder)
            site.verify(site.manifest.files())
            site.sweep()
            try:
                if not site.exists:  # From here on, samples without a manifest mean damage.
                    site.commit(Manifest())
                yield site
            except BaseException:  # The commit may have gone through, so read the manifest anew.
                with suppress(UserError, OSError):
                    Site(folder).sweep()
                raise
            site.sweep()
    except OSError as error:
        raise UserError(
            f"cannot write the site {path}: {error.strerror}. What it held is unchanged."
        ) from None


def _named_array(entry: Any) -> tuple[str, np.ndarray]:
    name, packed = check(entry, tuple[str, list], "an entry")
    return name, unpack_array(packed).copy()


def _second(entry: Any) -> dict[str, Sample]:
    return {name: unpack_sample(packed) for name, packed in check(entry, dict, "a second").items()}
