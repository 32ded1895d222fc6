"""The options and fixtures of the whole test run. docs/contributing.md describes them."""

import os
import sys

# Tests start hundreds of processes. Without cached bytecode, each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run the tests marked `long`, and seeded tests at full size"
    )


def pytest_configure(config):
    if config.getoption("--long"):
        os.environ["IR_LSP_LONG_TESTS"] = "1"


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("IR_LSP_LONG_TESTS"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
