import pytest

from csi_agent.sensing.pairing import pair


@pytest.mark.parametrize(
    ("heard", "taught", "expected"),
    [
        ("a b", "b c", {"b": "b"}),
        ("hall shed", "porch", {"hall": "porch"}),
        ("hall porch", "porch", {"porch": "porch"}),
        ("shed hall", "1 2", {"hall": "1", "shed": "2"}),
        ("hall 1", "1 2", {"1": "1", "hall": "2"}),
        ("10 9", "a b", {"9": "a", "10": "b"}),
        ("shed", "1 2", {}),
        ("a b", "c d", {}),
    ],
)
def test_receivers_pair_by_name_or_else_only_where_there_is_no_doubt(heard, taught, expected):
    assert pair(heard.split(), taught.split()) == expected
