"""TOML into frozen dataclasses, refusing whatever their fields do not allow."""

import difflib
import math
import os
import re
import sys
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_origin

from csi_agent.common.schema import Mismatch, Within, check
from csi_agent.errors import UserError, quoted

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 20

Section = TypeVar("Section")


@dataclass(frozen=True)
class Rule:
    low: float = -math.inf
    high: float = math.inf
    choices: tuple = ()
    secret: bool = False


def setting(
    default: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    choices: tuple = (),
    secret: bool = False,
) -> Any:
    """A field with limits on its value, or on the length of text or a list.

    A secret appears in no message and no repr.
    """
    rule = Rule(low, high, choices, secret)
    return field(default=default, repr=not secret, metadata={"rule": rule})


def parse(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise UserError("it is over 1 MB, too large for a config file; check the name")
        return tomllib.loads(text + "\n")  # so that an error in the last line has a number
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8 text; save it again as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UserError(
            f'{error}; expected TOML: one `key = value` a line, text in straight "quotes", '
            "comments after #"
        ) from None


def build(base: Section, table: dict[str, Any], folder: Path) -> Section:
    """`base` with the table's values laid over it. Relative paths start from `folder`."""

    def fill(section: Any, table: dict[str, Any], prefix: str) -> Any:
        known = {each.name: each for each in fields(section)}
        changes = {}
        for key, value in table.items():
            name = prefix + key
            if key not in known:
                raise UserError(f"unknown key {name!r}; {_suggest(key, prefix, base)}")
            if is_dataclass(inner := getattr(section, key)):
                if not isinstance(value, dict):
                    raise UserError(f"{name} is a section; write [{name}] with its keys below it")
                changes[key] = fill(inner, value, f"{name}.")
            elif value is not None:
                rule = known[key].metadata.get("rule", Rule())
                changes[key] = _convert(name, value, known[key].type, rule, folder)
        return replace(section, **changes)

    return fill(base, table, "")


def _convert(name: str, value: Any, kind: Any, rule: Rule, folder: Path) -> Any:
    is_path = kind in (Path, Path | None)
    if get_origin(kind) is tuple and not isinstance(value, list):
        value = [value]
    try:
        # A path is as the system spells it, which need not be UTF-8.
        if not (is_path and type(value) is str):
            value = check(value, str if is_path else kind, name)
        for text in value if isinstance(value, tuple) else [value]:
            if isinstance(text, str) and (not text or re.search(r"[\x00-\x1f\x7f]", text)):
                raise Mismatch(text, "text that is not empty and has no control characters")
        if rule.choices:
            check(value, Literal[rule.choices], name)
        Within(rule.low, rule.high)(value)
    except Mismatch as mismatch:
        shown = not rule.secret and not isinstance(mismatch.found, dict | list | tuple)
        found = f"is {quoted(mismatch.found, 60)}" if shown else "is not valid"
        expected = "text in quotes" if mismatch.expected == "text" else mismatch.expected
        raise UserError(f"{name} {found}; expected {expected}") from None
    return folder / os.path.expanduser(value) if is_path else value  # noqa: PTH111


def _suggest(key: str, prefix: str, root: Any) -> str:
    """The nearest key, in this section if it is as near as any, and where it goes."""
    homes = {"": root} | {f"{k}.": v for k, v in vars(root).items() if is_dataclass(v)}
    home_of = {name: home for home in [*homes, prefix] for name in vars(homes[home])}
    for name in difflib.get_close_matches(key.lower(), home_of, n=1):
        home = home_of[name]
        place = f" under [{home[:-1]}]" if home else " above the first [section]"
        return f"did you mean {name!r}{place if home != prefix else ''}?"
    return "expected one of " + ", ".join(vars(homes[prefix]))
