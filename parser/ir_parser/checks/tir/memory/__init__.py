"""Checks of which elements a function reads and writes."""
