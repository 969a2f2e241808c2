"""Fills the tables of docs/comparison.md: `python -m csi_training.comparison`."""
