"""Keeps OpenSSL, which is 4 MB of memory, out of a daemon that has no use for it."""

import sys
from importlib import import_module
from importlib.util import find_spec

from csi_agent.config import Config

USERS = {"asyncio": "ssl", "hashlib": "_hashlib"}  # Each loads it if it can, and works without.


def spare_openssl(config: Config) -> None:
    """Call this before asyncio is imported. What needs OpenSSL later can still import it."""
    has_own_hashes = find_spec("_sha2") or find_spec("_sha256")
    if has_own_hashes and not (config.http.listen or config.send.url or config.mqtt.url):
        for user, part in USERS.items():
            if part not in sys.modules:
                sys.modules[part] = None  # type: ignore[assignment]
                import_module(user)
                del sys.modules[part]
