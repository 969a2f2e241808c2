"""MQTT: one agent, or edges and their workers, and Home Assistant."""
