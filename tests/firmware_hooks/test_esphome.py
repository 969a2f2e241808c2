"""The firmware: each chip's configuration, and its portable part against the real daemon."""

import os
import socket
from contextlib import contextmanager, suppress

import pytest
import yaml

from csi_agent.input.fleet import wire
from daemons import running, until
from homes import Home
from standins.firmware import HOST, Lab, build, esphome
from support import ROOT, agent

pytestmark = pytest.mark.xdist_group("esphome")  # One worker builds the firmware.

FOLDER = ROOT / "firmware_hooks/esphome"
[SERVICE] = yaml.safe_load((FOLDER / "board.yaml").read_text())["mdns"]["services"]
A, B, C, D = "020000aaaaaa", "020000bbbbbb", "020000cccccc", "020000dddddd"
ADDRESSES = {A: "10.19.0.11", B: "10.19.0.12", C: "10.19.0.13"}
EMPTY, WALKING = "pulse-bedroom/0-empty-2", "pulse-bedroom/1-walking-3"


@pytest.mark.parametrize("file", sorted(FOLDER.glob("esp32*.yaml")), ids=lambda file: file.stem)
def test_each_configuration_generates_with_csi_on_and_no_open_updates(tmp_path, file):
    esphome(tmp_path, "compile", "--only-generate", file.name)
    built = tmp_path / ".esphome/build" / file.stem
    assert "CONFIG_ESP_WIFI_CSI_ENABLED=y" in (built / "sdkconfig.csi").read_text()
    main = (built / "src/main.cpp").read_text()
    assert "CsiBoard()" in main and "ESPHomeOTAComponent" not in main
    assert SERVICE["service"] in main and SERVICE["port"] == wire.PORT


@pytest.mark.parametrize("password", ["open sesame", "0012345678"])
def test_a_password_guards_the_hotspot_and_updates(tmp_path, password):
    esphome(tmp_path, "-s", "password", password, "compile", "--only-generate", "esp32s3.yaml")
    main = (tmp_path / ".esphome/build/esp32s3/src/main.cpp").read_text()
    assert f'.set_password("{password}")' in main and f'set_auth_password("{password}")' in main


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def lab(firmware, network, tmp_path):
    with Lab(firmware, tmp_path) as lab:
        lab.play(EMPTY, A, B, C, D)
        yield lab


def links(*macs):
    return {f"{to[6:]}-from-{sender[6:]}" for to in macs for sender in macs if sender != to}


def working(wanted):
    """A test of a report: whether just these links have their full rate."""

    def are_working(report):
        receivers = report["receivers"].items()
        return wanted == {name for name, each in receivers if each["state"] == "ok"} and all(
            45 < report["receivers"][name]["rate_hz"] < 55 for name in wanted
        )

    return are_working


def board_in(report, mac):
    return next((b for b in report["sources"][0]["fleet"] if b["name"] == mac[6:]), {})


def overheard_report():
    """A board's next report, and the agent's port that it goes to."""
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap:
        tap.bind(("lan", 0x0800))
        tap.settimeout(10)
        while (packet := tap.recv(2000))[28:34] != b"CSIB\1\5":
            pass
    return packet[28:], int.from_bytes(packet[22:24], "big")


