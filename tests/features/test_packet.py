from dataclasses import replace

import numpy as np
import pytest

from csi_agent.common.label import Label
from csi_agent.input.simulator import RADIOS, Simulation
from csi_agent.sensing.features.packet import LINKS, PACKETS, TONES, PacketFrontEnd
from csi_training.scenes import visit


def sample(radio):
    (recording,) = visit(Simulation(0, radio), [(Label(1), None)], 1)
    return recording.seconds[0]["1"]


@pytest.mark.parametrize("radio", RADIOS)
@pytest.mark.parametrize("sanitised", [True, False])
def test_every_radio_gives_the_papers_image(radio, sanitised):
    packets = PacketFrontEnd(sanitised).push(sample(radio))["packets"]
    assert (packets.shape, packets.dtype) == ((PACKETS, TONES, LINKS, 3), np.float32)
    assert packets[..., 0].mean() == pytest.approx(1, abs=0.15)


def test_only_the_preprocessing_removes_offsets():
    plain = sample("ath9k")
    offset = (2 * np.exp(1j * (1 + 0.05 * plain.tones))).astype(np.complex64)[:, None, None]
    shifted = replace(plain, csi=plain.csi * offset)

    def change(front_end):
        return np.median(abs(front_end.push(plain)["packets"] - front_end.push(shifted)["packets"]))

    assert change(PacketFrontEnd(sanitised=True)) < 1e-3
    assert change(PacketFrontEnd(sanitised=False)) > 0.1
