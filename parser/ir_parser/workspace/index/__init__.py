"""Indexes over a finished analysis. Each is built when an editor feature first asks for it."""
