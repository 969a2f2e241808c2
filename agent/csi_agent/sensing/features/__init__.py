"""From one second of packets to the features that a model takes."""
