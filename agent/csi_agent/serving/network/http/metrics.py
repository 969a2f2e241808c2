"""Each room's latest report, for Prometheus."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from csi_agent.report import Report

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(reports: list[Report]) -> bytes:
    collectors = CollectorRegistry()
    collectors.register(Reports(reports))
    ProcessCollector(registry=collectors)
    return generate_latest(collectors)


class Reports(Collector):
    def __init__(self, reports: list[Report]) -> None:
        self._reports = reports

    def collect(self) -> Iterator[Metric]:
        metrics: dict[str, Any] = {}
        for report in self._reports:
            for name, meaning, label, values in _series(report):
                if name not in metrics:
                    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                    labels = ["room", label] if label else ["room"]
                    metrics[name] = family(f"csi_{name}", meaning, labels=labels)
                for key, value in values.items() if label else [("", values)]:
                    if value is not None:
                        metrics[name].add_metric([report["room"], key], float(value))
        return (metric for metric in metrics.values() if metric.samples)


def _series(report: Report) -> list[tuple[str, str, str, Any]]:
    """A name, its meaning, and one value, or a label with a value for each of its own."""
    receivers = report["receivers"].items()
    rates = {name: receiver["rate_hz"] for name, receiver in receivers}
    up = {name: receiver["state"] in ("ok", "late") for name, receiver in receivers}
    kinds = {each["kind"]: 1 for each in report.get("attention", ())}

    def one(key: str) -> dict[Any, int]:
        return {} if (value := report.get(key)) is None else {value: 1}

    return [
        ("people", "People in the room; absent while there is no answer", "", report["count"]),
        ("people_at_least", "1 while the count is only a floor", "", report["at_least"]),
        ("countable", "The highest count that the room gives", "", report["countable"]),
        ("occupied", "1 if anybody is there; absent as is the count", "", report["occupied"]),
        ("moving", "1 while somebody walks; absent as is the count", "", report["moving"]),
        ("confidence", "The chance that the count is right", "", report["confidence"]),
        ("capacity", "The most people that the room is for", "", report.get("capacity")),
        ("basis", "1 for why the room counts as occupied", "basis", one("basis")),
        ("zone", "1 for the zone in which somebody is", "zone", one("zone")),
        ("state", "1 for the report's state", "state", one("state")),
        ("attention", "1 for each kind of thing that needs attention", "kind", kinds),
        ("agent_info", "1 for the version of the room's agent", "version", one("version")),
        ("adapted", "1 once the room has been taught", "", report["adapted"]),
        ("simulated", "1 if any source is simulated", "", report["simulated"]),
        ("receiver_up", "1 while a receiver's packets are usable", "receiver", up),
        ("receiver_rate_hertz", "Usable packets a second", "receiver", rates),
        ("packets_total", "CSI packets received", "", report["packets"]),
        ("losses_total", "What was lost or left unused", "reason", report["losses"]),
        ("dropped_total", "What outputs gave up on or refused", "what", report.get("dropped", {})),
    ]
