import pytest

from csi_training import page, scoring
from csi_training.comparison.__main__ import rewritten


def test_a_missing_count_is_the_worst_answer():
    found = scoring.figures([(0, 0), (1, 2), (4, 4), (1, None)], "count")
    assert (found["accuracy"], found["mean_error"], found["missing"]) == (0.5, 1.0, 1)
    assert found["classes"] == [0, 1, 2, 4]
    assert found["confusion"] == [[1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 1]]


def test_one_true_value_earns_no_score():
    for scored, task in (([(1, 1)] * 3, "count"), ([(((0, 0),), ((0, 0),))], "position")):
        found = scoring.figures(scored, task)
        assert {found.get(key) for key in scoring.SCORES} == {None}
        assert scoring.summary(found).startswith("no score")


def test_presence_shows_what_always_occupied_would_hide():
    found = scoring.figures([(True, True)] * 3 + [(False, True)], "presence")
    assert scoring.summary(found) == (
        "accuracy 0.750, the best constant answer 0.750, right when occupied 1.000, "
        "when empty 0.000"
    )


def test_position_errors_follow_the_paper_in_either_order():
    true, mirrored = ((0, 0), (10, 0)), ((10, 0), (0, 0))
    found = scoring.figures([(true, ((10, 3), (0, 4))), (mirrored, ((10, 3), (0, 4)))], "position")
    assert (found["error_90"], found["rmse"]) == pytest.approx((3.5, 12.5**0.5))
    assert scoring.figures([(true, ((0, 0),)), (mirrored, None)], "position")["rmse"] == 10


def test_users_names_stay_text_on_the_page():
    name = r"_<script>$\bad$"
    result = {"method": name, "samples": 5, **scoring.figures([(name, name), ("b", name)], "zone")}
    about = {"task": "zone", "data": name, "split": "", "unit": "second", "fine_tune": False}
    html = page.render(about | {"results": [result]})
    assert "<script>" not in html
    assert html.count("&lt;script&gt;") == html.count("<img") == 2


def test_one_row_of_the_comparison_can_be_redone_alone():
    text = rewritten("Top\n\n<!-- table: t -->\n\n\nEnd\n", "t", ["x"], {"a": ["1"], "b": ["2"]})
    assert rewritten(text, "t", ["x"], {"a": ["3"]}) == (
        "Top\n\n<!-- table: t -->\n| Method | x |\n|---|---|\n| a | 3 |\n| b | 2 |\n\nEnd\n"
    )
