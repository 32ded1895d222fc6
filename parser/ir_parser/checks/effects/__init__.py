"""Finds what a function does to memory, and for which values of its loop variables."""
