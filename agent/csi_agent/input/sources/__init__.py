"""Where CSI comes from. Each source runs its own thread and hands over decoded chunks."""

from importlib import import_module
from typing import Any

from csi_agent.input.radios import KINDS
from csi_agent.input.sources.base import Deliver, Source
from csi_agent.input.sources.spec import Spec

__all__ = ["Deliver", "Source", "Spec", "open_source"]


def open_source(text: str, **settings: Any) -> Source:
    """Check a spec and make its source, not yet started. A radio may still be absent.

    `settings` go to the source's class: what must not show in a spec, such as a secret.
    """
    spec = Spec.parse(text)
    if spec.kind not in KINDS:
        raise spec.error(f"{spec.kind!r} is unknown; expected one of {', '.join(KINDS)}")
    module = import_module(f"{__name__}.{spec.kind}")  # Only the chosen kind is ever loaded.
    return getattr(module, KINDS[spec.kind].source)(spec, **settings)
