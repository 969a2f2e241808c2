from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.errors import UserError
from csi_agent.input.radios import KINDS
from csi_agent.input.sources import Source, Spec, open_source
from daemons import until


class Flaky(Source):
    def __init__(self, *failures):
        super().__init__(Spec.parse("flaky"))
        self.failures, self.problems = list(failures), []

    def receive(self):
        self.problems.append(self.problem)
        if self.failures:
            raise self.failures.pop(0)
        self.opened()
        self.wait()


def test_a_source_says_why_it_is_down_and_comes_back_even_from_a_bug():
    source = Flaky(UserError("no radio"), ZeroDivisionError())
    source.start(print)
    until(lambda: len(source.problems) == 3 and source.problem is None)
    source.stop()
    assert source.problems == [None, "no radio", "internal error: ZeroDivisionError()"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (" ATH9K ", ("ath9k", "", {})),
        ("nexmon:wlan1, Chip = 4358", ("nexmon", "wlan1", {"chip": "4358"})),
        ("esp32,baud=115200", ("esp32", "", {"baud": "115200"})),
        ("sim:seed=1,people=2", ("sim", "", {"seed": "1", "people": "2"})),
        ("file:a/b=1,2:3.dat,speed=5", ("file", "a/b=1,2:3.dat", {"speed": "5"})),
        ("file:count=3/a,b=c.dat", ("file", "count=3/a,b=c.dat", {})),
    ],
)
def test_specs_as_people_type_them(text, parts):
    spec = Spec.parse(text)
    assert (spec.kind, spec.argument, spec.options) == parts


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("intel", "expected one of .*intel5300"),
        ("intel5300:wlan0", "takes no options"),
        ("nexmon:../x", "not an interface"),
        ("nexmon:chip=1234", "unknown Nexmon chip"),
        ("esp32:baud=fast", "whole number"),
        ("mt76:numbering=new", "expected one of mt7915"),
        ("sim:3", "people="),
        ("sim:people=1000", "0 to 30"),
        ("file", "file:PATH"),
        ("file:/no/such/capture", "No such file"),
    ],
)
def test_a_bad_spec_says_what_is_expected(text, complaint):
    with pytest.raises(UserError, match=complaint):
        open_source(text)


@given(st.sampled_from(list(KINDS)), st.text("abdeiprstu =,:/-019\0é", max_size=20))
def test_any_spec_gives_a_source_or_a_message(kind, rest):
    try:
        settings = {"keys": Path("keys")} if kind == "boards" else {}
        assert open_source(f"{kind}:{rest}", **settings).simulated == (kind == "sim")
    except UserError as error:
        assert str(error)
