import json
import socket
import ssl
from contextlib import ExitStack
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from daemons import running, until
from peers import fetch, settings
from support import agent, free_port

TOKEN = "correct-horse-battery-staple"
ROOM = 'a "room"\\ <b>'
ADAPT = {"op": "adapt", "count": 5}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port = free_port()
    words = "--http", f"127.0.0.1:{port}", "--source", "sim:people=1,speed=10", "--room", ROOM
    with running(tmp_path_factory.mktemp("http"), *words) as daemon:
        daemon.report(lambda report: report["count"])
        yield port
        assert fetch(port, "/request", {"op": "progress"}).content["phase"] == "idle"


def scraped(port):
    families = text_string_to_metric_families(fetch(port, "/metrics").content)
    return {sample.name: sample for family in families for sample in family.samples}


def test_the_report_health_history_and_metrics(port):
    assert fetch(port, "/report").content["room"] == ROOM
    assert fetch(port, "/health").status == 200
    until(lambda: (fetch(port, "/history").content["counts"][-1] or 0) > 0)  # None as it begins
    metrics = scraped(port)
    assert metrics["csi_people"].labels == {"room": ROOM}
    assert metrics["csi_occupied"].value == metrics["csi_simulated"].value == 1
    assert metrics["csi_packets_total"].value > 0


def test_without_an_answer_there_is_no_count(tmp_path):
    with running(tmp_path, "--http", port := free_port()) as daemon:
        daemon.report(lambda _: "live page" in daemon.log.read_text())
        health = fetch(port, "/health")
        assert (health.status, health.content["state"]) == (503, "no_signal")
        metrics = scraped(port)
        assert not {"csi_people", "csi_occupied", "csi_confidence"} & metrics.keys()
        assert metrics["csi_state"].labels["state"] == "no_signal"


def test_the_stream_has_every_report_and_the_waterfall(port):
    seconds, columns = [], []
    with urlopen(f"http://127.0.0.1:{port}/stream?waterfall=1", timeout=60) as stream:
        while len(seconds) < 5 or not columns:
            if (line := stream.readline()).startswith(b"data: "):
                data = json.loads(line[6:])
                seconds.append(data["t"]) if isinstance(data, dict) else columns.extend(data)
    assert seconds == list(range(seconds[0], seconds[-1] + 1))
    assert {len(column) for column in columns} == {30}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example:80", "Origin": "http://127.0.0.1.example:80"},
        {"Host": "localhost@rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_adapt(port, headers):
    for path, body in (
        ("/report", None),
        ("/stream", None),
        ("/metrics", None),
        ("/request", ADAPT),
    ):
        response = fetch(port, path, body, **headers)
        assert (response.status, *response.content) == (403, "error")
        assert not response.getheader("Access-Control-Allow-Origin")


def test_the_page_cannot_be_framed_and_loads_nothing_from_elsewhere(port):
    page = fetch(port, "/", Host=f"localhost:{port}", Sec_Fetch_Site="cross-site")
    assert (page.status, page.getheader("X-Frame-Options")) == (200, "DENY")
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/request", ADAPT, {"Content_Type": "text/plain"}, 415),
        ("/request", ADAPT, {"Content_Encoding": "gzip"}, 415),
        ("/request", "{", {}, 400),
        ("/request", "[" * 9999, {}, 400),
        ("/csi", "[" * 1010 + "]" * 1010, {}, 400),
        ("/request", '{"op": "adapt", "count": NaN}', {}, 400),
        ("/request", " " * 20_000, {}, 413),
        ("/request", iter([b" " * 20_000]), {}, 413),
        ("/csi", "{}", {"Content_Length": str(10**12)}, 413),
        ("/request", None, {}, 405),
        ("/page/../__init__.py", None, {}, 404),
        ("/page/__init__.py", None, {}, 404),
    ],
    ids=lambda value: f"{value if isinstance(value, str | int) else ''!s:.20}",
)
def test_a_bad_request_is_refused_in_words(port, path, body, headers, status):
    response = fetch(port, path, body, **headers)
    assert (response.status, *response.content) == (status, "error")


def test_clients_that_say_nothing_lock_nobody_out(port):
    with ExitStack() as idle:
        for _ in range(300):
            idle.enter_context(socket.create_connection(("127.0.0.1", port)))
        until(lambda: fetch(port, "/report").content["dropped"].get("crowded_out_clients"))


def test_a_client_that_stops_reading_is_cut_off(tmp_path):
    port = free_port()
    words = "--http", port, "--source", "sim:speed=1000,rate=5,receivers=12"
    with running(tmp_path, *words) as daemon, socket.socket() as client:
        daemon.report(lambda report: report["t"])
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        client.connect(("127.0.0.1", port))
        client.sendall(b"GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        cut = daemon.report(lambda report: report["dropped"].get("slow_clients"))
        daemon.report(lambda report: report["t"] > cut["t"])


def test_a_token_guards_all_but_the_page_s_files(tmp_path, certificate):
    port, tls = free_port(), ssl.create_default_context(cafile=certificate.cert)
    http = {"listen": str(port), "token": TOKEN}
    http |= {"cert_file": certificate.cert, "key_file": certificate.key}
    with running(tmp_path, *settings(tmp_path, http=http)) as daemon:
        until(lambda: "https://" in daemon.log.read_text())
        assert fetch(port, "/", tls=tls).status == 200
        for path in ("/report", "/stream", "/history", "/health", "/metrics", "/request", "/csi"):
            for given in ("", "Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}"):
                assert fetch(port, path, tls=tls, Authorization=given).status == 401
        allowed = {"tls": tls, "Authorization": f"Bearer {TOKEN}", "Host": "pi.local"}
        assert fetch(port, "/report", **allowed).status == 200
        assert fetch(port, "/request", ADAPT, Origin="https://a.example", **allowed).status == 403


@pytest.mark.parametrize(
    ("listen", "complaint"),
    [("0.0.0.0:8080", "set `token`"), ("[::]:8080", "set `token`"), (":8080", "HOST:PORT")],
)
def test_only_loopback_goes_without_a_token(network, tmp_path, listen, complaint):
    places = "--socket", tmp_path / "socket", "--site", tmp_path / "site"
    assert complaint in agent("run", "--http", listen, *places, check=False, timeout=60).stderr


def test_the_plain_daemon_does_without_the_extra(tmp_path):
    for package in ("aiohttp", "paho", "prometheus_client"):
        (tmp_path / f"{package}.py").write_text(f"raise ModuleNotFoundError(name={package!r})")
    with running(tmp_path, "--source", "sim:speed=10", cwd=tmp_path) as daemon:
        daemon.report(lambda report: report["state"] == "ok")
    places = "--socket", "socket", "--site", "site", "--source", "sim"
    for flag in ("--http", "--mqtt"):
        done = agent("run", flag, "127.0.0.1:1", *places, check=False, cwd=tmp_path, timeout=60)
        assert "pip install '.[network]'" in done.stderr
