"""The simulated GPU: warps, barriers, memory, and the order between their events."""
