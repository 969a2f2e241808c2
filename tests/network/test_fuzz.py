"""Whatever comes over HTTP or MQTT is taken or refused in words. `make fuzz` runs far more."""

import json
import os
import random
import socket
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import msgpack
import numpy as np
import pytest

from csi_agent import config
from csi_agent.cli.status import describe
from csi_agent.common.schema import check
from csi_agent.errors import UserError
from csi_agent.estimating import methods
from csi_agent.formats.packing import pack
from csi_agent.sensing.features.moments import MomentsFrontEnd
from csi_agent.sensing.features.packet import PacketFrontEnd
from csi_agent.sensing.pipeline import Pipeline
from csi_agent.serving.attention import attention
from csi_agent.serving.daemon.logs import Changes
from csi_agent.serving.history.live import History
from csi_agent.serving.network.http import metrics, posts, streams
from csi_agent.serving.network.messages import from_json, from_msgpack, to_json
from csi_agent.serving.network.mqtt import answers, commands, features
from csi_agent.serving.network.mqtt.edge import Edge
from csi_agent.serving.network.mqtt.overview import Overview
from csi_agent.serving.network.mqtt.tenant import Tenant
from csi_agent.serving.network.mqtt.twins import Twins
from csi_agent.serving.room import Room
from daemons import running, until
from peers import as_json, fetch, observed
from signals import Levels, steady
from support import free_port

INPUTS = int(os.environ.get("FUZZ_INPUTS", 2000))
ODD = [None, True, 0, 1, -1, 9, 2**31, 2**63, 0.5, 1e308, float("nan"), "", "é" * 99, [], {}, [[1]]]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bruised(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 4])):
        at, size = rng.randrange(len(content) + 1), rng.randrange(1, 4)
        content[at : at + size] = rng.randbytes(rng.choice([size, size, size, 0, 5]))
    return bytes(content)


def twisted(rng, value):
    """The value with one part, at any depth, changed or gone."""
    if isinstance(value, bytes) and rng.random() < 0.9:
        with suppress(ValueError, TypeError):
            return msgpack.packb(twisted(rng, msgpack.unpackb(value)))
        return bruised(rng, value)
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(ODD)
    copy, key = value.copy(), rng.choice(list(value) if type(value) is dict else range(len(value)))
    copy[key] = twisted(rng, copy[key])
    if rng.random() < 0.1:
        del copy[key]
    return copy


def fuzz(seeds, encode, take):
    rng, taken = random.Random(0), 0
    for _ in range(INPUTS):
        seed = rng.choice(seeds)
        content = encode(twisted(rng, seed)) if rng.random() < 0.7 else bruised(rng, encode(seed))
        with suppress(UserError):
            take(content)
            taken += 1
    assert 0 < taken < INPUTS


def as_text(value):
    return json.dumps(value).encode()


@pytest.mark.parametrize(("encode", "read"), [(as_text, from_json), (msgpack.packb, from_msgpack)])
def test_posts(encode, read):
    batch = steady(0, 0.15, tones=3, antennas=(0,), streams=1)
    plain = as_json(batch, "a") | {"radio": "x", "channel": 1, "width_mhz": 20, "spacing_hz": 1e5}
    plain["packets"][0] |= {"rssi": -3, "sender": "00:11:22:33:44:55"}
    seeds = [plain] + [{"receiver": "a", "chunk": pack([batch])}] * (read is from_msgpack)

    def put(name, chunk, _):
        to_json(streams.waterfall(chunk, 2))
        pipeline = Pipeline(Room(Levels()))
        pipeline.add(name, chunk, 0)
        return [to_json(report) for report in pipeline.reports(3)]

    hub = Mock(room=Room(Levels()))
    home = Mock(hub_of=lambda _: hub, sink=SimpleNamespace(put=put))

    def take(content):
        about = check(post := read(content), posts.About, "the post")
        posts.Posts(home, None).take(about, post, "here")

    fuzz(seeds, encode, take)


def test_features():
    method = methods.load()
    seconds = observed(method, 1, 6, rate_hz=10, antennas=2, streams=1)
    messages = [features.Message(t, 1.0, False, 0, seen) for t, seen in enumerate(seconds)]
    seeds = [msgpack.unpackb(features.pack(m, method, m.t == 3)) for m in messages]
    reader, tenant = features.Reader(method, 1), Tenant(Room(method), lambda *_: None)
    fuzz(seeds, msgpack.packb, lambda content: tenant.take(reader.unpack(content)))


@pytest.mark.parametrize("front_end", [None, PacketFrontEnd, MomentsFrontEnd])
@pytest.mark.parametrize("room", [{"radio": "esp32", "rate_hz": 3}, {"radio": "ath9k"}])
def test_each_front_end_s_features_arrive_exactly_and_only_in_their_shape(front_end, room):
    method = methods.load()
    method.front_end = front_end or method.front_end
    reader = features.Reader(method, 1)

    def sent(seen):
        message = features.Message(1, 1.0, False, 0, {"1": seen})
        return reader.unpack(features.pack(message, method, True)).observations["1"]

    seen = [s["1"] for s in observed(method, 1, 6, **room) if s and s["1"].features][-1]
    np.testing.assert_equal(sent(seen).features, seen.features)
    np.testing.assert_equal(sent(seen).sample.csi, seen.sample.csi)
    assert sent(seen).link == seen.link
    seen.features = {key: array[..., 1:] for key, array in seen.features.items()}
    with pytest.raises(UserError, match="do not fit"):
        sent(seen)


