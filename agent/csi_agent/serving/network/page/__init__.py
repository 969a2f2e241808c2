"""A room's page and a worker's overview: plain files, served as they are."""

from functools import cache
from pathlib import Path

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FILES = {
    "/" if file.name == "index.html" else f"/page/{file.name}": file
    for file in Path(__file__).parent.iterdir()
    if file.suffix in TYPES
}


@cache
def read(path: str) -> tuple[bytes, str]:
    """The content and type of one of FILES."""
    return FILES[path].read_bytes(), TYPES[FILES[path].suffix]
