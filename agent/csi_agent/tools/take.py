"""What `record` writes: a new capture for each receiver, listed in the labels.csv beside it."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from csi_agent.common.batch import Chunk
from csi_agent.common.label import Label
from csi_agent.formats.recording import SUFFIX, Writer
from csi_agent.teaching import labels_table


@dataclass
class File:
    path: Path
    writer: Writer
    start: float  # on the receiver's clock
    seconds: float = 0.0
    packets: int = 0


class Take(ExitStack):
    """Each file is listed as soon as it is made, so a run that is killed keeps its labels."""

    def __init__(
        self, folder: Path, room: str, name: str | None, label: Label, simulated: bool
    ) -> None:
        super().__init__()
        self.table = folder / "labels.csv"
        self.files: dict[str, File] = {}
        self._room, self._label, self._simulated = room, label, simulated
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        has_rows = self.table.exists() and self.table.stat().st_size
        rows = labels_table.read(self.table) if has_rows else []
        taken = {row.take for row in rows if (row.room, row.label) == (room, label)}
        self.name = name or next(n for n in map(str, count(1)) if n not in taken)
        self._listed = {row.path for row in rows}

    def write(self, receiver: str, chunk: Chunk) -> None:
        first, last = min(batch.t[0] for batch in chunk), max(batch.t[-1] for batch in chunk)
        file = self.files.get(receiver) or self._start(receiver, first)
        file.writer.write(chunk)
        if first < file.start + file.seconds:  # The radio has restarted, and its clock with it.
            file.start = first - file.seconds
        file.seconds = last - file.start
        file.packets += sum(map(len, chunk))

    def _start(self, receiver: str, first: float) -> File:
        path = self._create(f"{self._room} take {self.name} {self._label} rx {receiver}")
        try:
            row = labels_table.Row(path, self._room, self.name, receiver, self._label)
            labels_table.append(self.table, row)
        except BaseException:
            path.unlink()  # still empty
            raise
        writer = self.enter_context(Writer(path, self._simulated))
        return self.files.setdefault(receiver, File(path, writer, first))

    def _create(self, title: str) -> Path:
        """A new, empty file. The table says exactly what it holds; its name only hints."""
        stem = "-".join(re.findall("[a-z0-9]+", title.lower()))[:200]
        attempt = 0
        while True:
            attempt += 1
            path = self.table.with_name(f"{stem}{f'_{attempt}' if attempt > 1 else ''}{SUFFIX}")
            if path not in self._listed:
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
                    return path
