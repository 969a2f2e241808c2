"""The image's entry point: `csi-agent`, without root, and for `run` with a config.

The config is /data/config.toml, which the first start writes. As a Home Assistant add-on, it is
made from the add-on's options at every start instead.
"""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

from csi_agent.cli.init import names_receivers
from csi_agent.config import paths

DATA = Path("/data")
OPTIONS = DATA / "options.json"
SUPERVISOR = "supervisor", 80
PAGE_PORT = 8080
AGENT = str(Path(sys.prefix, "bin/csi-agent"))


def leave_root() -> None:
    """Become whoever owns the volume. One that is root's, as a new one is, goes to our user."""
    if DATA.stat().st_uid == 0:
        subprocess.run(["chown", "-hR", "csi-agent:", DATA], check=True)
    owner = DATA.stat()
    paths.SYSTEM_SOCKET.parent.mkdir(mode=0o750, exist_ok=True)
    os.chown(paths.SYSTEM_SOCKET.parent, owner.st_uid, owner.st_gid)
    os.setgroups([group for group in os.getgroups() if group])  # those of --group-add
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)


def own_config() -> Path:
    file = DATA / "config.toml"
    if not file.exists():
        subprocess.run([AGENT, "init", file], check=True)
    return file


def addon_config(options: dict[str, Any]) -> Path:
    url = options.get("mqtt_url")
    broker = {"url": url} if url else supervisors_broker()
    settings = {
        **({"rooms": str(DATA / "rooms")} if is_home(options) else lone_room(options)),
        "sources": options["sources"],
        "history.days": options["history_days"],
        **(open_page(options) or closed_page()),
        **ingress(),
        "mqtt.role": options["role"],
        **{f"mqtt.{key}": value or None for key, value in broker.items()},
    }
    lines = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in settings.items()
        if value is not None
    ]
    file = paths.SYSTEM_SOCKET.with_name("config.toml")  # The broker's password is in no backup.
    file.write_text("".join(lines), encoding="utf-8")
    return file


def is_home(options: dict[str, Any]) -> bool:
    """Many rooms, unless the options name one room or its boards."""
    named = options.get("room") or any(map(names_receivers, options["sources"]))
    return options["role"] == "agent" and not named


def lone_room(options: dict[str, Any]) -> dict[str, Any]:
    return {"room": options.get("room") or kept_name(), "capacity": options.get("capacity")}


def kept_name() -> str:
    file = DATA / "room"
    if not (file.exists() and file.stat().st_size):
        file.write_text(paths.fresh_room_name())
    return file.read_text()


def open_page(options: dict[str, Any]) -> dict[str, Any]:
    """The page on the network, if a token asks for it. The add-on runs without it too."""
    token, port = options.get("token"), options.get("port", PAGE_PORT)
    if not token:
        return {}
    closed = f"the page opens only inside Home Assistant, and not at port {port}"
    if not re.fullmatch("[!-~]{16,256}", token):
        warn(f"{closed}: `token` must be 16 to 256 letters and digits")
        return {}
    try:
        listen = free_address("0.0.0.0", port)
    except OSError as error:
        warn(f"{closed}: {os.strerror(error.errno or 0)}; set another `port`")
        return {}
    # The broker sees an inner address, so the device's link needs the page's own.
    return {"http.listen": listen, "http.token": token, "http.url": options["page_url"]}


def closed_page() -> dict[str, Any]:
    """Other add-ons share this host, so even here there is a token, which nobody knows."""
    return {"http.listen": free_address("127.0.0.1", 0), "http.token": secrets.token_hex(16)}


def free_address(host: str, port: int) -> str:
    with socket.create_server((host, port)) as probe:
        return f"{host}:{probe.getsockname()[1]}"


def ingress() -> dict[str, Any]:
    """Where the Supervisor passes on the requests of those who are signed in."""
    try:
        own = ask_supervisor("addons/self/info")
    except OSError as error:
        warn(f"the Supervisor names no port for the page ({error}); restart this add-on")
        return {}
    return {
        "http.proxy": socket.gethostbyname(SUPERVISOR[0]),
        "http.proxy_listen": f"{own['ip_address']}:{own['ingress_port']}",
    }


def ask_supervisor(path: str) -> dict[str, Any]:
    host, port = SUPERVISOR
    headers = {"Authorization": f"Bearer {os.environ.get('SUPERVISOR_TOKEN')}"}
    request = urllib.request.Request(f"http://{host}:{port}/{path}", headers=headers)
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)["data"]


def warn(words: str) -> None:
    print(f"csi-agent: {words}", file=sys.stderr)


def supervisors_broker() -> dict[str, Any]:
    try:
        service = ask_supervisor("services/mqtt")
    except OSError as error:
        warn(
            f"Home Assistant names no MQTT broker ({error}), so it will not see this room. Start "
            "the Mosquitto add-on or set mqtt_url, then restart this add-on"
        )
        return {}
    scheme = "mqtts" if service.get("ssl") else "mqtt"
    credentials = {key: service.get(key) for key in ("username", "password")}
    return {"url": f"{scheme}://{service['host']}:{service['port']}", **credentials}


def main(words: list[str]) -> None:
    os.umask(0o077)
    options = json.loads(OPTIONS.read_text()) if OPTIONS.exists() else None  # root's alone
    defaults = []
    if os.geteuid() == 0:
        leave_root()
        defaults += ["--socket", str(paths.SYSTEM_SOCKET)]  # where `docker exec` looks
    if words[:1] == ["run"]:  # The user's own flags come later, and so win.
        defaults += ["--config", str(addon_config(options) if options else own_config())]
        words = ["run", *defaults, *words[1:]]
    os.execv(AGENT, [AGENT, *words])


if __name__ == "__main__":
    main(sys.argv[1:])
