"""One thing that the doctor has to say."""

from typing import NamedTuple

OK, WARNING, FAULT = "ok", "warning", "FAULT"

PLACEMENT = "`csi-agent doctor --placement` shows whether the radios stand well."
MORE_TRAFFIC = (
    "Only received frames give CSI. Set `ping` under [radio] in the config file, "
    "or run `sudo ping -i 0.02 HOST` with a host at the other end of the link."
)


class Finding(NamedTuple):
    level: str
    topic: str
    found: str
    advice: str = ""
