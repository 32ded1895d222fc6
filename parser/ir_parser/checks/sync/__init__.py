"""Finds deadlocks and races by simulating one cluster of a GPU kernel."""
