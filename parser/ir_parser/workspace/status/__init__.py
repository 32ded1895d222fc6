"""Says of each script whether it was checked in full, in part or not at all, and why."""
