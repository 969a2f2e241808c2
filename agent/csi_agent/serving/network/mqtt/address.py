"""Where the broker is and how to log in, checked once at the start."""

from urllib.parse import unquote

from csi_agent.config import Mqtt
from csi_agent.errors import UserError
from csi_agent.serving.network.connecting import client_tls, parse_url


class Address:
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
