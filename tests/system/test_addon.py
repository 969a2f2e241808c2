"""The add-on's files and its start, outside a container and with a stand-in for the Supervisor."""

import importlib.util
import json
import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from csi_agent import __version__
from csi_agent.config import paths
from daemons import running, until
from support import ROOT, free_port
from system.roots import run

ADDON = yaml.safe_load((ROOT / "config.yaml").read_text())
TOKEN = "sixteen-or-more-letters"
SUPERVISOR, NEIGHBOUR = "127.0.0.2", "127.0.0.3"


def test_it_has_our_version_and_describes_every_option():
    assert ADDON["version"] == __version__
    manual = (ROOT / "DOCS.md").read_text()
    assert all(f"| `{option}` |" in manual for option in ADDON["schema"])
    required = {name for name, form in ADDON["schema"].items() if not str(form).endswith("?")}
    assert required == set(ADDON["options"])


def test_the_supervisor_finds_one_addon_whose_folder_holds_all_that_it_builds_from():
    """It takes any file of these names, in any folder, for its own."""
    files = map(ROOT.joinpath, run("git", "-C", ROOT, "ls-files").splitlines())
    its_own = [
        file
        for file in files
        if file.stem in ("config", "repository", "build")
        and file.suffix in (".yaml", ".yml", ".json")
    ]
    assert its_own == [ROOT / "config.yaml", ROOT / "repository.yaml"]
    assert yaml.safe_load(its_own[1].read_text())["name"]
    steps = map(str.split, (ROOT / "Dockerfile").read_text().splitlines())
    copied = [words[1] for words in steps if words[:1] == ["COPY"] and len(words) == 3]
    assert "." in copied and all((ROOT / source).exists() for source in copied)


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Runs the daemon with these options, and gives the port of its ingress. There is no broker."""
    port = free_port()

    class Supervisor(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/addons/self/info" else 400)
            self.end_headers()
            own = {"ip_address": "127.0.0.1", "ingress_port": port}
            self.wfile.write(json.dumps({"result": "ok", "data": own}).encode())

    spec = importlib.util.spec_from_file_location("start", ROOT / "packaging/container/start.py")
    start = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(start)
    monkeypatch.setattr(paths, "SYSTEM_SOCKET", tmp_path / "socket")
    monkeypatch.setenv("no_proxy", SUPERVISOR)

    @contextmanager
    def with_options(**options):
        config = start.addon_config(ADDON["options"] | options)
        with running(tmp_path, "--config", config) as daemon:
            until(lambda: "live page" in daemon.log.read_text())
            yield port

    with HTTPServer((SUPERVISOR, 0), Supervisor) as server:
        start.DATA, start.SUPERVISOR = tmp_path, server.server_address
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield with_options
        server.shutdown()


def get(port, origin, path="/rooms", **headers):
    with closing(HTTPConnection("127.0.0.1", port, source_address=(origin, 0))) as link:
        link.request("GET", path, headers={"Host": "homeassistant.local:8123"} | headers)
        return link.getresponse()


def test_with_its_default_options_it_opens_through_ingress_alone(started):
    with started() as port:
        assert get(port, SUPERVISOR).status == 200
        assert get(port, SUPERVISOR, "/").headers["X-Frame-Options"] == "SAMEORIGIN"
        assert get(port, NEIGHBOUR).status == 401
        assert get(port, NEIGHBOUR, Host="localhost").status == 401


def test_it_has_many_rooms_unless_its_options_name_one(started):
    with started() as port:
        assert get(port, SUPERVISOR, "/overview").status == 200
    with started(sources=["sim"]) as port:
        assert get(port, SUPERVISOR, "/overview").status == 404
        assert get(port, SUPERVISOR, "/report").status == 200


def test_a_token_opens_its_port_too(started):
    own_port = free_port()
    with started(token=TOKEN, port=own_port) as port:
        assert get(port, SUPERVISOR).status == 200
        assert get(own_port, NEIGHBOUR).status == 401
        assert get(own_port, NEIGHBOUR, Authorization=f"Bearer {TOKEN}").status == 200


@pytest.mark.parametrize(
    ("token", "words"), [(TOKEN, "another `port`"), ("short", "16 to"), (f"{TOKEN} é", "16 to")]
)
def test_a_busy_port_or_an_unfit_token_costs_only_that_port(started, capsys, token, words):
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        started(token=token, port=other.getsockname()[1]) as port,
    ):
        assert get(port, SUPERVISOR).status == 200
    assert words in capsys.readouterr().err
