"""Turns half-typed Python into a syntax tree, and keeps as much of it as possible."""
