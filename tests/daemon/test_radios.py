"""Real recordings through a radio's real kind of transport, taught and read over the socket."""

import struct
from itertools import cycle, pairwise
from statistics import mode

import pytest

from csi_agent.client import Client
from csi_agent.formats import encode
from csi_agent.input.simulator import Simulation
from daemons import running, until
from standins import connector
from standins import csi_dev as driver
from support import data

PIECE_S = 10
TAUGHT_PIECES = 5


class Air:
    """Plays stretches of recordings one after another, on one clock, as fast as they are taken."""

    def __init__(self, client, play, clock_us, restamp):
        self._client, self._play, self._clock_us, self._restamp = client, play, clock_us, restamp
        self._t = self._sent = 0

    def pieces(self, records):
        pieces, t = {}, 0
        for before, record in pairwise(records):
            step_us = (self._clock_us(record) - self._clock_us(before)) % 2**32
            t += step_us / 1e6 if step_us < 30e6 else 0
            pieces.setdefault(t // PIECE_S, []).append((t % PIECE_S, record))
        return list(pieces.values())[:-1]  # The last is cut short.

    def play(self, piece):
        start_t = self._client.status()["t"]
        self._play(
            [
                self._restamp(record, self._sent + n, round((self._t + t) * 1e6))
                for n, (t, record) in enumerate(piece)
            ]
        )
        self._sent, self._t = self._sent + len(piece), self._t + PIECE_S
        return until(lambda: (now := self._client.status())["t"] >= start_t + PIECE_S / 2 and now)

    def teach(self, records, **label):
        """From the first 50 s; `answer` uses what comes after it."""
        pieces = cycle(self.pieces(records)[:TAUGHT_PIECES])
        self.play(next(pieces))
        progress = self._client.request("adapt", samples=40, **label)
        while progress["phase"] in ("gathering", "fitting"):
            progress = self.play(next(pieces))["adaptation"]
        assert progress["phase"] == "done", progress

    def answer(self, records, key):
        """The usual answer, once the change of scene has sunk in."""
        reports = [self.play(piece) for piece in self.pieces(records)[TAUGHT_PIECES:][:6]]
        assert all(report["adapted"] and not report["simulated"] for report in reports)
        return mode(report[key] for report in reports[1:])


def test_intel5300_over_netlink_counts_people(network, tmp_path):
    logs = {count: data(f"crowd-intel/room-a/{count}.dat").read_bytes() for count in (0, 1, 4)}
    recordings = {count: connector.records(log) for count, log in logs.items()}
    with (
        running(tmp_path, "--source", "intel5300") as daemon,
        Client(daemon.socket) as client,
        connector.Connector() as link,
    ):
        until(connector.waiting_bytes)
        air = Air(
            client, link.play, lambda r: int.from_bytes(r[1:5], "little"), connector.renumbered
        )
        for count, records in recordings.items():
            air.teach(records, count=count)
        assert [air.answer(recordings[count], "count") for count in (0, 4, 1)] == [0, 4, 1]
        assert client.status()["sources"][0]["losses"] == {}


def real_zones():
    zones = ("kitchen", "toilet")
    return "zone", {zone: data(f"home-atheros/take-1/{zone}.dat").read_bytes() for zone in zones}


def simulated_counts():
    """No real Atheros recording is labelled with counts."""
    room, logs = Simulation(radio="ath9k"), {}
    for count in (0, 1, 4):
        room.walk(count)
        logs[count] = encode.atheros(room.advance(110)[0], "big")
    return "count", logs


@pytest.mark.parametrize("scenes", [real_zones, simulated_counts])
def test_ath9k_through_its_device_answers_as_taught(csi_dev, tmp_path, scenes):
    key, logs = scenes()
    recordings = {truth: driver.records(log, "big") for truth, log in logs.items()}
    with (
        driver.Device(csi_dev) as device,
        running(tmp_path, "--source", f"ath9k:{csi_dev}") as daemon,
        Client(daemon.socket) as client,
    ):
        until(lambda: device.state()["recording"])
        air = Air(
            client,
            device.play,
            lambda record: int.from_bytes(record[:8], "big"),
            lambda record, _, us: struct.pack(">Q", us) + record[8:],
        )
        for truth, records in recordings.items():
            air.teach(records, **{key: truth})
        assert [air.answer(records, key) for records in recordings.values()] == [*logs]
