"""From the bytes of every radio and capture file to batches of packets."""

from csi_agent.formats.capture import Capture, read

__all__ = ["Capture", "read"]
