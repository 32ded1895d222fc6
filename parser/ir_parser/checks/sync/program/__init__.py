"""Translates a kernel's IR into the steps that the simulated warps run."""
