"""Checks of the numbers that a function computes."""
