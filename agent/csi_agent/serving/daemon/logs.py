"""A sparse log: it usually lands on an SD card."""

import logging
import time
from collections import Counter

from csi_agent.report import ACTIVE, Report
from csi_agent.serving.daemon import systemd

log = logging.getLogger(__name__)

LINES_PER_HOUR = 10  # from any one place in the code


class RateLimit(logging.Filter):
    """Keeps a radio or a client that fails again and again from filling the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._hour = 0
        self._lines: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if (hour := int(time.monotonic() // 3600)) != self._hour:
            self._hour = hour
            self._lines.clear()
        place = record.pathname, record.lineno
        self._lines[place] += 1
        if self._lines[place] == LINES_PER_HOUR:
            record.msg = f"{record.msg} (no more like this for up to an hour)"
        return self._lines[place] <= LINES_PER_HOUR


class Changes:
    """Logs what an operator needs from the reports. Never who is there: that is private."""

    def __init__(self, names_room: bool = False) -> None:
        self._names_room = names_room
        self._seen: dict[str, object] = {"state": "no_signal"}

    def note(self, report: Report) -> None:
        room = f"{report['room']}: " if self._names_room else ""
        if report["state"] != "warming_up" and self._is_new("state", report["state"]):
            log.info("%s%s: %s", room, report["state"], report["reason"] or "there are answers")
        problem = report.get("site_problem")
        if self._is_new("site", problem) and problem:
            log.warning("%s%s", room, problem)
        progress = report.get("adaptation")
        if progress and progress["phase"] not in ACTIVE and self._is_new("task", progress["id"]):
            log.info("%sadaptation %s: %s", room, progress["phase"], progress["message"])

    def _is_new(self, topic: str, value: object) -> bool:
        before, self._seen[topic] = self._seen.get(topic), value
        return value != before


def set_up() -> None:
    handler = systemd.journal_handler()
    if not handler:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%F %T"))
    handler.addFilter(RateLimit())
    logging.basicConfig(handlers=[handler], format="%(message)s")
    logging.getLogger("csi_agent").setLevel(logging.INFO)
