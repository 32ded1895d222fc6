import venv

import pytest


@pytest.fixture(scope="session")
def environment_without_tvm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder


@pytest.fixture(autouse=True)
def _no_installed_tvm(environment_without_tvm, monkeypatch):
    """Keep the developer's TVM, and the cache of it, out of what `auto` means."""
    monkeypatch.setenv("VIRTUAL_ENV", str(environment_without_tvm))
