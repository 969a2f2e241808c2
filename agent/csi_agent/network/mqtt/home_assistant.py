"""Shows a room to Home Assistant as one device, by MQTT discovery."""

import asyncio
import math
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from csi_agent import __version__
from csi_agent.config import MAX_HOLD_S, Config
from csi_agent.daemon.hub import Hub
from csi_agent.errors import UserError, quoted
from csi_agent.label import STILL
from csi_agent.network.messages import to_json
from csi_agent.network.mqtt.broker import Broker
from csi_agent.network.mqtt.topics import OFFLINE, ONLINE, Topics, checked_prefix, digest
from csi_agent.report import Action, Guide, Report

REPEAT_S, EXPIRE_S = 20, 60
NOTICE_S = 30  # for which a refusal shows, or a question waits for a second press
RELEARN = {"op": "adapt", "count": 0, "delay_s": 30}  # Time for whoever pressed it to leave.
MAX_STATE_CHARACTERS = 255  # Home Assistant's limit
SWITCH = {True: "ON", False: "OFF", None: None}
# The guided flow's actions by name. Each is a button that is available while it is offered.
BUTTONS = {
    "next": "Start the next step",
    "still": "Teach people keeping still",
    "cancel": "Cancel",
    "retry": "Try the lesson again",
    "keep": "Keep the lesson anyway",
    "undo": "Undo the last change",
    "fresh": "Start afresh",
    "check": "Check the counts",
    "save": "Keep the checked visits",
    "placement": "Test the placement",
}


@contextmanager
def announcing(hub: Hub, broker: Broker, config: Config) -> Iterator[None]:
    wanted = config.mqtt.discovery
    with hub.reports.subscribed(Device(hub, broker, config).update) if wanted else nullcontext():
        yield


class Device:
    """No answer is buffered or retained: an old count must not look new."""

    def __init__(self, hub: Hub, broker: Broker, config: Config) -> None:
        self._hub = hub
        self._broker = broker
        self._topic = partial(Topics(config.mqtt.prefix).room, config.room)
        self._id = f"csi_{digest(self._topic(''))}"
        prefix = checked_prefix("discovery_prefix", config.mqtt.discovery_prefix)
        self._config_topic = f"{prefix}/device/{self._id}/config"
        self._guide = GuideView(hub)
        self._hold_s = config.mqtt.hold_s
        self._occupied: dict[str | None, float] = {}  # when each zone, and the room, last was
        self._zones: list[str] = []
        self._described: object = None
        self._sent: dict[str, Any] = {}
        self._repeat_at = 0.0
        broker.subscribe(f"{prefix}/status", self._hear_birth)
        broker.subscribe(self._topic("press"), lambda _, name: self._guide.press(name))
        broker.subscribe(self._topic("hold"), self._hear_hold, retained=True)
        broker.on_connect.append(self._announce)

    def update(self, report: Report) -> None:
        now = time.monotonic()
        self._describe(report)
        if now >= self._repeat_at:
            self._repeat_at = now + REPEAT_S
            self._sent.pop("state", None)
        state = self._occupancy(report, now) | self._guide.state(report)
        # Confidence only rides along, or Home Assistant would store a row for each second.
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
        held = {place: at for place, at in self._occupied.items() if now < at + self._hold_s}
        self._occupied = held | ({None: now, report["zone"]: now} if report["occupied"] else {})
        found, capacity = report.get("attention", []), report.get("capacity")
        is_over = any(each["kind"] == "over_capacity" for each in found) if capacity else None
        return {
            "count": report["count"],
            "occupancy": None if report["occupied"] is None else SWITCH[None in self._occupied],
            "moving": SWITCH[report["moving"]],
            "zone": report["zone"],
            "zones": sorted(digest(zone) for zone in self._occupied if zone),
            "over_capacity": SWITCH[is_over],
            "needs_attention": SWITCH[bool(found)],
            "attention": _short(" ".join(each["text"] for each in found) or "Nothing"),
            "state": report["state"],
            "hold_s": self._hold_s,
        }

    def _hear_birth(self, _topic: str, payload: bytes) -> None:
        if payload == ONLINE.encode():
            self._announce()

    def _hear_hold(self, _topic: str, payload: bytes) -> None:
        """The broker keeps it, so it outlasts a restart."""
        with suppress(ValueError):
            if 0 <= (seconds := float(payload[:32])) <= MAX_HOLD_S:
                self._hold_s = math.ceil(seconds)
                return
        if payload:
            raise UserError(f"the hold time is {quoted(payload)}; expected 0 to {MAX_HOLD_S} s")

    def _announce(self) -> None:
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
            alive = {"topic": self._topic("status")}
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
            entity = {"platform": "button", "name": name, "entity_category": "config"}
            return entity | press | available(*conditions)

        def offered(action: str) -> dict[str, str]:
            test = f"'{ONLINE}' if '{action}' in value_json.offered else '{OFFLINE}'"
            return {"topic": self._topic("state"), "value_template": f"{{{{ {test} }}}}"}

        def zone(name: str) -> dict[str, Any]:
            test = shown(f"'ON' if '{digest(name)}' in value_json.zones else 'OFF'")
            return binary("zones", f"{name} occupancy", "occupancy", **answering) | test

        answering = available({"topic": self._topic("signal")})
        diagnostic = {"entity_category": "diagnostic"}
        return {
            "count": sensor("count", "People", state_class="measurement", **answering),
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
            "hold": {
                "platform": "number",
                "name": "Hold time",
                "command_topic": self._topic("hold"),
                "retain": True,
                "min": 0,
                "max": MAX_HOLD_S,
                "mode": "box",
                "unit_of_measurement": "s",
                "entity_category": "config",
                **shown("value_json.hold_s"),
                **available(),
            },
            "relearn": button("Re-learn the empty room", "command", to_json(RELEARN)),
            **{key: button(name, "press", key, offered(key)) for key, name in BUTTONS.items()},
        }


