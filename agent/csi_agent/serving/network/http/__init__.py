"""HTTP: the API and the live page, and CSI posted from one agent to another."""
