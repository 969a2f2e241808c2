"""Messages that wait for the broker to confirm them."""

from collections import Counter, deque
from collections.abc import Callable

MAX_BYTES = 16 << 20
MAX_UNCONFIRMED = 20

Message = tuple[str, bytes]  # topic and payload


class Outbox:
    """In order, and at least once. When it is full the oldest goes, and is counted."""

    def __init__(self, limit: int, dropped: Counter[str]) -> None:
        self.limit = limit
        self._dropped = dropped
        self._waiting: deque[Message] = deque()
        self._bytes = 0
        self._unconfirmed: dict[int, Message] = {}

    def put(self, message: Message) -> None:
        self._waiting.append(message)
        self._bytes += len(message[1])
        while len(self._waiting) > self.limit or self._bytes > MAX_BYTES:
            self._take()
            self._dropped["mqtt_messages"] += 1

    def drain(self, send: Callable[[str, bytes], int]) -> None:
        """`send` gives the number by which the message will be confirmed."""
        while self._waiting and len(self._unconfirmed) < MAX_UNCONFIRMED:
            message = self._take()
            self._unconfirmed[send(*message)] = message

    def confirm(self, number: int) -> None:
        self._unconfirmed.pop(number, None)

    def rewind(self) -> None:
        """The connection is gone: what it did not confirm goes again."""
        while self._unconfirmed:
            _, message = self._unconfirmed.popitem()
            self._waiting.appendleft(message)
            self._bytes += len(message[1])

    def _take(self) -> Message:
        message = self._waiting.popleft()
        self._bytes -= len(message[1])
        return message
