"""The key of each paired board: a file that is named by the board's MAC address."""

import os
from functools import partial
from pathlib import Path

from csi_agent.errors import UserError
from csi_agent.input.fleet.wire import KEY_BYTES

RESET = "reset the board with five short power cycles"


class Keys:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def file(self, board: bytes) -> Path:
        return self._folder / f"{board.hex()}.key"

    def load(self) -> dict[bytes, bytes]:
        if not self._folder.exists():
            return {}
        files = sorted(self._folder.iterdir())  # Unlike a glob, it fails without the right to read.
        return dict(_read(file) for file in files if file.suffix == ".key")

    def create(self, board: bytes) -> bytes:
        """A new key, on the disk before any board has it."""
        key, file = os.urandom(KEY_BYTES), self.file(board)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(file.with_suffix(".new"), "w", opener=partial(os.open, mode=0o600)) as new:
            new.write(f"{key.hex()}\n")
            new.flush()
            os.fsync(new.fileno())
        file.with_suffix(".new").replace(file)
        return key


def _read(file: Path) -> tuple[bytes, bytes]:
    try:
        board, key = bytes.fromhex(file.stem), bytes.fromhex(file.read_text())
    except ValueError:
        board = key = b""
    if (len(board), len(key)) != (6, KEY_BYTES):
        raise UserError(
            f"{file} is not a board's key; expected {2 * KEY_BYTES} hexadecimal digits, under a "
            f"name of 12. Restore it from a backup; or delete it, and {RESET}"
        )
    return board, key
