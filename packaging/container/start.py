"""The image's entry point: `csi-agent`, without root, and for `run` with a config.

The config is /data/config.toml, which the first start writes. As a Home Assistant add-on, it is
made from the add-on's options at every start instead.
"""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

from csi_agent import paths

DATA = Path("/data")
OPTIONS = DATA / "options.json"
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
    token, url = options.get("token"), options.get("mqtt_url")
    broker = {"url": url} if url else supervisors_broker()
    settings = {
        "room": options.get("room") or kept_name(),
        "sources": options["sources"],
        "capacity": options.get("capacity"),
        "history.days": options["history_days"],
        "http.listen": "0.0.0.0:8080" if token else None,
        "http.token": token or None,
        "http.url": options["page_url"] if token else None,  # The broker sees an inner address.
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


def kept_name() -> str:
    file = DATA / "room"
    if not (file.exists() and file.stat().st_size):
        file.write_text(paths.fresh_room_name())
    return file.read_text()


def supervisors_broker() -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {os.environ.get('SUPERVISOR_TOKEN')}"}
    request = urllib.request.Request("http://supervisor/services/mqtt", headers=headers)
    try:
        with urllib.request.urlopen(request, timeout=30) as reply:
            service = json.load(reply)["data"]
    except OSError as error:
        print(
            f"csi-agent: Home Assistant names no MQTT broker ({error}), so it will not see this "
            "room. Start the Mosquitto add-on or set mqtt_url, then restart this add-on",
            file=sys.stderr,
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
