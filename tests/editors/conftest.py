"""The environment in which the tests run real editors."""

import os
import shutil
import sysconfig
import venv

import pytest

from support.requirements import require


@pytest.fixture(scope="session")
def program():
    return lambda name: require(shutil.which(name), f"this editor test needs `{name}` on PATH")


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """That of a user who has ir-lsp on PATH, no TVM, and no settings."""
    home = tmp_path_factory.mktemp("home")
    venv.create(home / "without-tvm", symlinks=os.name != "nt")
    return {
        **os.environ,
        **{f"XDG_{kind}_HOME": str(home / kind) for kind in ("CACHE", "CONFIG", "DATA", "STATE")},
        "VIRTUAL_ENV": str(home / "without-tvm"),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    }
