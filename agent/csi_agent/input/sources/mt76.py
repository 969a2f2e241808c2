"""`mt76[:IFACE]`: MediaTek's driver queues a record per antenna pair, and must be polled."""

import struct
import time
from contextlib import suppress

from csi_agent.common.link import parse_sender
from csi_agent.errors import UserError
from csi_agent.formats.mt76 import Decoder
from csi_agent.input.sources import interfaces, nl80211
from csi_agent.input.sources.base import GATHER_SECONDS
from csi_agent.input.sources.radio import MALFORMED, SILENCE_SECONDS, RadioSource
from csi_agent.input.sources.spec import Spec

MEDIATEK, CSI_CONTROL = 0x0CE7, 0xC2
CONFIGURATION, ADDRESS = 1, 6
# Builds differ in the attributes for the number of records wanted and for a record.
NUMBERINGS = {"mt7915": (9, 10), "mtkcsidump": (8, 9), "mt7996": (7, 8)}
RECORDS_AT_ONCE = 1000
# The driver discards the record that empties its queue, so a thin stream is asked for less often.
FEW_RECORDS, SLOW_POLL_SECONDS = 100, 1.0


def _configuration(*mode_type_and_values: int) -> bytes:
    return nl80211.nested(CONFIGURATION, dict(enumerate(mode_type_and_values, 2)))


MEASURE_QOS_DATA = _configuration(2, 3, 0, 34)
DELIVER_AS_EVENTS = _configuration(2, 9, 1, 0)
ADD_STATION = _configuration(2, 8, 1, 1)
START = _configuration(1, 0, 0, 0)
STOP = _configuration(0, 0, 0, 0)


class Mt76Source(RadioSource):
    def __init__(self, spec: Spec, driver_port: int = nl80211.KERNEL) -> None:
        super().__init__(spec)
        spec.allow("numbering", "sender")
        self._interface = spec.interface()
        self._port = driver_port
        wanted, self._record = NUMBERINGS[spec.choice("numbering", NUMBERINGS) or "mt7915"]
        self._poll = nl80211.attribute(wanted, struct.pack("=H", RECORDS_AT_ONCE))
        # Stopping first clears whatever an earlier run left in the queue and the filter.
        self._set_up = [STOP, MEASURE_QOS_DATA, DELIVER_AS_EVENTS, START]
        if "sender" in spec.options:
            octets = parse_sender(spec.options["sender"]).to_bytes(6, "big")
            self._set_up.insert(-1, ADD_STATION + nl80211.nested(ADDRESS, dict(enumerate(octets))))
        self._decoder = Decoder(self.skipped)

    def receive(self) -> None:
        name, index = interfaces.find("mt76", self._interface)
        with self.alone_with(name), nl80211.open_socket() as sock:
            driver = nl80211.Vendor(sock, self._port, index, MEDIATEK, CSI_CONTROL)
            try:
                while True:  # After a silence, set up again: the firmware may have restarted.
                    for command in self._set_up:
                        driver.command(command)
                    self._poll_until_silent(driver)
            finally:
                with suppress(OSError, UserError):
                    driver.command(STOP)

    def _poll_until_silent(self, driver: nl80211.Vendor) -> None:
        heard = time.monotonic()
        while time.monotonic() - heard < SILENCE_SECONDS:
            replies = list(driver.dump(self._poll))
            self.opened()
            records = [bytes(reply[self._record]) for reply in replies if self._record in reply]
            self.lose(MALFORMED, len(replies) - len(records))
            self.deliver(self._decoder.feed(records, time.monotonic()))
            heard = time.monotonic() if replies else heard
            pause = SLOW_POLL_SECONDS if len(replies) < FEW_RECORDS else GATHER_SECONDS
            self.wait(seconds=pause if len(replies) < RECORDS_AT_ONCE else 0)
