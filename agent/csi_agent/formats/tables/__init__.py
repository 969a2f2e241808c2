"""Packets as people's own scripts keep them: tables and JSON, read by the names of their fields.

`opening` is the way in. `delimited` and `objects` cut the text into columns. The first rows settle
which columns hold the `values`, the `clocks` and the other `fields`. Then `reader` makes packets of
every row, and `placing` finds where their tones lie.
"""
