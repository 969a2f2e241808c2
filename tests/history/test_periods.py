import time
from datetime import datetime
from itertools import islice, pairwise

import pytest

from csi_agent.errors import UserError
from csi_agent.serving.history import periods
from csi_agent.serving.history.query import Question

BERLIN = periods.zone_named("Europe/Berlin")


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


NOW = at("2027-02-01T00:30+01:00")


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31", " 2027/1/31 ", "20270131", "31.1.2027", "31/01/2027", "1/31/2027"),
        *("31 Jan 2027", "31-JAN-2027", "January 31, 2027", "Yesterday"),
    ],
)
def test_a_date_is_a_whole_local_day_however_it_is_spelled(text):
    assert periods.parse(text, BERLIN, NOW) == at("2027-01-31T00:00+01:00")
    assert periods.parse(text, BERLIN, NOW, end=True) == at("2027-02-01T00:00+01:00")


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31 9:05", "2027-01-31T09:05:00.000", "2027-01-31T08:05Z", "yesterday 09:05"),
        *("2027-01-31T13:35+05:30", "2027-01-31T13:35 05:30", "2027-01-31 03:05:00 -0500"),
    ],
)
def test_a_time_is_local_unless_it_has_an_offset(text):
    assert periods.parse(text, BERLIN, NOW, end=True) == at("2027-01-31T09:05+01:00")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"from": "01/02/2027"}, "could be 2027-01-02 or 2027-02-01"),
        ({"from": "2027-02-30"}, "such as 2027-01-31"),
        ({"from": "2027111"}, "such as 2027-01-31"),
        ({"to": "2027-01-31 25:00"}, "such as 2027-01-31"),
        ({"from": "today", "to": "yesterday"}, "not before"),
        ({"by": "year"}, "expected minute, hour, day"),
        ({"timezone": "../../etc/passwd"}, "such as Europe/Berlin"),
        ({"timezone": "Europe"}, "such as Europe/Berlin"),
        ({"form": "today"}, "no 'form'"),
        ({"from": 5}, "expected text"),
    ],
)
def test_a_bad_question_is_explained(fields, words):
    with pytest.raises(UserError, match=words):
        Question.read(fields, NOW, 30, None)


@pytest.mark.parametrize("is_the_machines", [False, True])
@pytest.mark.parametrize(
    ("name", "day", "hours"),
    [
        ("Europe/Berlin", "2027-03-28", 23),
        ("America/Havana", "2027-03-14", 23),  # Midnight is skipped,
        ("America/Havana", "2027-11-07", 25),  # and comes twice.
        ("America/Santiago", "2027-04-03", 25),
        ("Australia/Lord_Howe", "2027-04-04", 24.5),
    ],
)
def test_the_hours_of_a_day_on_which_clocks_change_add_up(
    monkeypatch, request, is_the_machines, name, day, hours
):
    zone = None if is_the_machines else periods.zone_named(name)
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", name if is_the_machines else "UTC")
    time.tzset()
    start, end = islice(periods.starts("day", periods.parse(f"{day} 12:00", zone, 0), zone), 2)
    assert end - start == hours * 3600
    assert (
        str(periods.local(start - 1, zone).date()) < str(periods.local(start, zone).date()) == day
    )
    edges = list(islice(periods.starts("hour", start + 3599, zone), 27))
    assert edges[0] == start and end in edges
    assert all(3600 <= b - a <= 5400 for a, b in pairwise(edges))
