"""A real Chromium, and a proxy between it and the agent that can cut the connection."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from zoneinfo import ZoneInfo

from playwright.sync_api import sync_playwright

from csi_agent.estimating.contract import Answer
from csi_agent.report import ACTIVE, answered, make_report
from daemons import running, until
from peers import fetch, settings
from support import ROOT, free_port, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
LIGHT = ["--disable-gpu", "--disable-software-rasterizer"]  # An emulated GPU is slow.
MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "correct-horse-battery-staple"
# The phone is in another zone than the agent, one in which midnight is hours away.
ZONE = ZoneInfo(f"Etc/GMT{time.gmtime().tm_hour - 13 or 1:+d}")
PHONE = {"width": 320, "height": 640}
DESKTOP = {"width": 1280, "height": 900}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET + LIGHT
        )
        yield browser
        browser.close()


class Proxy(socketserver.ThreadingTCPServer):
    """Passes connections on to a port of this host, as a phone's WiFi would."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self._port = port
        self._is_cut = False
        self._open = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @contextmanager
    def cut(self):
        self._is_cut = True
        for connection in tuple(self._open):
            _hang_up(connection)
        yield
        self._is_cut = False

    def finish_request(self, near, _address):
        self._open.add(near)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            if not self._is_cut:
                threading.Thread(target=_pass_on, args=[far, near], daemon=True).start()
                _pass_on(near, far)
        self._open.remove(near)


def _pass_on(source, sink):
    with suppress(OSError):
        while piece := source.recv(65536):
            sink.sendall(piece)
    _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class Room:
    """A simulated room whose daemon can be stopped and started, at one address."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.token = None
        self._scene = folder / "scene"
        self._scene.write_text("0")

    def sim(self, options="speed=15"):
        return "--source", f"sim:seed=1,rate=25,{options},scene={self._scene}"

    @contextmanager
    def running(self, *words, **sections):
        http = {"listen": str(self.port)} | ({"token": self.token} if self.token else {})
        config = settings(self.folder, http=http, **sections)
        with running(self.folder, *config, *words) as self.daemon:
            until(lambda: f":{self.port}/" in self.daemon.log.read_text())
            yield self.daemon

    def enter(self, scene):
        self._scene.write_text(scene)
        self.daemon.report(lambda report: report["sources"][0]["truth"]["scene"] == scene)

    def request(self, op, **fields):
        allowed = {"Authorization": f"Bearer {self.token}"}
        response = fetch(self.port, "/request", {"op": op, **fields}, **allowed)
        assert response.status == 200, response.content
        return response.content

    def progress(self):
        return self.request("progress")

    def teach(self, scene, **label):
        self.enter(scene)
        self.request("adapt", **label, samples=20, delay_s=2)
        until(lambda: self.progress()["phase"] not in ACTIVE)
        assert self.progress()["phase"] == "done", self.progress()


def assert_legible(page):
    """Contrast, whole texts and keyboard order: in light and dark, on a desktop and a phone."""
    script = (ROOT / "tests/page/legibility.js").read_text()
    for viewport, scheme in (DESKTOP, "dark"), (PHONE, "light"):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(script) == []


def sign_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Open").click()


def report_of(count, **more):
    """As a lone agent puts it on the broker."""
    signal = {"packets": 1, "rate_hz": 1, "losses": {}, "receivers": {}}
    return make_report(1, "", False, answered(Answer("ok", count)), signal, True, []) | more
