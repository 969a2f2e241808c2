"""What scripts call the fields of an ESP32 packet."""

import re
from functools import lru_cache
from typing import NamedTuple

from csi_agent.native import lib

# Whole names, without case or punctuation. Earlier ones are preferred.
FIELDS = {
    lib.ROLE_RSSI: "rssi rssidbm rssidb rxrssi rss signal signaldbm signalstrength",
    lib.ROLE_CHANNEL: "channel channelprimary primarychannel wifichannel chan ch",
    lib.ROLE_SECONDARY: "secondarychannel channelsecondary secchannel",
    lib.ROLE_STATE: "rxstate",
    lib.ROLE_LENGTH: "len length csilen csilength datalen datalength buflen subcarriers "
    "numsubcarriers nsubcarriers subcarriercount nsub numsub numsc nsc",
    lib.ROLE_SENDER: "mac srcmac sourcemac macaddress macaddr txmac sendermac apmac bssid "
    "targetmac smac src addr address sender transmitter txid tx",
    lib.ROLE_BOARD: "nodeid node boardid board receiverid receiver rxid rx deviceid device espid "
    "esp anchorid anchor sensorid sensor linkid rxmac nodemac devicemac boardmac receivermac "
    "nodename boardname devicename recvid recvdeviceid port srcip sourceip ip",
}
# Words within a name.
_ARRAYS = {
    lib.ROLE_PHASE: "phase phases ph pha phi angle angles",
    lib.ROLE_AMPLITUDE: "amplitude amplitudes amp amps ampl magnitude magnitudes mag mags abs",
    lib.ROLE_STORED: "iq",
    # Scripts call a pair's first value I, and the chip stores the imaginary part first.
    lib.ROLE_IMAGINARY: "imag imaginary im i",
    lib.ROLE_REAL: "real re q r",
}
_ANY_CSI = "csi data raw buf buffer payload samples values value val sc sub subcarrier subcarriers \
carrier tone tones"
_DERIVED = "mean avg std var variance delta diff norm normalized normalised filtered smooth"
_TIME = "t ts date millis micros ms us ns sec secs seconds elapsed epoch clock tick ticks tsf"
_MICROSECONDS = {
    1.0: "us usec micros microseconds local",
    1e3: "ms msec millis milliseconds",
    1e6: "s sec secs seconds",
    1e-3: "ns nsec nanoseconds",
}
_NUMBER = re.compile(r"(?<![^\W_])-\d+|\d+")


class Name(NamedTuple):
    plain: str
    number: int | None  # as in `amp_12`, which is not part of `plain`
    array: int | None  # the role that it names, if it holds an array
    is_csi: bool
    is_derived: bool
    is_time: bool
    tick_us: float | None
    in_decibels: bool

    @property
    def is_known(self) -> bool:
        return self.is_csi or self.is_time or field_of(self) is not None


@lru_cache(maxsize=4096)
def parse(text: str) -> Name:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())
    plain, numbers = "".join(words), _NUMBER.findall(text[:80])

    def has(any_of: str) -> bool:
        return not set(words).isdisjoint(any_of.split())

    array = next((role for role, any_of in _ARRAYS.items() if has(any_of)), None)
    if has(_ARRAYS[lib.ROLE_IMAGINARY]) and has(_ARRAYS[lib.ROLE_REAL]):  # as in `csi (I/Q)`
        array = lib.ROLE_STORED
    return Name(
        plain,
        number=int(numbers[-1]) if numbers else None,
        array=array,
        is_csi=array is not None or has(_ANY_CSI) or "csi" in plain,
        is_derived=has(_DERIVED),
        is_time=has(_TIME) or "time" in plain or "stamp" in plain,
        tick_us=next((us for us, any_of in _MICROSECONDS.items() if has(any_of)), None),
        in_decibels=has("db"),
    )


_PREFERENCE = {
    name: (role, rank) for role, names in FIELDS.items() for rank, name in enumerate(names.split())
}


def field_of(name: Name) -> tuple[int, int] | None:
    """The role of a field that holds one value, and how little that name is preferred for it."""
    return _PREFERENCE.get(name.plain) if name.number is None else None
