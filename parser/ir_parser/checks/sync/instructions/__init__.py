"""The table of instructions, and the effect of each on the simulated GPU."""
