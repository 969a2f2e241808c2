"""Addresses as users type them, and TLS."""

import ipaddress
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from csi_agent.config import Http
from csi_agent.errors import UserError


def parse_url(text: str, ports: Mapping[str, int], example: str) -> tuple[SplitResult, int]:
    """The URL and its port. `ports` has each scheme's usual one; the first scheme may be left out.

    The refusal does not quote the text, which may hold a password.
    """
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"{next(iter(ports))}://{text}")
        whole = url.path in ("", "/") and not (url.query or url.fragment)
        if whole and url.scheme in ports and url.port != 0 and (url.hostname or "").encode("idna"):
            return url, url.port or ports[url.scheme]
    raise UserError(f"cannot read the address; expected {example}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen_address(settings: Http) -> tuple[str, int]:
    text = settings.listen or ""
    example = "HOST:PORT for --http, such as 127.0.0.1:8080"
    url, port = parse_url(f"127.0.0.1:{text}" if text.isdigit() else text, {"http": 0}, example)
    if not port or "@" in url.netloc:
        raise UserError(f"expected {example}")
    return url.hostname or "", port


def page_url(settings: Http, own_address: str) -> str | None:
    """Where others find the page. `own_address` serves if it listens at every address."""
    if settings.url:
        example = "the page's address for http.url, such as http://kitchen.local:8080/"
        url, _ = parse_url(settings.url, {"http": 80, "https": 443}, example)
        if "@" in url.netloc or " " in url.netloc:
            raise UserError(f"expected {example}")
        return f"{url.scheme}://{url.netloc}/"
    if not settings.listen:
        return None
    host, port = listen_address(settings)
    if settings.proxy and is_loopback(host):  # Browsers come through the proxy alone.
        return None
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname() if is_loopback(own_address) else own_address
    shown = f"[{host}]" if ":" in host else host
    return f"{'https' if settings.cert_file else 'http'}://{shown}:{port}/"


def client_tls(
    ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    with _reading(ca_file):
        context = ssl.create_default_context(cafile=ca_file)
    return _with_identity(context, cert_file, key_file)


def server_tls(cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    return _with_identity(ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), cert_file, key_file)


def _with_identity(
    context: ssl.SSLContext, cert_file: Path | None, key_file: Path | None
) -> ssl.SSLContext:
    if cert_file:
        with _reading(cert_file, key_file):
            context.load_cert_chain(cert_file, key_file, password="")  # or OpenSSL would prompt
    elif key_file:
        raise UserError("key_file is set without cert_file; give both")
    return context


@contextmanager
def _reading(*files: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"cannot use {' with '.join(str(file) for file in files if file)}: {error.strerror}; "
            "expected PEM files, and a key that fits its certificate and has no passphrase"
        ) from None
