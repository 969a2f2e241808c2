import pytest

from csi_agent.sensing import recorded
from support import data


def test_two_real_receivers_with_strays_keep_flowing_on_one_link_each():
    paths = [data(f"grid-esp32/receiver-{n}/cell03.csv") for n in (1, 2)]
    seconds = list(recorded.samples(paths))
    for name, packets in (("1", 5202), ("2", 3426)):  # all that the main sender sent
        samples = [second[name] for second in seconds if name in second]
        assert {sample.csi.shape[1:] for sample in samples} == {(51, 1, 1)}
        assert 0.99 * packets <= sum(len(sample.t) for sample in samples) <= packets


@pytest.mark.parametrize(
    "name",
    [
        "intel5300/rx_drops_from_3_to_2.dat",
        "atheros/little_endian_streams_change_cut_short.dat",
        "nexmon/pi_80mhz_long_plus_header.pcap",
        "nexmon/pi_40mhz_old_header_two_senders.pcap",
        "esp32/tool_passive_reboot_mid_file.csv",
    ],
)
def test_real_mixed_captures_give_samples_of_one_shape(name):
    samples = [second["1"] for second in recorded.samples([data("captures") / name]) if second]
    assert len({(sample.csi.shape[1:], sample.tones.tobytes()) for sample in samples}) == 1