def test_three_boards_are_found_and_assigned_and_count_through_every_mishap(lab, tmp_path):
    def listed(key):
        return {board["name"]: board[key] for board in home.ask("boards")}

    for mac, address in ADDRESSES.items():
        lab.plug(mac, address)
        lab.announce(mac, address, SERVICE)
    home = Home(tmp_path / "home", "boards")
    with home.running():
        until(lambda: list(listed("state").values()) == ["unpaired"] * 3)
        home.command("boards", "blink", ADDRESSES[B])
        until(lambda: "Blink" in lab.log(B))
        assert "Blink" not in lab.log(A) and not lab.is_sending(B)
        home.ask("add_room", name="Hall")
        for mac in ADDRESSES:
            home.command("boards", "assign", mac[6:], "Hall")
        home.report("Hall", lambda report: all(r["rate_hz"] for r in report["receivers"].values()))
        home.command("adapt", "--count", 0, "--samples", 10)
        report = home.report("Hall", lambda report: report["adapted"] and report["count"] == 0)
        assert report["receivers"].keys() == links(A, B, C) and report["losses"] == {}

        recorded, port = overheard_report()
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.sendto(recorded, (HOST, port))
        home.report("Hall", lambda r: r["sources"][0]["skipped"].get("replayed or late") == 1)

        lab.unplug(C)
        lab.play(WALKING, A, B, C, D)
        home.report("Hall", working(links(A, B)))
        report = home.report("Hall", lambda r: r["occupied"] and board_in(r, C)["state"] == "away")
        [complaint] = report["attention"]
        assert "Board cccccc measures nothing: it does not answer" in complaint["text"]
        said = home.command("doctor", "--seconds", 1, check=False).stdout
        assert "aaaaaa at 10.19.0.11 is measuring" in said
        assert "cccccc at 10.19.0.13 measures nothing" in said

        lab.plug(D, "10.19.0.14")  # No mDNS reaches it.
        home.command("boards", "find", "10.19.0.14")
        home.command("boards", "replace", "cccccc", home.found("10.19.0.14")["name"])
        lab.unplug(A)
        lab.plug(A, "10.19.0.99")
        lab.announce(A, "10.19.0.99", SERVICE)
        report = home.report("Hall", working(links(A, B, D)))
        assert report["occupied"] and listed("address")["aaaaaa"] == "10.19.0.99"
        home.command("backup", tmp_path / "backup")

    home.rooms = tmp_path / "restored"
    agent("restore", tmp_path / "backup", "--rooms", home.rooms)
    (home.rooms / f"keys/{B}.key").write_text("00" * 32)
    with home.running():
        until(lambda: "does not take our key" in str(listed("why")["bbbbbb"]))
        assert "bbbbbb measures nothing" in home.command("boards").stdout
        home.command("boards", "remove", "bbbbbb")
        report = home.report("Hall", working(links(A, D)))
        assert report["receivers"].keys() == links(A, D) and report["adapted"]


def test_a_lone_board_at_a_given_address_measures_its_router(lab, tmp_path):
    lab.plug(A, ADDRESSES[A])
    with running(tmp_path, "--source", f"boards,at={ADDRESSES[A]}") as daemon:
        report = daemon.report(working({"aaaaaa-from-router"}))
    assert report["receivers"]["aaaaaa-from-router"]["sender"] == "02:00:00:00:ff:01"
    assert report["losses"] == {}  # The neighbour's frames never left the board.


@contextmanager
def asking(address):
    """A socket of its own, as a function that sends and gives the reply, if one comes."""
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.settimeout(0.5)

        def ask(datagram):
            link.sendto(datagram, (address, wire.PORT))
            with suppress(TimeoutError):
                return link.recv(2000)

        yield ask


def boot(lab, mac):
    lab.plug(mac, ADDRESSES[mac])
    with asking(ADDRESSES[mac]) as ask:
        until(lambda: ask(wire.PROBE))


def test_a_board_keeps_its_first_key_and_obeys_no_replay(lab):
    mac, key, other_key = bytes.fromhex(A), os.urandom(32), os.urandom(32)
    boot(lab, A)
    with asking(ADDRESSES[A]) as ask, asking(ADDRESSES[A]) as other:

        def session(key):
            challenge, _ = wire.HELLO.unpack(other(wire.PROBE))
            return wire.Session(mac, key, challenge)

        assert not other(session(bytes(32)).orders(0, [], False))  # There is no default key.
        assert not other(wire.PROBE[:-1])
        ask(wire.pair(mac, key))
        other(wire.pair(mac, other_key))
        assert not other(session(other_key).orders(0, [], False))

        first = session(key)
        beginning, blink = first.orders(0, [], False), first.orders(0, [], True)
        assert ask(beginning)[5] == wire.Type.REPORT
        assert not other(blink) and not other(blink)
        assert lab.log(A).count("Blink") == 1

        ask(session(key).orders(0, [], False))
        until(lambda: lab.log(A).count("began a session") == 2)
        assert not other(beginning)
        lab.unplug(A)
        boot(lab, A)
        assert not other(beginning)
        assert other(session(key).orders(0, [], False))
