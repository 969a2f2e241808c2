"""What the pages cost Chromium's main thread, at a phone's size. Made-up reports, simulated CSI."""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import show
from playwright.sync_api import Page

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from browsing import PHONE, Room, chromium, report_of
from daemons import until
from peers import Mosquitto, Subscriber, fetch, working

ROOMS, POLLS, WATCHED_S = 1000, 3, 5


def cost_ms(page: Page, work: Callable[[], object]) -> float:
    """CPU time for scripts, layout and painting."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent_s() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    before = spent_s()
    work()
    page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")
    return 1000 * (spent_s() - before)


def overview(page: Page, room: Room) -> None:
    rng, counts = random.Random(0), [0] * ROOMS

    def publish() -> None:
        for number in rng.sample(range(ROOMS), ROOMS // 10):
            counts[number] = rng.randrange(9)
        for number, count in enumerate(counts):
            report = json.dumps(report_of(count, capacity=7, time=time.time()))
            agents.client.publish(f"csi-agent/Room%20{number}/report", report)

    def load() -> None:
        page.goto(f"http://127.0.0.1:{room.port}/")
        page.wait_for_selector(f"#rooms li:nth-child({ROOMS})", state="attached")

    def poll() -> None:
        publish()
        with page.expect_request_finished():
            pass

    with (
        Mosquitto(room.folder) as broker,
        Subscriber(broker, "nothing") as agents,
        working(room.folder, broker, "--http", str(room.port)),
    ):
        until(lambda: f":{room.port}/" in (room.folder / "worker.log").read_text())
        publish()
        until(lambda: len(fetch(room.port, "/overview").content["rooms"]) == ROOMS)
        show(f"overview of {ROOMS:,} rooms: opening it", cost_ms(page, load), "ms")
        each = cost_ms(page, lambda: [poll() for _ in range(POLLS)]) / POLLS
        show("  a refresh, in which a tenth change", each, "ms")
        sort = "order.value = 'people'; order.onchange()"
        show("  sorting it anew", cost_ms(page, lambda: page.evaluate(sort)), "ms")


def live(page: Page, room: Room) -> None:
    with room.running(*room.sim("speed=1")):
        page.goto(f"http://127.0.0.1:{room.port}/")
        page.wait_for_selector("#state.good")
        spent = cost_ms(page, lambda: time.sleep(WATCHED_S))
        show("a room's page", spent / 10 / WATCHED_S, "% core")


if __name__ == "__main__":
    with chromium() as browser:
        for case in overview, live:
            with tempfile.TemporaryDirectory() as folder, browser.new_page(viewport=PHONE) as tab:
                case(tab, Room(Path(folder)))
