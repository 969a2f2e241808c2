"""Step 1: radios, our own boards and the simulator give batches of packets."""
