"""Checks of how threads are launched and synchronised."""
