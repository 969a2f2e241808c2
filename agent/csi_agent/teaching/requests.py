"""The requests that a room takes, and the keys of each. docs/protocol.md describes them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict

from csi_agent.common.controls import Settings
from csi_agent.common.label import MAX_COUNT, LabelFields
from csi_agent.common.schema import Name, Within, check
from csi_agent.teaching.gathering import MAX_SAMPLES, MIN_SAMPLES

MAX_DELAY_S = 3600


class _Bare(TypedDict):
    pass


class _Offered(TypedDict, total=False):
    after: int


class _Timed(_Offered, total=False):
    samples: Annotated[int, Within(MIN_SAMPLES, MAX_SAMPLES)]
    delay_s: Annotated[int, Within(0, MAX_DELAY_S)]


class _Check(_Timed, LabelFields, total=False):
    draft: Name | None


class _Adapt(_Check, total=False):
    add: bool
    force: bool
    fresh: bool
    run: Name | None


class _Save(_Offered, total=False):
    draft: Name | None
    force: bool


class _Remove(_Offered, LabelFields):
    pass


class _Reapply(_Offered, total=False):
    revision: int | None


class _Undo(_Reapply, total=False):
    run: Name | None


class _Cancel(_Offered, total=False):
    id: int | None


class _Guide(LabelFields, total=False):
    fresh: bool
    plan: Literal["teach", "check"]
    people: Annotated[int, Within(0, MAX_COUNT)] | None


class Correction(TypedDict):
    count: Annotated[int, Within(0, MAX_COUNT)]


_KINDS: dict[str, Any] = {
    "guide": _Guide,
    "adapt": _Adapt,
    "check": _Check,
    "placement": _Timed,
    "save": _Save,
    "remove": _Remove,
    "undo": _Undo,
    "reapply": _Reapply,
    "cancel": _Cancel,
    "progress": _Bare,
    "labels": _Bare,
    "settings": Settings,
    "correct": Correction,
}
OPERATIONS = {op: tuple(kind.__annotations__) for op, kind in _KINDS.items()}  # and their keys
_OP: Any = Literal[tuple(OPERATIONS)]


def checked(request: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(request)
    op = check(fields.pop("op", None), _OP, "the op")
    return {"op": op, **check(fields, _KINDS[op], op, unknown="refuse")}
