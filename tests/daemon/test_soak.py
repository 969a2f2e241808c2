from soak import soak


def test_two_troubled_hours_leak_nothing(tmp_path):
    soak(tmp_path, hours=2).check(hours=2)
