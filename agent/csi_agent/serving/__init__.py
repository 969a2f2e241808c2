"""Step 5: rooms that run for months, and every way to ask them: socket, HTTP, MQTT and history."""
