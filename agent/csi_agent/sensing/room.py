from csi_agent.room import OPERATIONS, Room

__all__ = ["OPERATIONS", "Room"]
