"""Step 2: from batches of packets to one second of features at a time."""
