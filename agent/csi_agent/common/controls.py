"""What a user may set about how a room decides that somebody is there."""

import argparse
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict, get_args

from csi_agent.common.schema import Within

Sensitivity = Literal["low", "normal", "high"]
SENSITIVITIES = get_args(Sensitivity)
MAX_HOLD_S = 86_400


@dataclass(frozen=True)
class Controls:
    sensitivity: str = "normal"
    hold_s: int = 240  # the longest that a room stays occupied with no sign of life


class Settings(TypedDict, total=False):
    """Some or all of the controls, as they are in requests, reports and files."""

    sensitivity: Sensitivity
    hold_s: Annotated[int, Within(0, MAX_HOLD_S)]


def given(options: object) -> Settings:
    """Those that a config or a command line sets."""
    values = {key: getattr(options, key) for key in Settings.__annotations__}
    return {key: value for key, value in values.items() if value is not None}  # type: ignore[return-value]


def add_control_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sensitivity",
        choices=SENSITIVITIES,
        type=str.lower,
        help=f"how readily it sees somebody (default {Controls.sensitivity})",
    )
    parser.add_argument(
        "--hold",
        dest="hold_s",
        type=_hold_s,
        metavar="SECONDS",
        help=f"the longest it stays occupied with no sign of life (default {Controls.hold_s})",
    )


def _hold_s(text: str) -> int:
    if not (text.isdecimal() and int(text) <= MAX_HOLD_S):
        raise argparse.ArgumentTypeError(f"is {text!r}; expected whole seconds, 0 to {MAX_HOLD_S}")
    return int(text)
