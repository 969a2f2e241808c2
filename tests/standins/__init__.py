"""The drivers' side of each transport, so that sources can be tested without a radio."""
