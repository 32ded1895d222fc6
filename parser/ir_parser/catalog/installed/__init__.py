"""Reads the catalog and the docstrings of a package in the user's own interpreter."""
