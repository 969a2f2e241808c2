"""What scripts call the fields of a packet."""

import re
from functools import lru_cache
from typing import NamedTuple

# Whole names, without case or punctuation. Earlier ones are preferred.
FIELDS = {
    "rssi": "rssi rssidbm rssidb rxrssi rss signal signaldbm signalstrength",
    "channel": "channel channelprimary primarychannel wifichannel chan ch",
    "secondary": "secondarychannel channelsecondary secchannel",
    "state": "rxstate",
    "length": "len length csilen csilength datalen datalength buflen subcarriers "
    "numsubcarriers nsubcarriers subcarriercount nsub numsub numsc nsc",
    "sender": "mac srcmac sourcemac macaddress macaddr txmac sendermac apmac bssid "
    "targetmac smac src addr address sender transmitter txid tx",
    "board": "nodeid node boardid board receiverid receiver rxid rx deviceid device espid "
    "esp anchorid anchor sensorid sensor linkid rxmac nodemac devicemac boardmac receivermac "
    "nodename boardname devicename recvid recvdeviceid port srcip sourceip ip",
}
_FIELD_OF = {name: field for field, names in FIELDS.items() for name in names.split()}
# Words within a name.
_ARRAYS = {
    "phase": "phase phases ph pha phi angle angles",
    "amplitude": "amplitude amplitudes amp amps ampl magnitude magnitudes mag mags abs",
    "stored": "iq",
    # Scripts call a pair's first value I, and the chip stores the imaginary part first.
    "imaginary": "imag imaginary im i",
    "real": "real re q r",
}
_ANY_CSI = "data raw buf buffer payload samples values value val sc sub subcarrier subcarriers \
carrier tone tones"
_DERIVED = "mean avg std var variance delta diff norm normalized normalised filtered smooth"
_TIME = "t ts date millis micros ms us ns sec secs seconds elapsed epoch clock tick ticks tsf"
_MICROSECONDS = {
    1.0: "us usec micros microseconds local",
    1e3: "ms msec millis milliseconds",
    1e6: "s sec secs seconds",
    1e-3: "ns nsec nanoseconds",
}


class Name(NamedTuple):
    """What a column's title says about it."""

    title: str  # empty in a table without a header
    words: tuple[str, ...]
    plain: str  # the words, run together
    field: str | None  # a key of FIELDS
    array: str | None  # a key of _ARRAYS
    is_csi: bool
    is_derived: bool  # such as a mean, or filtered values
    is_time: bool
    tick_us: float | None  # the unit of time that it names


@lru_cache(maxsize=1024)
def parse(title: str) -> Name:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", title[:200])
    words = tuple(re.findall(r"[a-z]+|\d+", spaced.lower()))
    plain = "".join(words)

    def has(any_of: str) -> bool:
        return not set(words).isdisjoint(any_of.split())

    array = next((role for role, any_of in _ARRAYS.items() if has(any_of)), None)
    if has(_ARRAYS["imaginary"]) and has(_ARRAYS["real"]):  # as in `csi (I/Q)`
        array = "stored"
    return Name(
        title,
        words,
        plain,
        _FIELD_OF.get(plain),
        array,
        is_csi=array is not None or has(_ANY_CSI) or "csi" in plain,
        is_derived=has(_DERIVED),
        is_time=has(_TIME) or "time" in plain or "stamp" in plain,
        tick_us=next((us for us, any_of in _MICROSECONDS.items() if has(any_of)), None),
    )
