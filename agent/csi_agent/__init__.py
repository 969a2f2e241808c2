"""Count and locate people from WiFi channel state information (CSI)."""

__version__ = "0.1.0"
