"""Shows a room to Home Assistant as one device, by MQTT discovery."""

import math
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from csi_agent import __version__
from csi_agent.common import controls
from csi_agent.config import MAX_HOLD_S, Config, Mqtt
from csi_agent.errors import UserError, quoted
from csi_agent.report import Report
from csi_agent.serving.daemon.hub import Hub
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.mqtt.broker import Broker
from csi_agent.serving.network.mqtt.guide_view import BUTTONS, GuideView, short
from csi_agent.serving.network.mqtt.topics import OFFLINE, ONLINE, Topics, checked_prefix, digest

REPEAT_S, EXPIRE_S = 20, 60
RELEARN = {"op": "adapt", "count": 0, "delay_s": 30}  # Time for whoever pressed it to leave.
NOBODY = {"op": "correct", "count": 0}
SWITCH = {True: "ON", False: "OFF", None: None}


def device_id(settings: Mqtt, device: str) -> str:
    return f"csi_{digest(Topics(settings.prefix).room(device, ''))}"


def config_topic(settings: Mqtt, device: str) -> str:
    prefix = checked_prefix("discovery_prefix", settings.discovery_prefix)
    return f"{prefix}/device/{device_id(settings, device)}/config"


class Device:
    """No answer is buffered or retained: an old count must not look new."""

    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self._hub = hub
        self._broker = broker
        self._topic = partial(Topics(config.mqtt.prefix).room, hub.name)
        self._id = device_id(config.mqtt, hub.device)
        self._config_topic = config_topic(config.mqtt, hub.device)
        self._guide = GuideView(hub)
        self._hold_s = config.mqtt.hold_s
        self._occupied: dict[str | None, float] = {}  # when each zone, and the room, last was
        self._corrections = 0
        self._zones: list[str] = []
        self._described: object = None
        self._sent: dict[str, Any] = {}
        self._repeat_at = 0.0
        self._must_keep_hold = False
        self._parts = ExitStack()
        for topic, handler in {
            f"{config.mqtt.discovery_prefix}/status": self._hear_birth,
            self._topic("press"): lambda _, name: self._guide.press(name),
            self._topic("hold"): self._hear_hold,
            self._topic("nobody"): lambda *_: self._guide.send(NOBODY),
            self._topic("sensitivity"): self._hear_sensitivity,
            self._topic("longest_hold"): self._hear_longest_hold,
        }.items():
            retained = topic == self._topic("hold")
            self._parts.enter_context(broker.subscribed(topic, handler, retained))
        self._parts.enter_context(hub.reports.subscribed(self.update))

    def close(self) -> None:
        self._parts.close()

    def succeed(self, earlier: "Device") -> None:
        """Go on where the room was under its old name."""
        self._must_keep_hold = earlier._must_keep_hold or earlier._hold_s != self._hold_s
        self._hold_s, self._occupied = earlier._hold_s, earlier._occupied
        self._corrections, self._zones = earlier._corrections, earlier._zones

    def update(self, report: Report) -> None:
        now = time.monotonic()
        self._describe(report)
        if now >= self._repeat_at:
            self._repeat_at = now + REPEAT_S
            self._sent.pop("state", None)
        state = self._occupancy(report, now) | self._guide.state(report)
        # A new confidence alone is not sent, or Home Assistant would store a row each second.
        confidence = report["confidence"] and round(100 * report["confidence"])
        if state != self._sent.get("state") and self._broker.send(
            self._topic("state"), to_json(state | {"confidence": confidence})
        ):
            self._sent["state"] = state
        signal = ONLINE if report["state"] == "ok" else OFFLINE
        if signal != self._sent.get("signal") and self._broker.send(
            self._topic("signal"), signal, retain=True
        ):
            self._sent["signal"] = signal

    def _occupancy(self, report: Report, now: float) -> dict[str, Any]:
        if (corrections := report.get("corrections", self._corrections)) > self._corrections:
            self._occupied = {}  # The user knows better than the hold time.
        self._corrections, settings = corrections, report.get("settings", {})
        held = {place: at for place, at in self._occupied.items() if now < at + self._hold_s}
        self._occupied = held | ({None: now, report["zone"]: now} if report["occupied"] else {})
        found, capacity = report.get("attention", []), report.get("capacity")
        is_over = any(each["kind"] == "over_capacity" for each in found)
        can_tell = capacity and (is_over or not report["at_least"])
        return {
            "count": report["count"],
            "at_least": SWITCH[report["at_least"]],
            "basis": report["basis"],
            "occupancy": None if report["occupied"] is None else SWITCH[None in self._occupied],
            "moving": SWITCH[report["moving"]],
            "zone": report["zone"],
            "zones": sorted(digest(zone) for zone in self._occupied if zone),
            "over_capacity": SWITCH[is_over if can_tell else None],
            "needs_attention": SWITCH[bool(found)],
            "attention": short(" ".join(each["text"] for each in found) or "Nothing"),
            "state": report["state"],
            "hold_s": self._hold_s,
            "sensitivity": settings.get("sensitivity"),
            "longest_hold_s": settings.get("hold_s"),
        }

    def _hear_birth(self, _topic: str, payload: bytes) -> None:
        if payload == ONLINE.encode():
            self.announce()

    def _hear_hold(self, _topic: str, payload: bytes) -> None:
        """The broker keeps it, so it outlasts a restart."""
        if payload:
            self._hold_s = _seconds(payload, MAX_HOLD_S)

    def _hear_sensitivity(self, _topic: str, payload: bytes) -> None:
        self._guide.send({"op": "settings", "sensitivity": payload[:32].decode(errors="replace")})

    def _hear_longest_hold(self, _topic: str, payload: bytes) -> None:
        self._guide.send({"op": "settings", "hold_s": _seconds(payload, controls.MAX_HOLD_S)})

    def announce(self) -> None:
        if self._must_keep_hold:
            self._broker.send(self._topic("hold"), str(self._hold_s), retain=True)
        self._described = None
        self._sent.clear()
        self.update(self._hub.report)

    def _describe(self, report: Report) -> None:
        # An edge without its worker does not know the zones, and they are not gone.
        zones = self._zones if report["adapted"] is None else report["zones"]
        if (described := (report["simulated"], report.get("page"), zones)) == self._described:
            return
        name = report["room"] + " (simulated)" * report["simulated"]
        device = {"identifiers": [self._id], "name": name, "model": "csi-agent"}
        link = {"configuration_url": report["page"]} if report.get("page") else {}
        config: dict[str, Any] = {
            "device": device | link | {"sw_version": __version__},
            "origin": {"name": "csi-agent", "sw_version": __version__},
        }
        kept = {
            key: {"unique_id": f"{self._id}_{key}"} | each
            for key, each in self._components(zones).items()
        }
        # An entity is removed by naming its platform alone, and then leaving it out.
        gone = {
            f"zone_{digest(z)}": {"platform": "binary_sensor"} for z in {*self._zones} - {*zones}
        }
        for components in [kept | gone] * bool(gone) + [kept]:
            if not self._broker.send(
                self._config_topic, to_json(config | {"components": components})
            ):
                return
        self._described, self._zones = described, zones
        self._repeat_at = time.monotonic() + 2  # It subscribes only after it has read the config.

    def _components(self, zones: list[str]) -> dict[str, dict[str, Any]]:
        """Users' text goes into names only, never into a template."""

        def available(*conditions: dict[str, str]) -> dict[str, Any]:
            alive = {"topic": self._broker.status_topic}
            return {"availability": [alive, *conditions], "availability_mode": "all"}

        def shown(expression: str) -> dict[str, str]:
            return {
                "state_topic": self._topic("state"),
                "value_template": f"{{{{ {expression} }}}}",
            }

        def sensor(key: str, name: str, **more: Any) -> dict[str, Any]:
            entity = {"platform": "sensor", "name": name, "expire_after": EXPIRE_S}
            return entity | shown(f"value_json.{key}") | available() | more

        def binary(key: str, name: str, kind: str, **more: Any) -> dict[str, Any]:
            return sensor(key, name, platform="binary_sensor", device_class=kind, **more)

        def button(name: str, leaf: str, payload: str, *conditions: dict) -> dict[str, Any]:
            press = {"command_topic": self._topic(leaf), "payload_press": payload}
            return {"platform": "button", "name": name} | press | available(*conditions)

        def setting(platform: str, name: str, leaf: str, key: str, **more: Any) -> dict[str, Any]:
            entity = {"platform": platform, "name": name, "command_topic": self._topic(leaf)}
            return entity | config | shown(f"value_json.{key}") | available() | more

        def seconds(name: str, leaf: str, most: int, **more: Any) -> dict[str, Any]:
            box = {"min": 0, "max": most, "mode": "box", "unit_of_measurement": "s"}
            return setting("number", name, leaf, f"{leaf}_s", **box, **more)

        def offered(action: str) -> dict[str, str]:
            test = f"'{ONLINE}' if '{action}' in value_json.offered else '{OFFLINE}'"
            return {"topic": self._topic("state"), "value_template": f"{{{{ {test} }}}}"}

        def zone(name: str) -> dict[str, Any]:
            test = shown(f"'ON' if '{digest(name)}' in value_json.zones else 'OFF'")
            return binary("zones", f"{name} occupancy", "occupancy", **answering) | test

        has_answer = {"topic": self._topic("signal")}
        answering = available(has_answer)
        diagnostic, config = {"entity_category": "diagnostic"}, {"entity_category": "config"}
        return {
            "count": sensor("count", "People", state_class="measurement", **answering),
            "at_least": sensor(
                "at_least", "Count is a minimum", platform="binary_sensor", **answering
            ),
            "basis": sensor("basis", "Basis", **answering),
            "occupancy": binary("occupancy", "Occupancy", "occupancy", **answering),
            "moving": binary("moving", "Movement", "motion", **answering),
            "confidence": sensor("confidence", "Confidence", unit_of_measurement="%", **answering),
            "zone": sensor("zone", "Zone", **answering),
            **{f"zone_{digest(name)}": zone(name) for name in zones},
            "over_capacity": binary("over_capacity", "Over capacity", "problem", **answering),
            "needs_attention": binary("needs_attention", "Needs attention", "problem"),
            "attention": sensor("attention", "Attention", **diagnostic),
            "state": sensor("state", "Signal", **diagnostic),
            "adaptation": sensor("adaptation", "Adaptation", **diagnostic),
            "next_step": sensor("next_step", "Next step", **diagnostic),
            "hold": seconds("Hold time", "hold", MAX_HOLD_S, retain=True),
            "longest_hold": seconds("Longest hold", "longest_hold", controls.MAX_HOLD_S),
            "sensitivity": setting(
                "select",
                "Sensitivity",
                "sensitivity",
                "sensitivity",
                options=controls.SENSITIVITIES,
            ),
            "nobody": button("Nobody is here", "nobody", "PRESS", has_answer),
            "relearn": button("Re-learn the empty room", "command", to_json(RELEARN)) | config,
            **{
                key: button(name, "press", key, offered(key)) | config
                for key, name in BUTTONS.items()
            },
        }


def _seconds(payload: bytes, most: int) -> int:
    with suppress(ValueError):
        if 0 <= (seconds := float(payload[:32])) <= most:
            return math.ceil(seconds)
    raise UserError(f"the hold is {quoted(payload)}; expected 0 to {most} s")
