"""Count and locate people from WiFi channel state information (CSI)."""

from importlib import import_module

__version__ = "0.3.0"

# Each is imported on first use, so that importing the package costs nothing.
_EXPORTS = {
    "read": "csi_agent.formats",
    "load": "csi_agent.formats.arrays",
    "write": "csi_agent.formats.arrays",
    "replay": "csi_agent.library",
    "adapt": "csi_agent.library",
    "features": "csi_agent.library",
    "Client": "csi_agent.client",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*_EXPORTS, "__version__"]
