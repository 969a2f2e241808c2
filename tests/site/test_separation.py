import numpy as np

from csi_agent.label import Label
from csi_agent.methods.contract import Lesson
from csi_agent.site.separation import assess
from signals import Levels


def lesson(count, levels):
    return Lesson(Label(count), [{"1": {"level": np.array(level)}} for level in levels])


def test_the_trial_fit_never_sees_the_later_seconds():
    drifting = lesson(2, [5] * 12 + [1] * 8)
    verdict, warnings = assess(method := Levels(), [lesson(1, [1] * 20), drifting])
    assert [len(x.seconds) for x in method.fits[0]] == [12, 12]
    assert "50% of 12 later seconds" in verdict
    assert warnings[0].startswith("often mistaken: 2 people (0%).")


def test_too_little_to_judge_by_gives_no_figure():
    assert assess(Levels(), [lesson(1, [1] * 20)]) == ("", [])
    assert "too few samples" in assess(Levels(), [lesson(1, [1] * 5), lesson(2, [2] * 5)])[0]
