"""The options and fixtures of the whole test run. See docs/development/contributing.md."""

import os
import subprocess
import sys
import tempfile
import venv

import pytest

from support import replay_check
from support.lsp_client import PATIENCE_SECONDS, command

# Tests start hundreds of processes. Without cached bytecode, each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run the tests marked `long`, and seeded tests at full size"
    )


def pytest_configure(config):
    # The tests neither read nor fill the developer's own cache.
    cache = tempfile.TemporaryDirectory(prefix="ir-lsp-cache-")
    config.add_cleanup(cache.cleanup)
    os.environ["IR_LSP_CACHE_DIR"] = cache.name
    if config.getoption("--long"):
        os.environ["IR_LSP_LONG_TESTS"] = "1"


def pytest_xdist_auto_num_workers(config):
    """Use every core for the whole suite. A few chosen tests finish sooner without workers."""
    return 0 if config.args_source is config.ArgsSource.ARGS or config.getoption("keyword") else None


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("IR_LSP_LONG_TESTS"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session", autouse=True)
def _check_every_replay():
    with pytest.MonkeyPatch.context() as patch:
        replay_check.install(patch)
        yield


@pytest.fixture(scope="session")
def environment_without_tvm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder


@pytest.fixture
def no_installed_tvm(environment_without_tvm, monkeypatch):
    """Keep the developer's TVM, and the cache of it, out of what `auto` means."""
    monkeypatch.setenv("VIRTUAL_ENV", str(environment_without_tvm))


@pytest.fixture
def run(tmp_path, no_installed_tvm):
    """Return a function that writes `files` into a folder, and runs `ir-lsp` there."""

    def run(
        *arguments, files=None, patch=None, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment
    ):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return subprocess.run(
            command(*arguments, patch=patch),
            cwd=tmp_path,
            env={
                **os.environ,
                "PYTHONIOENCODING": "utf-8",
                "NO_COLOR": "",
                "TERM": "xterm",
                "GITHUB_WORKSPACE": "",
                **environment,
            },
            stdout=stdout,
            stderr=stderr,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )

    return run
