"""Fuzzers. docs/limits.md says how to run them."""
