"""Offline training and evaluation (the `train` extra). Imports the agent, never the reverse."""
