"""One damaged record costs that record, wherever the reads are cut."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import wire

STREAMS = wire.streams()
each_format = pytest.mark.parametrize("name", STREAMS)
cuts = st.lists(st.integers(0, 7000), max_size=8)
DAMAGE = {
    "lost its end": lambda record: record[:-100],
    "lost its last bytes": lambda record: record[:-7],
    "lost its start": lambda record: record[30:],
    "became zeros": lambda record: bytes(len(record)),
    "became noise": lambda record: wire.noise(40).tobytes()[1:],
    "has a wrong length": lambda record: b"\x03\xf0\x00\x00\xe0\x03\x00\x00\xe0\x03" + record[10:],
}


def values(batches):
    return [csi for _, csi in wire.packets_of(batches)]


@each_format
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_costs_only_itself(name, damage):
    make, pieces = STREAMS[name]
    expected = values(wire.decoded(make(), b"".join(pieces)))
    del expected[-3]
    decoder, broken = make(), DAMAGE[damage](pieces[-3])
    assert values(wire.decoded(decoder, b"".join([*pieces[:-3], broken, *pieces[-2:]]))) == expected
    if name != "esp32":  # Text before a line's CSI_DATA is a prompt, not a loss.
        assert decoder.skipped.total() >= 1
        assert 0 < decoder.skipped_bytes <= len(broken)


@each_format
def test_a_cut_off_tail_is_counted(name):
    make, pieces = STREAMS[name]
    decoder = make()
    assert sum(map(len, wire.decoded(decoder, b"".join(pieces)[:-50]))) == 5
    assert (decoder.skipped, decoder.skipped_bytes) == ({"cut short": 1}, len(pieces[-1]) - 50)


@each_format
@given(cuts=cuts, at=st.integers(60, 2000), lost=st.integers(0, 300), junk=st.binary(max_size=40))
def test_where_reads_are_cut_changes_nothing(name, cuts, at, lost, junk):
    make, pieces = STREAMS[name]
    content = b"".join(pieces)
    content = content[:at] + junk + content[at + lost :]
    whole, cut = make(), make()
    assert wire.packets_of(wire.decoded(cut, content, cuts)) == wire.packets_of(
        wire.decoded(whole, content)
    )
    assert (cut.skipped, cut.skipped_bytes) == (whole.skipped, whole.skipped_bytes)


@pytest.mark.parametrize("name", ["intel5300", "atheros", "feitcsi", "esp32"])
@given(step=st.integers(1, 900))
def test_live_bytes_give_each_packet_as_soon_as_it_is_whole(name, step):
    make, records = STREAMS[name]
    decoder, batches = make(), []
    for count, record in enumerate(records, 1):
        for start in range(0, len(record), step):
            batches += decoder.feed(memoryview(record)[start : start + step], arrival=5.0)
        assert sum(map(len, batches)) == count
    assert wire.packets_of(batches) == wire.packets_of(wire.decoded(make(), b"".join(records)))
    assert len({batch.layout for batch in batches}) == 1
    assert not decoder.skipped
