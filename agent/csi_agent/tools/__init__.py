"""Tools that listen beside the daemon, or in its place: `doctor` and `record`."""
