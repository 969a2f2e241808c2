"""`adapt` through a real daemon on a simulated room, on a terminal and without one."""

import os
import pty
import select
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

from csi_agent.client import Client
from csi_agent.errors import UserError
from support import AGENT, agent


class Daemon:
    def __init__(self, folder):
        self.scene, self.site, self.socket = folder / "scene", folder / "site", folder / "s"
        self.adapt = ["adapt", "--socket", self.socket, "--samples", "10"]

    def ask(self, op):
        with Client(self.socket) as client:
            return client.request(op)

    def until(self, holds):
        deadline = time.monotonic() + 60
        while True:
            with suppress(UserError):
                if holds(self.ask("status")):
                    return
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def enter(self, scene):
        self.scene.write_text(scene)
        self.until(lambda report: report["sources"][0]["truth"]["scene"] == scene)

    def labels(self):
        return [entry["name"] for entry in self.ask("labels")["labels"]]


@pytest.fixture
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("guide"))
    daemon.scene.write_text("0")
    source = f"sim:seed=1,speed=30,scene={daemon.scene}"
    words = ["run", "--source", source, "--site", daemon.site, "--socket", daemon.socket]
    with subprocess.Popen([*AGENT, *words]) as process:
        try:
            daemon.until(lambda report: report["packets"])
            yield daemon
        finally:
            process.kill()


@contextmanager
def terminal(words):
    """Gives the process, and a function that waits for a prompt and then answers it."""
    ours, theirs = pty.openpty()
    # Tests started in the background ignore Ctrl-C, and their children would inherit that.
    command = ["env", "--default-signal=INT", *AGENT, *words]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    unread = ""

    def answer(prompt, reply=None):
        nonlocal unread
        while prompt not in unread:
            assert select.select([ours], [], [], 60)[0], unread
            unread += os.read(ours, 4096).decode()
        unread = unread.partition(prompt)[2]
        if reply is not None:
            os.write(ours, f"{reply}\n".encode())

    try:
        yield process, answer
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_the_guide_teaches_counts_a_zone_and_a_position(daemon):
    daemon.enter("4")
    with terminal(daemon.adapt) as (process, answer):
        answer("How many people", "lots")
        answer("expected a whole number", "2")
        answer("Everyone leaves", "")
        answer("starting in")
        answer("There was movement")
        daemon.enter("0")
        answer("try again,", "")
        answer("Teach 1 person", "s")
        answer("Teach 2 people")
        daemon.enter("2")
        answer("Enter to start", "")
        answer("Name a zone", "desk")
        daemon.enter("at 1,1")
        answer("Enter to start", "")
        answer("Name a zone", "")
        answer("A position", "1, 1")
        answer("Enter to start", "")
        answer("A position")
        assert len(daemon.labels()) == 4
        answer("to finish", "")
        answer("csi-agent check")
        assert process.wait(60) == 0
    assert daemon.labels() == ["the empty room", "2 people", 'zone "desk"', "1 person at (1, 1)"]
    daemon.enter("0")
    daemon.until(lambda report: report["adapted"] and report["count"] == 0)


def test_an_interrupted_guide_leaves_the_previous_site_whole(daemon):
    agent(*daemon.adapt, "--count", 0)
    agent(*daemon.adapt, "--zone", "desk")
    before = daemon.ask("labels")["labels"]
    words = [*daemon.adapt, "--fresh", "--people", "1", "--samples", "40"]
    with terminal(words) as (process, answer):
        answer("Enter to start", "")
        answer("Teach 1 person", "")
        answer("of 40 samples")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    visits = [(entry["name"], entry["visits"]) for entry in daemon.ask("labels")["labels"]]
    assert visits == [(entry["name"], entry["visits"]) for entry in before]


def test_with_no_terminal_it_teaches_the_empty_room_and_says_how_to_go_on(daemon):
    done = agent(*daemon.adapt, stdin=subprocess.DEVNULL)
    assert daemon.labels() == ["the empty room"]
    assert "--people N" in done.stdout
    assert "\r" not in done.stdout
    done = agent(*daemon.adapt, "--count", 1, "--site", daemon.site / "other", check=False)
    assert "the daemon's site is" in done.stderr
    assert "the empty room" in agent(*daemon.adapt, "--list").stdout
    agent(*daemon.adapt, "--remove", "--count", 0)
    assert not daemon.ask("status")["adapted"]


def test_a_refused_lesson_can_be_kept_without_walking_again_and_undone(daemon):
    daemon.enter("2")
    assert "--force" in agent(*daemon.adapt, "--count", 0, check=False).stderr
    progress = daemon.ask("progress")
    assert "--" not in progress["message"]
    assert [action["name"] for action in progress["actions"]] == ["retry", "keep"]
    with Client(daemon.socket) as client:
        client.request(**progress["actions"][1]["request"])
    daemon.until(lambda report: report["adapted"])
    assert "Undid" in agent(*daemon.adapt, "--undo").stdout
    assert daemon.labels() == []


def test_the_walk_test_on_a_terminal_and_without_one(daemon):
    check = ["check", "--socket", daemon.socket, "--samples", "30", "--countdown", "20"]
    assert "nothing has been taught" in agent(*check, check=False).stderr
    for people in ("0", "1"):
        daemon.enter(people)
        agent(*daemon.adapt, "--count", people)
    assert "of 20 seconds" in agent(*check, "--count", 1, stdin=subprocess.DEVNULL).stdout
    with terminal(check) as (process, answer):
        answer("How many people", "")
        for people in ("0", "1"):
            daemon.enter(people)
            answer("Enter to start", "")
            answer("the site was right in")
        answer("In this whole check")
        answer("Add this visit", "y")
        assert process.wait(60) == 0
    assert [len(entry["visits"]) for entry in daemon.ask("labels")["labels"]] == [2, 2]
