"""A picture of captures: for each one's busiest series, amplitude, phase and movement over time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from csi_agent.common.batch import Batch
from csi_agent.errors import UserError
from csi_agent.formats.arrays import valid_tones
from csi_agent.formats.summary import Series, Summary, printable
from csi_agent.sensing.features.sanitise import sanitise

COLUMNS = 1200
SHORT_GAP_S = 0.25  # A packet is drawn for this long, so that only real silence is left blank.
WINDOW_S, WINDOW_PACKETS = 0.5, 8  # the least over which movement is measured
TONES_APART = 3  # A body changes tones this near each other alike, while their noise differs.
MOVEMENT_DB = (-45, -5)  # the same in every picture, so that they can be compared


class Traces:
    """What is drawn of one series, gathered in one pass."""

    def __init__(self, summary: Summary) -> None:
        if not summary.series:
            raise UserError(f"{summary.capture.path} has nothing to plot: no packet is usable")
        ((self.series, packets),) = summary.series.most_common(1)
        self.seconds = summary.seconds or 1
        shape = (self.series.valid_tones, len(self.series.antennas))
        self.tones = np.zeros(shape[0])
        self._csi = np.zeros((min(COLUMNS, 2 * packets), *shape), np.complex64)
        windows = int(max(min(self.seconds / WINDOW_S, packets / WINDOW_PACKETS, COLUMNS), 1))
        self._counts, self._sums = np.zeros(windows), np.zeros((3, windows, *shape))
        for batch in self._batches(summary):
            self._add(batch)

    def _batches(self, summary: Summary) -> Iterator[Batch]:
        sender = self.series.sender
        for chunk in summary.capture.chunks():
            for batch in chunk:
                if Series.of(batch, sender) == self.series:
                    yield valid_tones(batch[(batch.sender == sender) & (batch.t <= self.seconds)])

    def _add(self, batch: Batch) -> None:
        self.tones, csi, share = batch.layout.tones, batch.csi[..., 0], batch.t / self.seconds
        steps, first = np.unique((share * (len(self._csi) - 1)).astype(int), return_index=True)
        self._csi[steps] = csi[first]
        amplitude = np.abs(csi).astype(float)
        amplitude /= amplitude.mean(axis=1, keepdims=True).clip(1e-30)  # The gain drops out.
        windows = (share * len(self._counts)).astype(int).clip(max=len(self._counts) - 1)
        np.add.at(self._counts, windows, 1)
        products = amplitude, amplitude**2, amplitude * np.roll(amplitude, TONES_APART, axis=1)
        for sums, product in zip(self._sums, products, strict=True):
            np.add.at(sums, windows, product)

    def packets(self) -> np.ndarray:
        """The first stream of a packet [column, tone, rx] for each step in time."""
        steps = np.arange(len(self._csi))
        latest = np.maximum.accumulate(np.where(self._csi.any(axis=(1, 2)), steps, 0))
        is_recent = steps - latest <= SHORT_GAP_S * (len(steps) - 1) / self.seconds
        return self._csi[np.where(is_recent, latest, steps)]

    def variance_db(self) -> tuple[np.ndarray, np.ndarray]:
        """Each window's variance of amplitude: the part that nearby tones share, and the whole."""
        counts = np.where(self._counts > 1, self._counts, np.nan)[:, None, None]
        sums, squares, products = self._sums
        shared = (products - sums * np.roll(sums, TONES_APART, axis=1) / counts) / (counts - 1)
        whole = (squares - sums**2 / counts) / (counts - 1)
        shared_db, whole_db = 10 * np.log10(np.mean([shared, whole], axis=(2, 3)).clip(1e-9))
        return shared_db, whole_db


def draw(summaries: list[Summary], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UserError(
            "--plot needs matplotlib: run `pip install '.[plot]'` in the checkout"
        ) from None
    traces = [Traces(summary) for summary in summaries]
    heights = [2.6 + 2 * len(one.series.antennas) for one in traces]
    figure = Figure(figsize=(12, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(traces), height_ratios=heights, squeeze=False)[:, 0]
    for part, summary, one in zip(parts, summaries, traces, strict=True):
        capture = summary.capture
        marks = " (simulated)" * capture.simulated + " (amplitudes only)" * capture.amplitudes_only
        part.suptitle(printable(Path(capture.path).name) + marks, parse_math=False)
        _draw_one(part, one, has_phase=not capture.amplitudes_only)
    try:
        figure.savefig(path)
    except OSError as error:
        raise UserError(f"cannot draw to {path}: {error.strerror}") from None


def _draw_one(figure: Any, traces: Traces, has_phase: bool) -> None:
    tones, antennas = traces.tones, traces.series.antennas
    amplitude, clean = sanitise(traces.packets(), tones)
    blank = np.where(amplitude.any(axis=1, keepdims=True), 0, np.nan)
    panels = [
        ("amplitude (dB from the mean)", 20 * np.log10(amplitude.clip(1e-3)), "viridis", -15, 8),
        ("phase (rad, offsets removed)", np.angle(clean), "twilight_shifted", -np.pi, np.pi),
    ][: 1 + has_phase]

    grid = figure.add_gridspec(len(antennas) + 1, len(panels))
    extent = (0, traces.seconds, tones[0] - 0.5, tones[-1] + 0.5)
    placing = {"extent": extent, "origin": "lower", "aspect": "auto"}
    nearest = np.abs(tones - np.arange(tones[0], tones[-1] + 1)[:, None]).argmin(axis=1)
    for number, (title, values, colours, low, high) in enumerate(panels):
        column = [figure.add_subplot(grid[row, number]) for row in range(len(antennas))]
        for row, axes in enumerate(column):
            picture = (values + blank)[:, nearest, row].T
            image = axes.imshow(picture, colours, vmin=low, vmax=high, **placing)
            axes.set_ylabel("" if number else f"tone, antenna {antennas[row]}")
        column[0].set_title(title)
        figure.colorbar(image, ax=column)

    axes, (movement, variance) = figure.add_subplot(grid[-1, :]), traces.variance_db()
    low, high = np.nanmin([*variance - 5, MOVEMENT_DB[0]]), np.nanmax([*variance, MOVEMENT_DB[1]])
    edges = np.linspace(0, traces.seconds, len(movement) + 1)
    axes.stairs(movement.clip(low), edges, baseline=low, fill=True, label="shared by nearby tones")
    axes.stairs(variance, edges, baseline=None, color="grey", label="with noise")
    axes.set(xlim=(0, traces.seconds), ylim=(low, high), xlabel="seconds", ylabel="variance (dB)")
    axes.set_title("movement")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    axes.grid(axis="y")
