"""A picture of a capture: amplitude and phase over time, for its busiest series of packets."""

from pathlib import Path
from typing import Any

import numpy as np

from csi_agent.errors import UserError
from csi_agent.features.sanitise import sanitise
from csi_agent.formats.summary import Series, Summary

COLUMNS = 1200
SHORT_GAP_S = 0.25  # A packet stands for this long, so that only real silence is left blank.


def _columns(summary: Summary, series: Series, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Valid tones, and the first stream of a packet [column, tone, rx] for each step in time."""
    tones = np.zeros(series.valid_tones)
    csi = np.zeros((columns, series.valid_tones, len(series.antennas)), np.complex64)
    per_second = (columns - 1) / (summary.seconds or 1)
    for chunk in summary.capture.chunks():
        for batch in chunk:
            if Series.of(batch, series.sender) == series:
                batch = batch[(batch.sender == series.sender) & (batch.t <= summary.seconds)]
                valid = np.flatnonzero(batch.layout.valid)
                valid = valid[np.argsort(batch.layout.tones[valid])]
                steps, first = np.unique((batch.t * per_second).astype(int), return_index=True)
                tones, csi[steps] = batch.layout.tones[valid], batch.csi[first, ..., 0][:, valid]
    steps = np.arange(columns)
    latest = np.maximum.accumulate(np.where(csi.any(axis=(1, 2)), steps, 0))
    return tones, csi[np.where(steps - latest <= SHORT_GAP_S * per_second, latest, steps)]


def draw(summary: Summary, path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UserError(
            "--plot needs matplotlib: run `pip install '.[plot]'` in the checkout"
        ) from None
    if not summary.series:
        raise UserError("there is nothing to plot: no packet has a valid tone")
    ((series, packets),) = summary.series.most_common(1)
    tones, csi = _columns(summary, series, min(COLUMNS, 2 * packets))
    amplitude, clean = sanitise(csi, tones)
    blank = np.where(amplitude.any(axis=1, keepdims=True), 0, np.nan)
    panels = [
        ("amplitude (dB from the mean)", 20 * np.log10(amplitude.clip(1e-3)), "viridis", -15, 8),
        ("phase (rad, offsets removed)", np.angle(clean), "twilight_shifted", -np.pi, np.pi),
    ]

    rows = len(series.antennas)
    figure = Figure(figsize=(12, 1.2 + 2 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, sharex=True, sharey=True, squeeze=False)
    extent = (0, summary.seconds or 1, tones[0] - 0.5, tones[-1] + 0.5)
    placing: dict[str, Any] = {"extent": extent, "origin": "lower", "aspect": "auto"}
    nearest = np.abs(tones - np.arange(tones[0], tones[-1] + 1)[:, None]).argmin(axis=1)
    for column, (title, values, colours, low, high) in zip(grid.T, panels, strict=True):
        for row, axes in enumerate(column):
            picture = (values + blank)[:, nearest, row].T
            image = axes.imshow(picture, colours, vmin=low, vmax=high, **placing)
        column[0].set_title(title)
        column[-1].set_xlabel("seconds")
        figure.colorbar(image, ax=column)
    for axes, antenna in zip(grid[:, 0], series.antennas, strict=True):
        axes.set_ylabel(f"tone, antenna {antenna}")
    simulated = " (simulated)" * summary.capture.simulated
    figure.suptitle(Path(summary.capture.path).name + simulated, parse_math=False)
    figure.savefig(path)
