"""Finds every mention of a variable, within a file and across files."""
