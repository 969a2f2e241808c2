"""Teaching from a phone whose connection comes and goes."""

import re

import pytest
from playwright.sync_api import expect

from browsing import MARKUP, assert_legible
from daemons import until

FOREVER_S = 3600


class Installer:
    def __init__(self, page, room, proxy):
        self.page, self.room, self.url = page, room, proxy.url
        self.outcome, self.labels = page.locator("#outcome"), page.locator("#labels li")
        self.next = page.locator("#next button")

    def arrive(self, *counts):
        """At a room in which these counts have been taught."""
        for count in counts:
            self.room.teach(str(count), count=count)
        self.page.goto(self.url)
        self.set_timing()

    def set_timing(self, delay_s=2):
        self.unfold("#timing")
        self.page.get_by_label("Seconds to gather").fill("20")
        self.page.get_by_label("Seconds to get ready").fill(str(delay_s))

    def unfold(self, details):
        if self.page.get_attribute(details, "open") is None:
            self.page.tap(f"{details} summary")

    def choose(self, kind, **fields):
        self.unfold("#custom")
        self.page.get_by_label(kind, exact=True).check()
        for name, text in fields.items():
            self.page.fill(f"#lesson [name={name}]", text)

    def button(self, text, within="#teach"):
        return self.page.locator(within).get_by_role("button", name=text)

    def tap(self, text, within="#teach"):
        self.button(text, within).tap()

    def agree(self, question):
        expect(self.page.get_by_role("dialog")).to_contain_text(question)
        self.reads_well()
        self.page.tap("#yes")

    def reads_well(self):
        assert not re.search(r"--\w|`", self.page.inner_text("body"))
        assert_legible(self.page)


@pytest.fixture
def installer(page, room, proxy):
    return Installer(page, room, proxy)


@pytest.fixture
def daemon(room):
    with room.running(*room.sim()) as running:
        yield running


def test_the_next_step_leads_from_the_empty_room_to_a_count(page, room, daemon, installer):
    installer.arrive()
    installer.tap("Teach the empty room", "#next")
    expect(installer.labels).to_have_text([re.compile("The empty room")])
    room.enter("1")
    installer.tap("Teach 1 person", "#next")
    expect(installer.labels).to_have_count(2)
    expect(page.locator("#count")).to_contain_text("1")
    installer.reads_well()

    installer.tap("Add a visit of 1 person", "#labels")
    expect(installer.labels.last).to_contain_text("2 visits")
    installer.tap("Undo")
    expect(installer.labels.last).to_contain_text("1 visit")

    room.enter("sit 1")
    installer.choose("Count", people="1")
    page.get_by_label("Still", exact=True).check()
    installer.tap("Teach 1 person", "#lesson")
    until(lambda: room.progress()["label"].get("activity") == "still")


def test_a_double_tap_starts_one_lesson(page, room, daemon, installer):
    page.clock.install()
    installer.arrive()
    installer.set_timing(FOREVER_S)
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 2)  # No time passes between the taps.
    installer.next.dblclick()
    installer.button("Cancel").tap(force=True)  # even if Cancel comes to lie under the finger
    remaining = page.locator("#progress-number")
    for _ in range(3):
        expect(remaining).not_to_have_text(remaining.inner_text())
    assert (room.progress()["id"], room.progress()["phase"]) == (1, "countdown")

    expect(page.locator("#progress-title")).to_have_text("Teaching the empty room")
    expect(page.locator("#now")).to_contain_text(re.compile("Live count.*need not match", re.S))
    installer.reads_well()
    page.clock.resume()
    installer.tap("Cancel")
    expect(installer.outcome).to_contain_text("Cancelled")


def test_starting_afresh_is_asked_for_once_and_can_be_undone(page, room, daemon, installer):
    installer.arrive(0, 1)
    installer.set_timing(FOREVER_S)
    installer.tap("Start afresh")
    installer.agree("Erase all")
    installer.tap("Cancel")
    installer.set_timing()
    room.enter("at 1,2")
    installer.choose("Zone", name="Sofa")
    installer.tap("Teach", "#lesson")
    expect(installer.labels).to_have_count(3)

    room.enter("0")
    installer.tap("Start afresh")
    page.get_by_role("button", name="No, go back").tap()
    assert room.progress()["label"]["zone"] == "Sofa"
    installer.tap("Start afresh")
    installer.agree("Erase all")
    expect(installer.labels).to_have_count(1)
    installer.tap("Undo")
    expect(installer.labels).to_have_count(3)


def test_the_outcome_is_there_whenever_the_page_comes_back(page, room, proxy, installer):
    def shows(outcome, step):
        expect(installer.outcome).to_contain_text(outcome)
        expect(installer.button(step).first).to_be_visible()
        expect(installer.labels).to_have_count(1)

    with room.running(*room.sim()) as daemon:
        installer.arrive()
        installer.set_timing(30)
        installer.next.tap()
        until(lambda: room.progress()["id"])
        with proxy.cut():
            expect(page.locator("#state")).to_have_text("Offline")
            expect(page.locator("#teach button:visible")).to_have_count(0)
            daemon.report(lambda report: report["adapted"] and "adaptation" not in report)
        shows("Taught the empty room", "Teach 1 person")
        page.reload()
        shows("Taught the empty room", "Teach 1 person")

        installer.set_timing(FOREVER_S)
        installer.next.tap()
        expect(page.locator("#progress-title")).to_have_text("Teaching 1 person")
        page.reload()
        expect(page.locator("#progress-title")).to_have_text("Teaching 1 person")
    expect(page.locator("#teach")).to_contain_text("What became of the lesson")
    with room.running(*room.sim()):
        shows("Teaching 1 person was cut short", "Try again")
        installer.reads_well()


