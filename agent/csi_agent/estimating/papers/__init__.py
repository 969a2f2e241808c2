"""The published methods that ours is compared with."""