def test_commands(tmp_path):
    room = Room(Levels(), tmp_path)
    adapt = {
        "op": "adapt",
        "ref": "r",
        "count": 1,
        "zone": "z",
        "positions": [[1, 2]],
        "draft": "d",
    }

    def take(content):
        reply = json.loads(commands.answer(room, content))
        room.handle({"op": "cancel"})
        answers.reply(reply, "labels" if "labels" in reply.get("reply", ()) else "adapt")

    fuzz([adapt, {"op": "labels"}, {"op": "cancel", "id": 1}], as_text, take)


@pytest.mark.parametrize("form", ["%s", '{"op": %s}', '{"op": "adapt", "count": %s}'])
def test_a_command_nested_too_deeply_to_quote_is_refused(tmp_path, form):
    command = form % ("[" * 1010 + "]" * 1010)
    assert "error" in json.loads(commands.answer(Room(Levels(), tmp_path), command.encode()))


def test_what_an_edge_hears(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1.0)  # No report grows too old to be used.
    method, handlers = Levels(), []
    edge, room = Edge(config.Config(), method, False), Room(method, tmp_path, live=True)
    edge.join(
        SimpleNamespace(
            subscribe=lambda _, handler, *__: handlers.append(handler),
            on_connect=[],
            hold=lambda _: None,
            deliver=lambda *_: None,
            connected=True,
        ),
        lambda: features.PLAIN_ROOM,
    )
    seen = observed(method, 1, 1)[0]
    room.handle({"op": "adapt", "count": 1})
    steering = json.loads(answers.steering({"1": seen["1"].link}, True))
    located = {"state": "ok", "count": 1, "occupied": True, "zone": "z", "positions": [[1, 2]]}
    seeds = [room.step(1, seen) | located, steering, {"ref": "r", "reply": {}}]

    def take(content):
        heard = 0
        for handler in handlers:
            with suppress(UserError):
                handler("topic", content)
                heard += 1
        report = edge.step(1, {}) | {"dropped": {}}
        for output in (to_json, msgpack.packb, describe, Changes().note):
            output(report)
        list(metrics.Reports([report | {"attention": attention(report)}]).collect())
        if heard < 3:
            raise UserError

    fuzz(seeds, as_text, take)


def test_what_an_overview_hears(tmp_path):
    history = History(config.History(days=0), tmp_path / "none", Counter())
    building, room = Overview(history, 1), Room(Levels(), live=True)
    report = room.step(1, observed(Levels(), 1, 1)[0])
    report |= {"sources": [{"problem": "p"}], "dropped": {"a": 1}, "capacity": 1, "page": "p"}
    full = {"state": "ok", "count": 2, "attention": [{"kind": "twin", "text": "t"}]}

    def take(content):
        building.hear_report("lab", content)
        to_json(building.reports())
        list(metrics.Reports(building.reports()).collect())

    fuzz([report | {"state": "no_signal"}, report | full], as_text, take)


def test_claims():
    claims = []
    twins = Twins(claims.append, lambda: None)
    twins.claim()

    def take(content):
        twins.hear_claim("", content)
        to_json([twins.problem, twins.must_yield, twins.hear_status("", b"offline")])

    fuzz([json.loads(claims[0])], as_text, take)


def test_raw_http(tmp_path):
    rng, port = random.Random(0), free_port()
    head = "Host: localhost\r\nConnection: close\r\nContent-Type: application/json\r\n"
    seeds = [
        f"GET /report?a=%20 HTTP/1.1\r\n{head}Origin: http://localhost\r\n\r\n",
        f"GET /history.csv?by=day&from=2027-01-01&timezone=Asia/Tokyo HTTP/1.1\r\n{head}\r\n",
        f'POST /request HTTP/1.1\r\n{head}Content-Length: 15\r\n\r\n{{"op":"labels"}}',
        f"POST /csi HTTP/1.1\r\n{head}Transfer-Encoding: chunked\r\n\r\n2\r\n{{}}\r\n0\r\n\r\n",
    ]
    with running(tmp_path, "--http", port, "--source", "sim") as daemon:
        until(lambda: "live page" in daemon.log.read_text())
        for _ in range(INPUTS // 8):
            with socket.create_connection(("127.0.0.1", port), 60) as client:
                client.sendall(bruised(rng, rng.choice(seeds).encode()))
                client.shutdown(socket.SHUT_WR)
                with suppress(ConnectionError):
                    assert b" 500 " not in client.recv(20)
        daemon.report(lambda report: report["state"] == "ok")
        assert fetch(port, "/health").status == 200
