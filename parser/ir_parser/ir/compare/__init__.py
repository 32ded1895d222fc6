"""Structural comparison of two scripts."""
