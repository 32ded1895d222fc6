"""What a test does when a program that it needs is not installed."""

import os

import pytest


def require(found, message):
    """Return `found` if it is true. Otherwise skip the test, or fail it if IR_LSP_REQUIRE_TOOLS is set."""
    give_up = pytest.fail if os.environ.get("IR_LSP_REQUIRE_TOOLS") else pytest.skip
    return found or give_up(message)
