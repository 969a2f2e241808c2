"""From chunks of packets to one second of features at a time: timeline, receivers, roster."""
