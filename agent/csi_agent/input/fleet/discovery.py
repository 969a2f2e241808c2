"""Finds the addresses of boards by mDNS."""

import time

import ifaddr
from zeroconf import IPVersion, ServiceBrowser, ServiceStateChange, Zeroconf

from csi_agent.input.fleet.fleet import MAX_BOARDS

SERVICE = "_csi-board._udp.local."
RECHECK_S = 10  # this host's own addresses, which may come after the daemon has started


class Discovery:
    """`host` is the address of this host to look from; 0.0.0.0 means all."""

    def __init__(self, host: str) -> None:
        self.dropped = 0  # announcements beyond MAX_BOARDS
        self._host = host
        self._found: dict[str, str] = {}  # the address of each announced name
        self._interfaces: list[str] = []
        self._recheck_at = 0.0
        self._zeroconf: Zeroconf | None = None

    def addresses(self) -> list[str]:
        """Call this every few seconds. The first call begins the search."""
        if time.monotonic() >= self._recheck_at:
            self._recheck_at = time.monotonic() + RECHECK_S
            self._follow_interfaces()
        return list(self._found.values())

    def close(self) -> None:
        if self._zeroconf:
            self._browser.cancel()
            self._zeroconf.close()
            self._zeroconf = None

    def _follow_interfaces(self) -> None:
        own = {str(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4}
        interfaces = sorted(ip for ip in own if self._host in (ip, "0.0.0.0"))
        if interfaces and interfaces != self._interfaces:
            self.close()
            self._interfaces = interfaces
            self._zeroconf = Zeroconf(interfaces, ip_version=IPVersion.V4Only)
            self._browser = ServiceBrowser(self._zeroconf, SERVICE, handlers=[self._note])

    def _note(
        self, zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange
    ) -> None:
        if state_change is ServiceStateChange.Removed:
            self._found.pop(name, None)
        elif name not in self._found and len(self._found) >= MAX_BOARDS:
            self.dropped += 1
        elif info := zeroconf.get_service_info(service_type, name):
            for address in info.parsed_addresses(IPVersion.V4Only)[:1]:  # the newest
                self._found[name] = address
