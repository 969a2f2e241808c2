"""The live count on the page, and the truth about faults."""

import re
import threading
import time
from contextlib import contextmanager

from playwright.sync_api import expect

from browsing import MARKUP, TOKEN, assert_legible, sign_in
from csi_agent.input.simulator import Simulation
from daemons import running, until
from peers import as_json, fetch, settings

POST_S = 0.25


@contextmanager
def posting(room, name, token=TOKEN, clock_rate=1, instance="first"):
    """A remote receiver in an empty room."""
    simulation, stopped = Simulation(seed=1, radio="esp32", rate_hz=20), threading.Event()

    def post():
        last = time.monotonic()
        while not stopped.wait(POST_S):
            elapsed_s, last = time.monotonic() - last, time.monotonic()
            if batch := simulation.advance(min(elapsed_s * clock_rate, 9))[0]:
                body = as_json(batch, name) | {"instance": instance}
                fetch(room.port, "/csi", body, Authorization=f"Bearer {token}")

    thread = threading.Thread(target=post)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def drawn(page, part):
    """The seconds of the chart that hold counts above 0 (`area`), or `gaps`."""
    seconds = re.findall(r"M(\d+) (\d+)h1V(\d+)", page.get_attribute(f"#history-{part}", "d") or "")
    return [int(x) for x, y, bottom in seconds if y != bottom]


def test_a_stopped_daemon_is_a_growing_gap_and_its_counts_outlast_a_restart(page, room, proxy):
    with room.running(*room.sim("speed=1")):
        room.enter("2")
        page.goto(proxy.url)
        until(lambda: len(drawn(page, "area")) >= 3)
    expect(page.locator("#state")).to_have_text("Offline")
    expect(page.locator("#count")).to_have_text("\N{EN DASH}")
    expect(page.locator("#reason")).to_contain_text(re.compile(r"since \d\d:\d\d \(\d+ s\). Check"))

    def gap_after_counts():
        return [x for x in drawn(page, "gaps") if x > max(drawn(page, "area"))]

    until(lambda: len(gap_after_counts()) >= 6)
    assert_legible(page)
    with room.running(*room.sim("speed=1")):
        expect(page.locator("#state")).to_have_text("Counting")
        page.reload()  # Now only the daemon can know of the earlier counts.
        until(lambda: any(x > min(drawn(page, "area"), default=600) for x in drawn(page, "gaps")))
        assert len([x for x in drawn(page, "gaps") if x > min(drawn(page, "area"))]) >= 4


def test_the_controls_act_with_no_restart_and_follow_other_views(page, room, proxy):
    with room.running(*room.sim("speed=2"), "--hold", 60) as daemon:
        page.goto(proxy.url)
        expect(hold := page.get_by_label("Hold:")).to_have_value("60")
        page.get_by_label("High").check()
        hold.fill("90")
        hold.press("Enter")
        daemon.report(lambda report: report["settings"] == {"sensitivity": "high", "hold_s": 90})
        room.request("settings", sensitivity="low")
        expect(page.get_by_label("Low", exact=True)).to_be_checked()

        room.enter("2")
        page.get_by_role("button", name="Nobody is here").tap()
        daemon.report(lambda report: report["corrections"] == 1)
        assert_legible(page)


def test_a_long_name_shows_whole_and_as_text(page, room, proxy):
    name = f"{MARKUP} Konferenzraum{'W' * 64}"[:64]
    with room.running(*room.sim("speed=1"), "--room", name):
        page.goto(proxy.url)
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#caveat")).to_contain_text("rough")
        until(lambda: page.evaluate("waterfall.getContext('2d').getImageData(299,0,1,1).data[3]"))
        assert page.locator("img").count() == 0
        assert_legible(page)


def test_staying_signed_in_is_a_choice(page, room, proxy):
    room.token = TOKEN
    with room.running(*room.sim("speed=1"), "--room", "Lab"):
        page.goto(proxy.url)
        sign_in(page, "wrong")
        expect(page.locator("#login")).to_contain_text("not right")
        assert_legible(page)
        sign_in(page)
        expect(page.locator("h1")).to_have_text("Lab")

        second = page.context.new_page()
        second.goto(proxy.url)
        second.get_by_label("Stay signed in").check()
        sign_in(second)
        third = page.context.new_page()
        third.goto(proxy.url)
        expect(third.locator("h1")).to_have_text("Lab")

        third.get_by_role("button", name="Sign out").click()
        for tab in second, third:
            expect(tab.get_by_label("Token")).to_be_visible()
            expect(tab.locator("h1")).to_have_text("csi-agent")


def test_each_fault_of_a_remote_receiver_is_named_beside_the_count(page, room, proxy, tmp_path):
    def warns(words):
        expect(warning := page.locator("#warnings li", has_text=re.compile(words))).to_be_visible()
        return warning

    room.token = TOKEN
    sending = settings(tmp_path / "far", send={"url": proxy.url, "token": TOKEN[::-1]})
    with room.running():
        page.goto(proxy.url)
        sign_in(page)
        with posting(room, "door"), posting(room, "desk"):
            with posting(room, "hall"):
                expect(page.locator("#receivers .good")).to_have_count(3)
                expect(page.locator("#state")).to_have_text("Counting")
            expect(warns("hall has been silent")).to_be_in_viewport(ratio=1)
            expect(page.locator("#state")).to_have_text("Needs attention")
            assert_legible(page)

            with (
                posting(room, "door", instance="second"),
                posting(room, "attic", clock_rate=10),
                running(tmp_path / "far", *sending, "--source", "sim"),
            ):
                for cause in "door.*name", "attic.*clock", "token":
                    warns(cause)
                expect(page.locator("#count")).to_have_text("0")
        warns("desk has been silent.*Check that they have power")
        expect(page.locator("#verdict")).to_have_text("No answer")
        assert not re.search(r"--\w|doctor", page.inner_text("body"))


def test_an_edge_says_no_more_than_its_worker_does(page, room, proxy, broker, subscriber):
    def shows(text, **answer):
        def repeat():
            report = daemon.status() | {"state": "ok", "reason": None, "occupied": True} | answer
            subscriber.publish(
                "csi-agent/Lab/report", report | {"adapted": True, "count_text": text}
            )
            return page.text_content("#count") == text

        until(repeat)

    words = "--role", "edge", "--mqtt", broker.url, "--room", "Lab"
    with room.running(*room.sim("speed=2"), *words) as daemon:
        page.goto(proxy.url)
        expect(page.locator("#state")).to_have_text("No worker")
        expect(page.locator("#teach")).to_contain_text("The labels cannot be read")
        expect(page.locator("#teach button:visible")).to_have_count(0)
        assert not re.search(r"--\w|rough|taught", page.inner_text("body"))

        shows("about 4", count=4, count_range=[3, 6], moving=True, confidence=0.4)
        expect(page.locator("#confidence")).to_have_text("40% sure of exactly 4")
        expect(page.locator("#movement")).to_have_text("Moving")
        shows("2 or more", count=2, at_least=True, moving=False, confidence=0.9)
        expect(page.locator("#confidence")).to_have_text("90% sure")
        expect(page.locator("#movement")).to_have_text("Keeping still")
        shows("1", count=1, count_range=None, at_least=False, basis="held")
        expect(page.locator("#movement")).to_contain_text("Held")
        assert_legible(page)
