"""Sizes for seeded tests, which do a little work by default and all of it under `pytest --long`."""

import os


def scaled(quick, long):
    """Return `long` under `pytest --long`, and otherwise `quick`."""
    return long if os.environ.get("IR_LSP_LONG_TESTS") else quick


def sampled(items, every):
    """Return all items under `pytest --long`, and otherwise one in `every`."""
    return list(items)[:: scaled(every, 1)]
