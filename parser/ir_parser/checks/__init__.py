"""Passes over finished IR."""
