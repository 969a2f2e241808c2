"""Shows a room to Home Assistant as one device, by MQTT discovery."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from csi_agent import __version__
from csi_agent.config import Config
from csi_agent.daemon.hub import Hub
from csi_agent.network.messages import to_json
from csi_agent.network.mqtt.broker import Broker
from csi_agent.network.mqtt.topics import OFFLINE, ONLINE, Topics, checked_prefix, digest

REPEAT_S, EXPIRE_S = 20, 60
RELEARN = {"op": "adapt", "count": 0, "delay_s": 30}  # Time for whoever pressed it to leave.
MAX_STATE_CHARACTERS = 255  # Home Assistant's limit


@contextmanager
def announcing(hub: Hub, broker: Broker, config: Config) -> Iterator[None]:
    wanted = config.mqtt.discovery
    with hub.reports.subscribed(Device(hub, broker, config).update) if wanted else nullcontext():
        yield


class Device:
    """Nothing of it is buffered or retained but `signal`: an old count must not look new."""

    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self._hub = hub
        self._broker = broker
        self._name = config.room
        self._topic = partial(Topics(config.mqtt.prefix).room, config.room)
        self._id = f"csi_{digest(self._topic(''))}"
        self._prefix = checked_prefix("discovery_prefix", config.mqtt.discovery_prefix)
        self._sent: dict[str, str] = {}
        self._simulated: bool | None = None
        self._repeat_at = 0.0
        broker.subscribe(f"{self._prefix}/status", self._hear_birth)
        broker.on_connect.append(self._announce)

    def update(self, report: dict) -> None:
        if report["simulated"] != self._simulated:
            self._simulated = report["simulated"]
            self._broker.send(f"{self._prefix}/device/{self._id}/config", to_json(self._config()))
        if (now := time.monotonic()) >= self._repeat_at:
            self._repeat_at = now + REPEAT_S
            self._sent.pop("state", None)
        progress = report.get("adaptation")
        state = {
            "count": report["count"],
            "occupancy": {True: "ON", False: "OFF"}.get(report["occupied"]),
            "zone": report["zone"],
            "state": report["state"],
            "adaptation": progress["message"][:MAX_STATE_CHARACTERS] if progress else "idle",
        }
        signal = ONLINE if report["state"] == "ok" else OFFLINE
        for leaf, payload in (("state", to_json(state)), ("signal", signal)):
            is_new = self._sent.get(leaf) != payload
            if is_new and self._broker.send(self._topic(leaf), payload, retain=leaf == "signal"):
                self._sent[leaf] = payload

    def _hear_birth(self, _topic: str, payload: bytes) -> None:
        if payload == ONLINE.encode():
            self._announce()

    def _announce(self) -> None:
        self._simulated = None
        self._sent.clear()
        self.update(self._hub.report)
        self._repeat_at = time.monotonic() + 2  # It subscribes only after it has read the config.

    def _config(self) -> dict[str, Any]:
        alive = {"availability": [{"topic": self._topic("status")}]}
        answering = {
            "availability": [{"topic": self._topic(leaf)} for leaf in ("status", "signal")],
            "availability_mode": "all",
        }

        def sensor(key: str, name: str, **more: Any) -> dict[str, Any]:
            return {
                "platform": "sensor",
                "name": name,
                "state_topic": self._topic("state"),
                "value_template": f"{{{{ value_json.{key} }}}}",
                "expire_after": EXPIRE_S,
            } | more

        components = {
            "count": sensor("count", "People", state_class="measurement", **answering),
            "occupancy": sensor(
                "occupancy",
                "Occupancy",
                platform="binary_sensor",
                device_class="occupancy",
                **answering,
            ),
            "zone": sensor("zone", "Zone", **answering),
            "state": sensor("state", "Signal", entity_category="diagnostic", **alive),
            "adaptation": sensor("adaptation", "Adaptation", entity_category="diagnostic", **alive),
            "relearn": {
                "platform": "button",
                "name": "Re-learn the empty room",
                "command_topic": self._topic("command"),
                "payload_press": to_json(RELEARN),
                "entity_category": "config",
                **alive,
            },
        }
        return {
            "device": {
                "identifiers": [self._id],
                "name": f"{self._name} (simulated)" if self._simulated else self._name,
                "model": "csi-agent",
                "sw_version": __version__,
            },
            "origin": {"name": "csi-agent", "sw_version": __version__},
            "components": {
                key: {"unique_id": f"{self._id}_{key}"} | each for key, each in components.items()
            },
        }
