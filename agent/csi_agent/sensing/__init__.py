"""From chunks of packets to one report a second: timeline, then receivers, then room."""
