"""Virtual environments with a small stand-in for TVM."""

import os
import sysconfig
import time
import venv
from pathlib import Path

from support.lsp_client import PATIENCE_SECONDS

DIALECT = '''\
def prim_func(func=None, s_tir=False):
    """Parse a function."""


def evaluate(value):
    """Evaluate an expression."""


def warp_sum(value, width=32):
    """Add across a <b>warp</b>.

    Parameters
    ----------
    width : int
        How many lanes.
    """
'''
WARP_SUM_LINE = 8

# Valid only with the stand-in's builtins.
FORK_SCRIPT = """\
from tvm.script import tirx as T
@T.prim_func
def total():
    T.warp_sum(1)
"""


def write_tvm(folder, version="0.28.dev1", on_import="", dialect="tirx"):
    (folder / "tvm/script").mkdir(parents=True, exist_ok=True)
    (folder / "tvm/__init__.py").write_text(f"__version__ = {version!r}\n{on_import}\n")
    (folder / "tvm/script/__init__.py").touch()
    (folder / f"tvm/script/{dialect}.py").write_text(DIALECT)
    return folder / f"tvm/script/{dialect}.py"


def leave_mark(path):
    return f"open({str(path)!r}, 'a').close()"


def hang_with_child(path):
    """Source that starts a child, writes both process ids to a file, and never ends."""
    return f"""
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open({str(path)!r} + ".new", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.replace(file.name, {str(path)!r})
time.sleep(600)
"""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(path):
    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    return not any(map(is_running, path.read_text().split()))


class Environment:
    def __init__(self, prefix):
        venv.create(prefix, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": str(prefix), "platbase": str(prefix)})
        self.prefix = prefix
        self.python = str(Path(paths["scripts"], "python" + sysconfig.get_config_var("EXE")))
        self.packages = Path(paths["purelib"])

    def install(self, **kwargs):
        return write_tvm(self.packages, **kwargs)