class GuideView:
    """The guided flow as two lines of text and some buttons. To confirm is to press again."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._revision: str | None = None
        self._guide: Guide | None = None
        self._offered: dict[str, Action] = {}
        self._asked: Action | None = None
        self._notice = "", 0.0  # and until when
        self._tasks: set[asyncio.Task] = set()

    def state(self, report: Report) -> dict[str, Any]:
        if (revision := report.get("guide_revision")) != self._revision and not self._tasks:
            self._revision, self._guide = revision, None
            if revision:
                self._start(self._fetch())
        guide = self._guide
        progress = report.get("adaptation") or (guide["progress"] if guide else None)
        steps = guide["actions"] if guide else []
        self._offered = {a["name"]: a for a in [*steps, *(progress["actions"] if progress else [])]}
        next_step = guide["advice"] if guide else ""
        if steps:
            self._offered["next"] = steps[0]
            next_step = f"{steps[0]['text']}. {steps[0]['detail']}".strip()
        for step in steps:
            if step["name"] == "teach" and step["request"].get("activity") == STILL:
                self._offered["still"] = step
        outcome = "idle"
        if progress and progress["phase"] != "idle":
            outcome = " ".join([progress["message"], *progress["warnings"]])
            if meter := progress["meter"]:
                outcome = meter["advice"]
        return {
            "adaptation": _short(self._notice[0] if self._is_noticed() else outcome),
            "next_step": _short(next_step) or None,
            "offered": sorted(self._offered.keys() & BUTTONS.keys()),
        }

    def press(self, name: bytes) -> None:
        action = self._offered.get(name.decode(errors="replace"))
        asked, self._asked = self._asked if self._is_noticed() else None, None
        if not action:
            raise UserError(f"the button {quoted(name)} is not on offer")
        if action["confirm"] and action != asked:
            self._asked = action
            self._say(f"Press again to confirm. {action['confirm']}")
        elif len(self._tasks) < len(BUTTONS):
            self._notice = "", 0.0
            self._start(self._perform(action))

    async def _fetch(self) -> None:
        try:
            self._guide = await self._hub.request({"op": "guide"})
        except UserError:
            await asyncio.sleep(REPEAT_S)
            self._revision = None

    async def _perform(self, action: Action) -> None:
        try:
            await self._hub.request(dict(action["request"]))
        except UserError as refusal:
            self._say(str(refusal))

    def _start(self, work: Coroutine) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _say(self, words: str) -> None:
        self._notice = words, time.monotonic() + NOTICE_S

    def _is_noticed(self) -> bool:
        return time.monotonic() < self._notice[1]


def _short(text: str) -> str:
    return text if len(text) <= MAX_STATE_CHARACTERS else text[: MAX_STATE_CHARACTERS - 1] + "…"
