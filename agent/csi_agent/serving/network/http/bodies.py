"""Reads requests' bodies, within limits of size, time and memory."""

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from csi_agent.serving.network.http.guard import Refusal
from csi_agent.serving.network.messages import from_json, from_msgpack

PATIENCE_S = 10
MAX_HELD_BYTES = 32 << 20  # of all bodies together
# No form on another site can send these types.
READERS = {
    "application/json": from_json,
    "application/msgpack": from_msgpack,
    "application/x-msgpack": from_msgpack,
    "application/vnd.msgpack": from_msgpack,
}


class Bodies:
    def __init__(self) -> None:
        self._held_bytes = 0

    async def read(self, request: web.Request, limit: int) -> Any:
        if request.content_type not in READERS or "Content-Encoding" in request.headers:
            raise Refusal(
                415, "expected Content-Type application/json or application/msgpack, uncompressed"
            )
        body = bytearray()
        try:
            await asyncio.wait_for(self._fill(body, request, limit), PATIENCE_S)
        except asyncio.TimeoutError:
            raise Refusal(408, f"the body did not arrive within {PATIENCE_S} s") from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise Refusal(400, "the body is cut short or wrongly framed") from None
        finally:
            self._held_bytes -= len(body)
        return READERS[request.content_type](bytes(body))

    async def _fill(self, body: bytearray, request: web.Request, limit: int) -> None:
        while max(len(body), request.content_length or 0) <= limit:
            if not (piece := await request.content.readany()):
                return
            body += piece
            self._held_bytes += len(piece)
            if self._held_bytes > MAX_HELD_BYTES:
                raise Refusal(503, "too many large requests are under way; try again")
        raise Refusal(413, f"the body is too large; expected {limit >> 10} KB at most")
