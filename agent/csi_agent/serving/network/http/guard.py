"""Who may ask. Occupancy is private, and any web site can make a user's browser send requests."""

import hmac
import logging
import re
from collections import Counter
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from csi_agent.config import Http
from csi_agent.errors import UserError
from csi_agent.serving.network.connecting import is_loopback
from csi_agent.serving.network.messages import to_json
from csi_agent.serving.network.page import FILES

log = logging.getLogger(__name__)

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "csi-agent",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
# Home Assistant shows the page in a frame of its own site.
PROXIED_HEADERS = HEADERS | {
    "Content-Security-Policy": HEADERS["Content-Security-Policy"].replace(
        "frame-ancestors 'none'", "frame-ancestors 'self'"
    ),
    "X-Frame-Options": "SAMEORIGIN",
}
HOST = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::[0-9]+)?")


class Refusal(UserError):
    def __init__(self, status: int, words: str, cause: str | None = "bad_post") -> None:
        super().__init__(words)
        self.status = status
        self.cause = cause  # of a refused post of CSI; None if it needs nobody's attention


def checked_token(key: str, token: str | None) -> str | None:
    if token and not re.fullmatch("[!-~]+", token):
        raise UserError(f"{key} must be ASCII with no spaces; make one with `openssl rand -hex 16`")
    return token


def respond(content: object, status: int = 200) -> web.Response:
    return web.json_response(text=to_json(content) + "\n", status=status)


def guard(
    settings: Http, dropped: Counter[str], note: Callable[[web.Request, UserError], None]
) -> Middleware:
    """Checks each request, and puts every refusal into words."""

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            _check(request, settings)
            return await handler(request)
        except UserError as refusal:
            note(request, refusal)
            response = respond({"error": str(refusal)}, getattr(refusal, "status", 400))
        except web.HTTPException as refusal:
            words = f"{refusal.reason.lower()}; docs/network.md lists what is here"
            response = respond({"error": words}, refusal.status)
        except Exception:
            log.exception("an HTTP request failed")
            response = respond({"error": "the daemon could not do that; its log says why"}, 500)
        dropped["refused_requests"] += 1
        if response.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    return guarded


async def add_headers(settings: Http, request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(PROXIED_HEADERS if _is_proxied(request, settings) else HEADERS)


def _is_proxied(request: web.Request, settings: Http) -> bool:
    return settings.proxy is not None and request.remote == settings.proxy


def _check(request: web.Request, settings: Http) -> None:
    headers, token = request.headers, settings.token
    host = headers.get("Host", "").lower()
    if _is_proxied(request, settings):  # It has signed the user in, and may have changed the Host.
        token = None
    else:
        _check_host(host, headers.get("Origin", f"http://{host}").lower(), token)
    if request.path in FILES:  # They hold no data, so a link from elsewhere may lead here.
        return
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Refusal(403, "requests from other web sites are refused")
    scheme, _, given = headers.get("Authorization", "").partition(" ")
    given_bytes = given.strip().encode(errors="replace")
    if token and not (
        scheme.lower() == "bearer" and hmac.compare_digest(given_bytes, token.encode())
    ):
        raise Refusal(
            401,
            "expected the header `Authorization: Bearer TOKEN`, with [http] token",
            "wrong_token",
        )


def _check_host(host: str, origin: str, token: str | None) -> None:
    # Another site can point a name of its own at 127.0.0.1. It cannot know a token.
    named = HOST.fullmatch(host)
    if not (token or (named and is_loopback(named["ipv6"] or named["name"]))):
        raise Refusal(403, "with no token set, the agent answers only as localhost or 127.0.0.1")
    if origin not in (f"http://{host}", f"https://{host}"):
        raise Refusal(403, "requests from other web sites are refused")