@pytest.mark.parametrize("too_late", [False, True])
def test_a_cancel_that_was_lost_is_explained_and_carried_out(
    page, room, daemon, installer, too_late
):
    installer.arrive(0)
    room.enter("1")
    installer.set_timing(90 if too_late else FOREVER_S)
    installer.next.tap()
    expect(installer.button("Cancel")).to_be_visible()
    ops = []

    def lose_from_the_cancel_on(route):  # Losing an earlier request would hide the button.
        ops.append(route.request.post_data_json["op"])
        (route.abort if "cancel" in ops else route.continue_)()

    page.route("**/request", lose_from_the_cancel_on)
    installer.tap("Cancel")
    expect(page.locator("#cancel-note")).to_contain_text("Cancel has not reached the agent")
    if too_late:
        until(lambda: page.title() and room.progress()["phase"] == "done")
    page.unroute("**/request")
    expect(installer.outcome).to_contain_text("Undid teaching 1" if too_late else "Cancelled")
    expect(installer.labels).to_have_count(1)
    expect(page.locator("#cancel-note")).to_be_visible(visible=too_late)


def test_an_error_is_in_the_page_s_words_and_goes_with_its_cause(page, room, daemon, installer):
    installer.arrive()
    problem = page.locator("#teach-problem")
    for mend in (installer.set_timing, lambda: room.teach("0", count=0)):
        installer.set_timing(9999)
        installer.next.tap()
        expect(problem).to_have_text("Seconds to get ready is 9999; expected 0 to 3600")
        mend()
        expect(problem).to_be_hidden()


def test_a_changed_link_offers_one_fresh_start(page, room, installer):
    with room.running(*room.sim()):
        installer.arrive(0, 1)
    with room.running(*room.sim("speed=15,radio=esp32")):
        expect(page.locator("#state")).to_have_text("Link changed")
        expect(installer.next).to_have_text("Start afresh with the empty room")
        expect(installer.button(re.compile("Teach|Redo|Add"), "body")).to_have_count(0)
        installer.reads_well()
        room.enter("0")
        installer.next.tap()
        installer.agree("Erase all")
        expect(page.locator("#state")).to_have_text("Counting")
        expect(installer.labels).to_have_text([re.compile("The empty room")])


def test_removing_the_empty_room_warns(daemon, installer):
    installer.arrive(0, 1)
    installer.tap("Remove the empty room", "#labels")
    installer.agree("Without")
    expect(installer.labels).to_have_count(1)
    expect(installer.outcome).to_have_class("note warn")


def test_labels_are_read_as_people_type_them(page, room, daemon, installer):
    installer.arrive(0)
    room.enter("at 1.5,2")
    installer.choose("Position", x1="1,5,0", y1="2")
    expect(page.locator("#lesson")).to_contain_text('"1,5,0" is not a distance')
    installer.choose("Position", x1="1,5")
    installer.tap("Teach", "#lesson")
    expect(installer.labels.last).to_contain_text("(1.5, 2)")
    expect(page.locator("#plan .spot")).to_have_count(1)
    expect(page.locator("#lesson .primary")).to_contain_text("Redo")

    installer.choose("Zone", name=f"Sofa {MARKUP}")
    page.keyboard.press("Enter")
    expect(installer.labels).to_have_count(3)
    installer.choose("Zone", name=f"sofa {MARKUP}")
    installer.tap("Redo", "#lesson")
    lessons = room.progress()["id"]
    installer.agree("Sofa")
    until(lambda: (progress := room.progress())["id"] > lessons and progress["phase"] == "done")
    expect(page.locator("#zones li")).to_have_text([f"Sofa {MARKUP}"])
    expect(installer.labels).to_have_count(3)
    assert page.locator("img").count() == 0
    installer.reads_well()


def test_a_refused_lesson_offers_what_can_be_done(room, daemon, installer):
    installer.arrive(0, 1)
    room.enter("0")
    installer.tap("Redo 1 person", "#labels")
    installer.agree("1 person")
    expect(installer.outcome).to_have_class("note bad")
    installer.reads_well()
    installer.tap("Keep", "#follow-ups")
    installer.agree("may spoil")
    expect(installer.outcome).to_contain_text("Taught")


def test_the_placement_meter_and_the_walk_test(page, room, daemon, installer):
    installer.arrive(0, 1)
    installer.tap("placement")
    expect(page.locator("#meter")).to_contain_text(re.compile(r"\d+ dB above the noise"))
    expect(installer.outcome).to_contain_text(re.compile("placement", re.I))
    expect(page.locator("#meter .pill")).to_have_text("Good")
    installer.reads_well()

    room.enter("0")
    installer.tap("Check")
    expect(installer.outcome).to_contain_text("right")
    expect(installer.next).to_have_text("Check 1 person")
    installer.tap("Add", "#follow-ups")
    expect(installer.labels.first).to_contain_text("2 visits")
