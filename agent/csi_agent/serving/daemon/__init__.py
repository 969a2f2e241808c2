"""The daemon: source threads -> inbox -> hub (runs the pipeline) -> socket and other outputs.

Everything after the inbox runs on one asyncio loop, and nothing on it ever waits for a client.
"""
