import os
import subprocess
import venv

import pytest

from support.lsp_client import PATIENCE_SECONDS, command


@pytest.fixture(scope="session")
def environment_without_tvm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder


@pytest.fixture(autouse=True)
def _no_installed_tvm(environment_without_tvm, monkeypatch):
    """Keep the developer's TVM, and the cache of it, out of what `auto` means."""
    monkeypatch.setenv("VIRTUAL_ENV", str(environment_without_tvm))


@pytest.fixture
def run(tmp_path):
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
