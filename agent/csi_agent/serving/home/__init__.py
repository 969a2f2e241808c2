"""`run --rooms DIR`: rooms and boards that change while the daemon runs, all kept in one folder.

sources -> boards (found, or routed to a room) -> each room's hub
requests -> changes -> registry (rooms.json) -> managed (opens and closes rooms to match)
"""
