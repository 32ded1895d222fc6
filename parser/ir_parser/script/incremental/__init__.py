"""Reuses the results of functions and statements that an edit did not affect."""
