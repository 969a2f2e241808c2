"""`sanitise` beside the same equations in batched, single-precision NumPy."""

from functools import partial

import numpy as np
from measure import cpu_seconds, show

from csi_agent.sensing.features.sanitise import sanitise

# (packets, tones, rx, tx)
SHAPES = [(1000, 56, 3, 3), (50, 56, 3, 3), (1000, 30, 3, 2), (1000, 52, 1, 1), (100, 1992, 2, 2)]


def batched_numpy(csi, tones):
    links = csi.reshape(*csi.shape[:2], -1)
    amplitude = np.abs(links)
    amplitude /= amplitude.mean(axis=1, keepdims=True)
    phase = np.unwrap(np.angle(links), axis=1).astype(np.float32, copy=False)
    line = np.stack([np.ones_like(tones), tones], axis=1)
    phase -= line @ (np.linalg.pinv(line) @ phase)
    phase -= phase[:, [len(tones) // 2]]
    return amplitude, amplitude * np.cos(phase), amplitude * np.sin(phase)


def main():
    rng = np.random.default_rng(0)
    for packets, *shape in SHAPES:
        csi = rng.normal(0, 50, (packets, *shape, 2)).astype(np.float32).view(np.complex64)[..., 0]
        tones = np.arange(shape[0], dtype=np.float32) - shape[0] // 2
        ours, theirs = (
            cpu_seconds(partial(work, csi, tones)) / packets * 1e6
            for work in (sanitise, batched_numpy)
        )
        name = f"sanitise {packets} packets of {'x'.join(map(str, shape))}"
        target = 10 if shape == [56, 3, 3] else None
        show(name, ours, "us/packet", peer=("NumPy", theirs), at_least=target)


if __name__ == "__main__":
    main()
