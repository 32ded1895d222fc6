"""Bugs in Relax graphs that TVM accepts."""
