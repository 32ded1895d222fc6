"""Finds the scripts that are not plain Python files: printed IR, and strings that are parsed as scripts."""
