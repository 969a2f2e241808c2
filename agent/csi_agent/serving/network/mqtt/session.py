"""One connection to the broker. Paho speaks the protocol, and the daemon's loop drives it.

Paho's own thread would fight the sensing loop for the interpreter, and queue without bound.
"""

import asyncio
import select
import socket
import ssl
from collections.abc import Callable
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from csi_agent.serving.network.mqtt.address import Address
from csi_agent.serving.network.mqtt.topics import OFFLINE

KEEPALIVE_S = 10
MAX_UNSENT_BYTES = 4 << 20
READS_PER_TURN = 256


class Session:
    def __init__(
        self,
        address: Address,
        client_id: str,
        status_topic: str,
        accepted: Callable[[], None],
        gather_s: float,
    ) -> None:
        self.ready = False
        self._address = address
        self._accepted = accepted
        self._loop = asyncio.get_running_loop()
        self._ended = self._loop.create_future()
        self._readable = select.poll()
        self._unsent_bytes = 0
        self._gather_s = gather_s
        # With the same id each time, the broker runs a stale connection's will before we are back.
        self.client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False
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
            self._readable.register(connection, select.POLLIN)
        self._listen()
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
        """A run of messages, since a turn of the loop costs as much as one of them."""
        try:
            for _ in range(READS_PER_TURN):
                self.client.loop_read()
                if not self._has_more():
                    self._pause()
                    return
        except Exception as error:  # noqa: BLE001 (paho trusts the other end to speak MQTT)
            self._end(f"it does not speak MQTT ({error!r})")
            self.client.disconnect()
        else:
            self._loop.call_soon(self._resume)

    def _pause(self) -> None:
        if self._gather_s and (connection := self.client.socket()):
            self._loop.remove_reader(connection)
            self._loop.call_later(self._gather_s, self._listen)

    def _listen(self) -> None:
        if connection := self.client.socket():
            self._loop.add_reader(connection, self._read)

    def _resume(self) -> None:
        if self._is_buffered():  # The loop sees only what is still in the socket.
            self._read()

    def _has_more(self) -> bool:
        return bool(self.client.socket() and (self._is_buffered() or self._readable.poll(0)))

    def _is_buffered(self) -> bool:
        connection = self.client.socket()
        return isinstance(connection, ssl.SSLSocket) and connection.pending() > 0

    def _write(self, connection: socket.socket) -> None:
        """Paho writes each message apart. Corked, they wake the broker once."""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, True)
        self.client.loop_write()
        if self.client.socket():
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, False)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, verdict: Any, _: Any) -> None:
        if verdict.is_failure:
            self._end(f"it refused us ({verdict}); check the username and password")
        elif not self._ended.done():
            self.ready = True
            self._accepted()

    def _watch_writes(self, _client: Any, _: Any, connection: Any) -> None:
        self._loop.add_writer(connection, self._write, connection)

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
