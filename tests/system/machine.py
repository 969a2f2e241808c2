"""A root folder, booted with its own systemd in namespaces of its own."""

import json
import os
import shlex
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

from daemons import until
from system.roots import run

PATH = "PATH=/usr/local/bin:/usr/bin:/usr/sbin"
# An ESP32 with RuView's firmware in an empty room: 64 tones, the middle ones null, and some noise.
BOARD = """
import random, socket, struct, sys, time
link = socket.socket(type=socket.SOCK_DGRAM)
for number in range(6000):
    tones = [0 if bin == 0 or 27 <= bin <= 37 else 30 + bin % 7 for bin in range(64)]
    values = [level and level + random.randint(-1, 1) for level in tones for _ in "IQ"]
    header = struct.pack("<IBBHIIbbxx", 0xC5110001, 1, 1, 64, 2437, number, -50, -92)
    link.sendto(header + bytes(values), ("127.0.0.1", int(sys.argv[1])))
    time.sleep(0.02)
"""


@contextmanager
def background(*words):
    with subprocess.Popen(list(map(str, words))) as process:
        try:
            yield process
        finally:
            process.kill()


class Machine:
    def __init__(self, root, pid):
        self.root, self.pid = root, pid
        self.enter = ["nsenter", f"--target={pid}", "--all", "env", "-i", PATH]

    def __call__(self, command):
        return run(*self.enter, *shlex.split(command)).strip()

    def attempt(self, command):
        return subprocess.run([*self.enter, *shlex.split(command)], capture_output=True, text=True)

    def service(self, name):
        return self(f"systemctl show --value --property={name} csi-agent.service")

    def report(self, options=""):
        return json.loads(self(f"csi-agent status --json {options}"))

    def daemon(self, field):
        status = self(f"cat /proc/{self.service('MainPID')}/status")
        return dict(line.split(":", 1) for line in status.splitlines())[field].split()

    def use(self, source, more=""):
        config = f'version = 1\nsources = ["{source}"]\n{more}'
        (self.root / "etc/csi-agent/config.toml").write_text(config)
        self("systemctl daemon-reload")
        self("systemctl reset-failed")
        self("systemctl restart csi-agent.service")

    def board(self, port):
        """Sends to a port of the machine's own loopback."""
        return background("nsenter", f"--target={self.pid}", "--net", "python3", "-c", BOARD, port)


@contextmanager
def boot(root):
    # Without an id this would be a first boot, which enables every unit.
    (root / "etc/machine-id").write_text(uuid.uuid4().hex + "\n")
    mounts = run("findmnt", "--noheadings", "--types=cgroup2", "--output=TARGET").split()
    cgroup = Path(mounts[0], f"csi-agent-test-{uuid.uuid4().hex}")
    cgroup.mkdir()
    try:
        with background(Path(__file__).with_name("boot.sh"), root, cgroup) as booting:
            first = cgroup / "init.scope/cgroup.procs"
            pids = until(
                lambda: first.exists() and set(first.read_text().split()) - {"0", str(booting.pid)}
            )
            machine = Machine(root, min(map(int, pids)))
            until(lambda: machine.attempt("systemctl is-active basic.target").returncode == 0)
            yield machine
    finally:
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()
