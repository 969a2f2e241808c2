"""TOML into frozen dataclasses, refusing whatever their fields do not allow."""

import difflib
import math
import os
import re
import sys
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from csi_agent.errors import UserError, quoted

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 20
KINDS = {  # a field's type: the TOML types that can fill it, and their name
    str: ((str,), "text in quotes"),
    Path: ((str,), "a path in quotes"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    bool: ((bool,), "true or false"),
}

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
                value = _convert(name, value, known[key].type, rule, folder)
                _check(name, value, rule)
                changes[key] = value
        return replace(section, **changes)

    return fill(base, table, "")


def _convert(name: str, value: Any, kind: Any, rule: Rule, folder: Path) -> Any:
    if isinstance(kind, UnionType):
        kind = type(value) if type(value) in get_args(kind) else get_args(kind)[0]
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else [value]
        return tuple(_convert(name, item, get_args(kind)[0], rule, folder) for item in items)
    accepted, expected = KINDS[kind]
    if type(value) not in accepted:
        raise _refusal(name, value, rule, expected)
    if isinstance(value, str) and (not value or re.search(r"[\x00-\x1f\x7f]", value)):
        raise _refusal(name, value, rule, f"{expected}, not empty and with no control characters")
    return folder / os.path.expanduser(value) if kind is Path else value  # noqa: PTH111


def _check(name: str, value: Any, rule: Rule) -> None:
    if rule.choices and value not in rule.choices:
        raise _refusal(name, value, rule, "one of " + ", ".join(map(repr, rule.choices)))
    if isinstance(value, Path):
        return
    unit = " characters" if isinstance(value, str) else " items" if isinstance(value, tuple) else ""
    if not rule.low <= (len(value) if unit else value) <= rule.high:
        raise _refusal(name, value, rule, f"{rule.low} to {rule.high}{unit}")


def _refusal(name: str, value: Any, rule: Rule, expected: str) -> UserError:
    shown = not rule.secret and not isinstance(value, dict | list)  # which may hold one
    found = f"is {quoted(value, 60)}" if shown else "is not valid"
    return UserError(f"{name} {found}; expected {expected}")


def _suggest(key: str, prefix: str, root: Any) -> str:
    """The nearest key, in this section if it is as near as any, and where it goes."""
    homes = {"": root} | {f"{k}.": v for k, v in vars(root).items() if is_dataclass(v)}
    home_of = {name: home for home in [*homes, prefix] for name in vars(homes[home])}
    for name in difflib.get_close_matches(key.lower(), home_of, n=1):
        home = home_of[name]
        place = f" under [{home[:-1]}]" if home else " above the first [section]"
        return f"did you mean {name!r}{place if home != prefix else ''}?"
    return "expected one of " + ", ".join(vars(homes[prefix]))
