"""One thing that the doctor has to say."""

from typing import NamedTuple

OK, WARNING, FAULT = "ok", "warning", "FAULT"

PLACEMENT = "`csi-agent doctor --placement` shows whether the radios stand well."
MORE_TRAFFIC = (
    "Only received frames give CSI. Set `ping` under [radio] in the config file to a host at the "
    "other end of the link or, for boards over WiFi, add pace=50 to the source."
)


class Finding(NamedTuple):
    level: str
    topic: str
    found: str
    advice: str = ""
