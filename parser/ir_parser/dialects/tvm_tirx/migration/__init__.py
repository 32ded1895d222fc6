"""Rewrites a file that is written for TVM 0.27. This is imported only when a user asks for it."""
