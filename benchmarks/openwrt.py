"""What routers add: the model in NumPy, and the forwarder's two ends."""

import fcntl
import os
import resource
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import cpu_seconds, show

from csi_agent.formats import encode
from csi_agent.input.simulator import Simulation
from csi_agent.input.sources import open_source
from csi_agent.model import Model
from csi_agent.model.executor import Executor
from csi_agent.model.graph import read_graph
from csi_agent.model.runtime import open_runtime

FORWARDER = Path(__file__).parents[1] / "firmware_hooks/openwrt/csi-forwarder/src"
SECRET = "a secret for a benchmark"
RATE_HZ, SECONDS = 1000, 5


def executor():
    content = Model.load().content
    graph, litert = read_graph(content), open_runtime(content)
    x = np.zeros(graph.tensors[graph.input].shape, np.int8)
    ours = Executor(graph)
    peer = ("LiteRT", 1e6 * cpu_seconds(lambda: litert(x)))
    show("shipped model in NumPy", 1e6 * cpu_seconds(lambda: ours.run(x)), "us", peer=peer)


def play(fifo, record):
    with fifo.open("wb", buffering=0) as device:
        fcntl.fcntl(device, fcntl.F_SETFL, os.O_DIRECT)  # one record for each read
        start = time.monotonic()
        for sent in range(RATE_HZ * SECONDS):
            time.sleep(max(0, start + sent / RATE_HZ - time.monotonic()))
            device.write(record)


def forwarder(folder):
    binary, fifo = folder / "csi-forwarder", folder / "device"
    sources = [file for file in FORWARDER.glob("*.c") if file.name != "pings.c"]  # its own program
    subprocess.run(["cc", "-Os", "-pthread", "-o", binary, *sources], check=True)
    os.mkfifo(fifo)
    (batch,) = Simulation(radio="ath9k", antennas=3, streams=3).advance(1)
    logged = encode.atheros(batch[:1])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    source = open_source(f"forwarder:{port}", secret=SECRET)
    source.start(lambda name, chunk: None)
    words = [binary, "127.0.0.1", port, "hall", fifo]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with subprocess.Popen(words, env={"CSI_SECRET": SECRET}, stderr=subprocess.PIPE) as router:
        router.stderr.readline()  # connected
        others = time.process_time() - time.thread_time()
        play(fifo, logged[2:] + logged[:2])
        time.sleep(0.5)
        agent_s = time.process_time() - time.thread_time() - others
        source.stop()
        router.kill()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    router_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    show("forwarder, 56x3x3 at 1 kHz, on this CPU", 100 * router_s / SECONDS, "% core")
    show("  its source in the agent", 100 * agent_s / SECONDS, "% core")
    show("  records lost", RATE_HZ * SECONDS - source.packets, "records", at_most=0)


if __name__ == "__main__":
    executor()
    with tempfile.TemporaryDirectory() as scratch:
        forwarder(Path(scratch))
