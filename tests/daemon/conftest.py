import asyncio
import threading
from types import SimpleNamespace

import pytest

from csi_agent.config import Config
from csi_agent.serving.daemon import server
from csi_agent.serving.daemon.home import Home
from csi_agent.serving.daemon.listener import listen
from csi_agent.serving.room import Room
from daemons import until
from signals import Levels, steady


@pytest.fixture
def served(tmp_path):
    """A hub and its socket on a thread. `feed` plays seconds whose count is `level` - 1."""
    daemon = SimpleNamespace(socket=tmp_path / "socket", site=tmp_path / "site", hub=None, t=0)
    loop, stop, crashes = asyncio.new_event_loop(), asyncio.Event(), []
    loop.set_exception_handler(lambda _, context: crashes.append(context))

    async def serve():
        home = Home(Config(site=daemon.site), [])
        hub = home.add("room", Room(Levels(), daemon.site, live=True))
        with listen(daemon.socket) as listener:
            async with server.serving(home, listener):
                sensing = asyncio.create_task(home.run())
                daemon.hub = hub
                await stop.wait()
                if not sensing.cancel():
                    crashes.append(sensing.exception())

    def feed(seconds, **options):
        for _ in range(seconds):
            daemon.hub.inbox.put("1", [steady(daemon.t, **options)], patient=True)
            daemon.t += 1

    daemon.feed = feed
    thread = threading.Thread(target=loop.run_until_complete, args=[serve()], daemon=True)
    thread.start()
    until(lambda: daemon.hub)
    yield daemon
    loop.call_soon_threadsafe(stop.set)
    thread.join()
    loop.close()
    assert not crashes
