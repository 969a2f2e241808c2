"""An evaluation as one self-contained page, with the papers' plots."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Result = dict[str, Any]

HEAD = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>csi-agent evaluation</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
table { border-collapse: collapse }
td, th { padding: .2em .8em; border-bottom: 1px solid #ccc; text-align: right }
td:first-child, th:first-child { text-align: left }
</style>"""
COLUMNS = {
    "accuracy": "Accuracy",
    "majority": "Best constant answer",
    "occupied_right": "Right when occupied",
    "empty_right": "Right when empty",
    "mean_error": "Mean error",
    "rmse": "RMSE",
    "error_90": "90% of errors under",
    "answers": "Answers",
    "missing": "Missing",
}
PLAIN_TEXT: Any = {"text.parse_math": False}  # A $ in a zone's name starts no formula.
MARKERS = "osD^v<>PX*h"
MAX_NUMBERED_CLASSES = 11  # Past this, a confusion matrix has no room for its figures.


def render(evaluation: dict[str, Any]) -> str:
    results, unit = evaluation["results"], evaluation["unit"]
    most = max(result["samples"] for result in results)
    final = [result for result in results if result["samples"] == most]
    facts = {
        "Data": evaluation["data"],
        "Split": evaluation["split"],
        "A sample": f"one {unit}",
        "Networks": "fine-tuned on site" if evaluation["fine_tune"] else "left as they are",
    }
    with matplotlib.rc_context(PLAIN_TEXT):
        curves = _image(_against_samples(results, unit))
        title, detail = (
            ("Position error", _error_cdf) if "error_90" in final[0] else ("Confusion", _confusions)
        )
        details = _image(detail(final))
    return "\n".join(
        [
            HEAD,
            f"<h1>Methods compared: {evaluation['task']}</h1>",
            "<p>" + "<br>".join(f"<b>{k}:</b> {escape(v)}" for k, v in facts.items()) + "</p>",
            f"<h2>Taught up to {most} {unit}s of each label</h2>{_table(final)}",
            f"<h2>Against the number of samples</h2>{curves}",
            f"<h2>{title}</h2>{details}",
        ]
    )


def draw_confusion(result: Result, path: Path) -> None:
    side = min(3.5 + 0.25 * len(result["classes"]), 40)
    with matplotlib.rc_context(PLAIN_TEXT):
        figure = Figure(figsize=(side, side), layout="constrained")
        _confusion(figure.add_subplot(), result)
        figure.savefig(path, dpi=120)


def _table(results: Sequence[Result]) -> str:
    keys = [key for key in COLUMNS if key in results[0]]
    rows = ["<th>Method" + "".join(f"<th>{COLUMNS[key]}" for key in keys)]
    for result in results:
        cells = [f"{v:.3f}" if isinstance(v, float) else v for v in map(result.get, keys)]
        rows.append("".join(f"<td>{cell}" for cell in [escape(result["method"]), *cells]))
    return "<table><tr>" + "<tr>".join(rows) + "</table>"


def _against_samples(results: Sequence[Result], unit: str) -> Figure:
    keys = [key for key in ("accuracy", "rmse") if key in results[0]]
    figure = Figure(figsize=(2 + 4.2 * len(keys), 3.8), layout="constrained")
    names = list(dict.fromkeys(result["method"] for result in results))
    for axes, key in zip(figure.subplots(1, len(keys), squeeze=False)[0], keys, strict=True):
        for index, name in enumerate(names):
            points = [(r["samples"], r[key]) for r in results if r["method"] == name]
            axes.plot(*zip(*points, strict=True), marker=MARKERS[index % len(MARKERS)])
        axes.set(xlabel=f"{unit}s taught for each label", ylabel=COLUMNS[key])
        axes.set_ylim(0, 1.02 if key == "accuracy" else None)
        axes.grid(alpha=0.3)
    figure.legend(axes.lines, names, loc="outside right upper")
    return figure


def _error_cdf(results: Sequence[Result]) -> Figure:
    figure = Figure(figsize=(6.2, 3.8), layout="constrained")
    axes = figure.subplots()
    for result in results:
        axes.plot(result["error_percentiles"], np.linspace(0, 1, 101))
    axes.set(xlabel="error, in the labels' unit", ylabel="share of answers", ylim=(0, 1))
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    figure.legend(axes.lines, [result["method"] for result in results], loc="outside right upper")
    return figure


def _confusions(results: Sequence[Result]) -> Figure:
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    figure = Figure(figsize=(3.5 * columns, 3.5 * rows), layout="constrained")
    for index, result in enumerate(results, start=1):
        _confusion(figure.add_subplot(rows, columns, index), result)
    return figure


def _confusion(axes: Axes, result: Result) -> None:
    """Each row is the share of one true class that got each answer, in percent."""
    counts, names = np.array(result["confusion"]), list(map(str, result["classes"]))
    shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set(title=result["method"], xlabel="answer", ylabel="truth")
    turned = 90 if max(map(len, names)) > 2 else 0
    axes.set_xticks(range(len(names)), names, rotation=turned, fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    if len(names) <= MAX_NUMBERED_CLASSES:
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", size=8, color=colour)


def _image(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(content.getvalue()).decode()
    return f'<img alt="plot" src="data:image/svg+xml;base64,{encoded}">'
