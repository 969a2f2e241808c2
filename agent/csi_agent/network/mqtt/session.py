"""One connection to the broker. Paho speaks the protocol, and the daemon's loop drives it.

Paho's own thread would fight the sensing loop for the interpreter, and queue without bound.
"""

import asyncio
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from csi_agent.config import Mqtt
from csi_agent.errors import UserError
from csi_agent.network.connecting import client_tls, parse_url
from csi_agent.network.mqtt.topics import OFFLINE, digest

KEEPALIVE_S = 10
MAX_UNSENT_BYTES = 4 << 20


class Address:
    """Where the broker is and how to log in, checked once at the start."""

    def __init__(self, settings: Mqtt) -> None:
        url, self.port = parse_url(
            settings.url or "",
            {"mqtt": 1883, "mqtts": 8883},
            "mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS",
        )
        self.host = url.hostname or ""
        self.username = settings.username or unquote(url.username or "")
        self.password = settings.password or unquote(url.password or "")
        files = settings.ca_file, settings.cert_file, settings.key_file
        if any(files) and url.scheme == "mqtt":
            raise UserError("[mqtt] names TLS files, and mqtt:// has no TLS; write mqtts://")
        if self.password and not self.username:
            raise UserError("[mqtt] has a password and no username; give both")
        self.tls = client_tls(*files) if url.scheme == "mqtts" else None

    def __str__(self) -> str:
        return f"the broker at {self.host}:{self.port}"


class Session:
    def __init__(self, address: Address, status_topic: str, accepted: Callable[[], None]) -> None:
        self.ready = self.was_accepted = False
        self._address = address
        self._accepted = accepted
        self._loop = asyncio.get_running_loop()
        self._ended = self._loop.create_future()
        self._unsent_bytes = 0
        # Always the same id, so that the broker runs a stale connection's will before we are back.
        self.client = client = paho.Client(
            CallbackAPIVersion.VERSION2, f"csi{digest(status_topic)}"
        )
        client.will_set(status_topic, OFFLINE, qos=1, retain=True)
        if address.username:
            client.username_pw_set(address.username, address.password or None)
        if address.tls:
            client.tls_set_context(address.tls)

    async def run(self) -> str:
        """Connect, and stay so for as long as it lasts. Gives the reason for the end."""
        client, address = self.client, self._address
        try:
            await asyncio.to_thread(client.connect, address.host, address.port, KEEPALIVE_S)
        except OSError as error:
            return error.strerror or str(error)
        client.on_connect = self._on_connect
        client.on_socket_register_write = self._watch_writes
        client.on_socket_unregister_write = self._ignore_writes
        client.on_socket_close = self._on_close
        if connection := client.socket():
            self._loop.add_reader(connection, self._read)
        while client.socket() and not self._ended.done():
            client.loop_misc()
            await asyncio.wait([self._ended], timeout=KEEPALIVE_S / 4)
        return self._ended.result() if self._ended.done() else "it closed the connection"

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> bool:
        """At most once. False if the broker is away, or has stopped reading."""
        if not self.ready or self._unsent_bytes > MAX_UNSENT_BYTES:
            return False
        self._unsent_bytes += len(topic) + len(payload)
        self.client.publish(topic, payload, retain=retain)
        return True

    async def close(self) -> None:
        if self.ready:
            self.client.disconnect()
            await asyncio.wait([self._ended], timeout=2)

    def _read(self) -> None:
        connection = self.client.socket()
        try:
            self.client.loop_read()
        except Exception as error:  # noqa: BLE001 (paho trusts the other end to speak MQTT)
            self._end(f"it does not speak MQTT ({error!r})")
            self.client.disconnect()
        # Bytes that TLS has already taken off the socket wake nobody.
        if isinstance(connection, ssl.SSLSocket) and self.client.socket() and connection.pending():
            self._loop.call_soon(self._read)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, verdict: Any, _: Any) -> None:
        if verdict.is_failure:
            self._end(f"it refused us ({verdict}); check the username and password")
        elif not self._ended.done():
            self.ready = self.was_accepted = True
            self._accepted()

    def _watch_writes(self, client: paho.Client, _: Any, connection: Any) -> None:
        self._loop.add_writer(connection, client.loop_write)

    def _ignore_writes(self, _client: Any, _: Any, connection: Any) -> None:
        self._loop.remove_writer(connection)
        self._unsent_bytes = 0

    def _on_close(self, _client: Any, _: Any, connection: Any) -> None:
        self._loop.remove_reader(connection)
        self._end("the connection ended")

    def _end(self, reason: str) -> None:
        self.ready = False
        if not self._ended.done():
            self._ended.set_result(reason)
