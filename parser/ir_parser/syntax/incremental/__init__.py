"""Parses an edited text again, and keeps the syntax nodes that the edit did not touch."""
