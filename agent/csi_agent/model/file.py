"""What csi-agent keeps in a `.tflite` beside the network: its metadata entries and a checksum."""

import hashlib
import json
import struct
from typing import Any

import numpy as np

from csi_agent.errors import UserError
from csi_agent.model.flatbuffer import Table

FORMAT = 1
MAX_BYTES = 64 << 20
METADATA = "csi-agent"  # JSON
ARRAY = "csi-agent/array/"  # + name: little-endian float32, shaped as the metadata says
CHECKSUM = "csi-agent/sha256"  # of the whole file, less these 32 bytes
FIELDS = {"method": str, "front_end": str, "tasks": list, "training": dict, "settings": dict}
UNREADABLE = (struct.error, ValueError, LookupError, TypeError, OverflowError)


def seal(content: bytes) -> bytes:
    """The file with its checksum filled in."""
    at, size = _entries(content)[CHECKSUM].span(0)
    before, after = content[:at], content[at + size :]
    return before + hashlib.sha256(before + after).digest() + after


def unpack(content: bytes, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray], str]:
    """Metadata, arrays and digest. A runtime can crash on a damaged file, so this comes first."""
    remedy = "Use a file written by `csi-agent train`"
    if content[4:8] != b"TFL3":
        raise UserError(f"{name} is not a .tflite model. {remedy}.")
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} is over {MAX_BYTES >> 20} MB, the limit for a model. {remedy}.")
    try:
        entries = _entries(content)
        if METADATA not in entries and CHECKSUM not in entries:
            raise UserError(f"{name} is a .tflite model without csi-agent's metadata. {remedy}.")
        if seal(content) != content:
            raise ValueError("wrong checksum")
        metadata = json.loads(entries[METADATA].array(0, "u1").tobytes())
        if metadata["format"] > FORMAT:
            raise UserError(
                f"{name} has model format {metadata['format']}, and this csi-agent reads up to "
                f"format {FORMAT}. Upgrade csi-agent, or train the model again."
            )
        if not all(isinstance(metadata[key], kind) for key, kind in FIELDS.items()):
            raise ValueError("wrong metadata")
        arrays = {
            key: entries[ARRAY + key].array(0, "u1").view("<f4").reshape(shape)
            for key, shape in dict(metadata.pop("arrays")).items()
        }
        return metadata, arrays, entries[CHECKSUM].array(0, "u1").tobytes().hex()
    except UNREADABLE as error:
        raise UserError(
            f"{name} is damaged or cut short. Copy it again, or train a new model."
        ) from error


def _entries(content: bytes) -> dict[str, Table]:
    """The buffer of each named metadata entry."""
    root = Table(content)
    buffers = root.tables(4)
    return {
        entry.array(0, "u1").tobytes().decode(): buffers[entry.number(1, "I")]
        for entry in root.tables(6)
    }
