"""Runs the user's own compiler on one script, on request, and reads what it says."""
