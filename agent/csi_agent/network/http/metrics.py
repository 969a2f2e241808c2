"""The latest report, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from csi_agent.daemon.hub import Hub


def registry(hub: Hub) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(Reports(hub))
    ProcessCollector(registry=collectors)
    return collectors


class Reports(Collector):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def collect(self) -> Iterator[Metric]:
        report = self._hub.report
        receivers = report["receivers"].items()
        rates = {name: receiver["rate_hz"] for name, receiver in receivers}
        up = {name: receiver["state"] in ("ok", "late") for name, receiver in receivers}
        zone = {} if report["zone"] is None else {report["zone"]: 1}
        # A name, its meaning, and one value, or a label with a value for each of its own.
        for name, meaning, label, values in (
            ("people", "People in the room; absent while there is no answer", "", report["count"]),
            ("occupied", "1 if anybody is there; absent as is the count", "", report["occupied"]),
            ("confidence", "The chance that the count is right", "", report["confidence"]),
            ("zone", "1 for the zone in which somebody is", "zone", zone),
            ("state", "1 for the report's state", "state", {report["state"]: 1}),
            ("adapted", "1 once the room has been taught", "", report["adapted"]),
            ("simulated", "1 if any source is simulated", "", report["simulated"]),
            ("receiver_up", "1 while a receiver's packets are usable", "receiver", up),
            ("receiver_rate_hertz", "Usable packets a second", "receiver", rates),
            ("packets_total", "CSI packets received", "", report["packets"]),
            ("losses_total", "What was lost or left unused", "reason", report["losses"]),
            ("dropped_total", "What outputs gave up on or refused", "what", report["dropped"]),
        ):
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            metric = family(f"csi_{name}", meaning, labels=["room", label] if label else ["room"])
            for key, value in values.items() if isinstance(values, dict) else [("", values)]:
                if value is not None:
                    metric.add_metric([report["room"], key], float(value))
            if metric.samples:
                yield metric
