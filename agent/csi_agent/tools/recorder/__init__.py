"""Labelled captures: a tap gives the CSI, and the recorder files it."""
