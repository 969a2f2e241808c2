"""A home's history goes by each room's id, and its users by the room's name."""

from collections.abc import Mapping
from typing import Any

from csi_agent.serving.home.registry import choose

Names = dict[str, str] | None  # by id; None where the history goes by the names themselves


def by_id(fields: Mapping[str, Any], names: Names) -> Mapping[str, Any]:
    if names is None or fields.get("room") is None:
        return fields
    return {**fields, "room": choose(fields["room"], names)}


def by_name(answer: dict[str, Any], names: Names) -> dict[str, Any]:
    if names is None:
        return answer
    rooms = answer["rooms"]
    if isinstance(rooms, list):  # a summary
        named = [row | {"room": names[row["room"]]} for row in rooms if row["room"] in names]
        return answer | {"rooms": named}
    columns = {names[key]: rooms[key] for key in rooms.keys() & names.keys()}
    return answer | {"rooms": dict(sorted(columns.items()))}
