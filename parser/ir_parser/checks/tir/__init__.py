"""Bugs that TVM accepts. Each warning is demonstrated, by values for which the code goes wrong."""
