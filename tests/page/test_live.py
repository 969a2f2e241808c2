"""The live count on the page, and the truth about faults."""

import re

from playwright.sync_api import expect

from browsing import assert_legible
from daemons import until

TOKEN = "correct-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)>"


def drawn(page, part):
    """How many seconds of the chart hold counts above 0 (`area`), or gaps, and where they end."""
    seconds = re.findall(r"M(\d+) (\d+)h1V(\d+)", page.get_attribute(f"#history-{part}", "d") or "")
    return [int(x) for x, y, bottom in seconds if y != bottom]


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Open").click()


def test_a_stopped_daemon_is_a_growing_gap_and_its_counts_outlast_a_restart(page, room, proxy):
    with room.running(*room.sim("speed=3")):
        room.enter("2")
        page.goto(proxy.url)
        until(lambda: len(drawn(page, "area")) >= 3)
    expect(page.locator("#state")).to_have_text("Offline")
    expect(page.locator("#count")).to_have_text("–")
    expect(page.locator("#reason")).to_contain_text(re.compile(r"since \d\d:\d\d \(\d+ s\). Check"))

    def gap_after_counts():
        return [x for x in drawn(page, "gaps") if x > max(drawn(page, "area"))]

    until(lambda: len(gap_after_counts()) >= 4)
    assert_legible(page)
    with room.running(*room.sim("speed=3")):
        expect(page.locator("#state")).to_have_text("Counting")
        until(lambda: max(drawn(page, "area")) > max(drawn(page, "gaps")))
        assert min(drawn(page, "area")) < max(drawn(page, "gaps")) - 3


def test_a_long_name_shows_whole_and_as_text(page, room, proxy):
    name = f"{MARKUP} Konferenzraum{'W' * 64}"[:64]
    with room.running(*room.sim("speed=1"), "--room", name):
        page.goto(proxy.url)
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#rough")).to_be_visible()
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
