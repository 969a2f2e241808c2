"""Boards that run our own firmware: finding, pairing, orders and reports."""
