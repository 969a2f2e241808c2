import json
from contextlib import suppress
from typing import Annotated, Any, Literal, TypedDict

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.common.schema import Name, Within, check
from csi_agent.errors import UserError
from csi_agent.report import Report, read_report
from csi_agent.serving.room import Room
from signals import Levels


class Order(TypedDict):
    name: Name
    size: Annotated[int, Within(1, 9)] | None
    spots: list[tuple[float, float]]
    kind: Literal["a", "b"]
    rest: dict[str, Any]


ORDER = {"name": "x", "size": None, "spots": [(1, 2.5)], "kind": "a", "rest": {"k": [1, None]}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": None}, "`name` is missing; expected text"),
        ({"size": 10}, "`size` is 10; expected 1 to 9"),
        ({"size": True}, "`size` is True; expected a whole number"),
        ({"spots": [[1]]}, "an item of `spots` is [1]; expected a list of 2"),
        ({"kind": ["a"]}, "`kind` is ['a']; expected one of 'a', 'b'"),
        ({"rest": {"k": b""}}, "an item of `rest` is b''; expected text"),
        ({"sise": 1}, "a key of the order is 'sise'; expected name, size, spots, kind, rest"),
    ],
)
def test_a_refusal_says_where_what_and_what_was_expected(change, words):
    assert check(ORDER | {"other": 1}, Order, "the order") == ORDER
    with pytest.raises(UserError) as refusal:
        check(ORDER | change, Order, "the order", unknown="refuse")
    assert str(refusal.value) == words


def test_a_report_from_a_newer_agent_is_read_whole():
    report = Room(Levels()).report
    assert read_report(report | {"novelty": [1]}) == report | {"novelty": [1]}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.binary(), inner),
    max_leaves=5,
)


@given(st.sampled_from([*Report.__annotations__, "novelty"]), VALUES)
def test_whatever_passes_can_be_sent_on(key, value):
    with suppress(UserError):
        report = read_report(Room(Levels()).report | {key: value})
        assert json.loads(json.dumps(report)) == msgpack.unpackb(msgpack.packb(report))
