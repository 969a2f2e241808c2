"""A new user's way from an empty folder to two live rooms, on real recorded bytes."""

import re
from contextlib import ExitStack

from playwright.sync_api import expect

from browsing import MARKUP, assert_legible
from daemons import until
from homes import Home, sending, walked
from standins.own_board import OwnBoard, Powered
from support import agent, free_port

A, B, C = "127.0.0.2", "127.0.0.3", "127.0.0.4"


def change(page, action, verb, **fields):
    page.get_by_role("button", name=action).click()
    dialog = page.locator("#change")
    for kind, value in fields.items():
        control = dialog.locator(kind)
        control.fill(value) if kind == "input" else control.select_option(label=value)
    dialog.get_by_role("button", name=verb).click()


def expect_live(page, *names):
    expect(page.locator("#rooms button")).to_have_text(list(names))
    expect(page.locator("#rooms .count b")).to_contain_text([re.compile(r"\d")] * len(names))


def test_from_no_boards_to_two_rooms_and_through_a_rename_a_replacement_and_a_restore(
    page, tmp_path
):
    home, port = Home(tmp_path), free_port()
    with ExitStack() as boards:
        with home.running("--http", port):
            page.goto(f"http://127.0.0.1:{port}/")
            expect(page.locator("#setup-next")).to_contain_text("No board has been heard")
            boards.enter_context(sending(home.port, B))
            with sending(home.port, A, device=0xA1):
                expect(page.locator("#boards .rate")).to_contain_text(["packets/s"] * 2)
                change(page, f"Assign {A}", "Assign", input="Hall")
                change(page, f"Assign {B}", "Assign", select="A new room", input=MARKUP)
                expect_live(page, MARKUP, "Hall")
                assert_legible(page)

                page.get_by_role("link", name="Hall").click()
                expect(page.locator("#room")).to_have_text("Hall")
                page.get_by_role("button", name="Measure the placement").click()
                expect(page.locator("#meter")).to_contain_text(A)
                home.ask("cancel", room="Hall")
                home.teach("Hall")
                expect(page.locator("#labels")).to_contain_text("1 person")
                page.get_by_role("link", name="All rooms").click()

            page.get_by_text("Boards and rooms").click()
            change(page, "Rename Hall", "Rename", input=MARKUP)
            expect(page.locator("#change-problem")).to_contain_text("already")
            page.get_by_role("button", name="Cancel").click()
            change(page, "Rename Hall", "Rename", input="Lounge")
            boards.enter_context(sending(home.port, C, device=0xC3))
            expect(page.locator("#boards")).to_contain_text(C)
            change(page, f"Replace {A}", "Replace", select=f"{C}-c3")
            expect(page.locator("#boards li", has_text=C)).to_contain_text("Lounge")
            home.command("backup", tmp_path / "backup")
            change(page, "Remove Lounge", "Remove")
            expect_live(page, MARKUP)
            page.goto(f"http://127.0.0.1:{port}/?room=Lounge")
            expect_live(page, MARKUP)

        home.rooms = tmp_path / "restored"
        agent("restore", tmp_path / "backup", "--rooms", home.rooms)
        with home.running("--http", port):
            expect_live(page, MARKUP, "Lounge")
            assert home.report("Lounge")["adapted"]
            assert home.ask("history", by="summary", room="Lounge")["rooms"]


def test_our_own_boards_blink_say_why_they_are_silent_and_show_every_link(page, tmp_path):
    own = {f"127.0.19.{n}": OwnBoard(bytes([2, 0, 0, 0, 0, n])) for n in (1, 2, 3)}
    first, _, third = own.values()
    home, port = Home(tmp_path, "boards:127.0.0.1,at=127.0.19.1+127.0.19.2"), free_port()
    with Powered(own, walked()), home.running("--http", port):
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_role("button", name="Blink 000001").click()
        until(lambda: first.identify)
        change(page, "Find a board", "Find", input="printer")
        expect(page.locator("#change-problem")).to_contain_text("not an IPv4 address")
        page.get_by_role("button", name="Cancel").click()
        change(page, "Find a board", "Find", input="127.0.19.3")
        change(page, "Assign 000001", "Assign", input="Hall")
        expect(page.locator("#boards")).to_contain_text("its router's replies give no CSI")
        for name in "000002", "000003":
            change(page, f"Assign {name}", "Assign", select="Hall")
        expect_live(page, "Hall")
        assert_legible(page)

        page.get_by_role("link", name="Hall").click()
        page.get_by_role("button", name="Blink 000003").click()
        until(lambda: third.identify)
        page.get_by_role("button", name="Measure the placement").click()
        expect(page.locator("#meter li")).to_have_count(6)
        assert_legible(page)
