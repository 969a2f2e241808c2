"""The live page in a real Chromium, at a phone's size."""

from playwright.sync_api import expect, sync_playwright

from daemons import PATIENCE_S, running, until
from peers import fetch, settings
from support import free_port, program

TOKEN = "correct-horse-battery-staple"
MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def test_a_room_is_adapted_from_the_page(tmp_path):
    port, scene, faults, fetched = free_port(), tmp_path / "scene", [], []
    config = settings(tmp_path, http={"listen": str(port), "token": TOKEN})
    words = "--source", f"sim:seed=1,speed=15,scene={scene}", "--room", MARKUP
    expect.set_options(timeout=PATIENCE_S * 1000)

    def enter(words):
        scene.write_text(words)
        daemon.report(lambda report: report["sources"][0]["truth"]["scene"] == words)

    def teach(button, name):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#labels")).to_contain_text(name)
        expect(page.locator("#outcome")).to_contain_text("Taught")

    with sync_playwright() as playwright, running(tmp_path, *config, *words) as daemon:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: fetched.append(request.url))
        until(lambda: "live page" in daemon.log.read_text())
        page.goto(f"http://127.0.0.1:{port}/")
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Open").click()
            if token != TOKEN:
                expect(page.locator("#login")).to_contain_text("not right")
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("#simulated")).to_be_visible()
        expect(page.locator("#reason")).to_contain_text("rough")

        page.get_by_text("Options").click()
        page.get_by_label("Seconds to gather").fill("15")
        page.get_by_label("Seconds to get ready").fill("3")
        teach("Teach the empty room", "The empty room")
        enter("1")
        teach("Teach 1 person", "1 person")
        expect(page.locator("#count")).to_have_text("1")
        enter("0")
        expect(page.locator("#count")).to_have_text("0")
        allowed = {"Authorization": f"Bearer {TOKEN}"}
        assert fetch(port, "/report", **allowed).content["adapted"]

        enter("at 1,2")
        page.get_by_label("Zone", exact=True).check()
        page.get_by_label("Zone name").fill(MARKUP)
        teach("Teach this zone", MARKUP)
        expect(page.locator("#zones")).to_have_text(MARKUP)
        page.get_by_label("Position", exact=True).check()
        page.get_by_label("x, in metres").fill("1")
        page.get_by_label("y, in metres").fill("2")
        teach("Teach this position", "(1, 2)")
        expect(page.locator("#plan .spot")).to_have_count(1)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("waterfall.getContext('2d').getImageData(299, 0, 1, 1).data[3]")

        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove zone").click()
        expect(page.locator("#labels li")).to_have_count(3)

        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE_S) == 0
        expect(page.locator("#state")).to_have_text("Offline")
        expect(page.locator("#verdict")).to_have_text("No answer")
        browser.close()
    assert not faults
    assert all(url.startswith((f"http://127.0.0.1:{port}/", "data:")) for url in fetched)
