"""Opening or checking a workspace runs none of its code, and no program of its choosing."""

import json
import os
import subprocess
import sys

import pytest

from support.lsp_client import PATIENCE_SECONDS, RICH, Client, at, command
from support.scripts import BODY_COLUMN, BODY_LINE, kernel

pytestmark = pytest.mark.skipif(os.name != "posix", reason="plants shell scripts")

# Python tells an audit hook of all code that it runs and every program that it starts.
AUDIT = """
import os, sys
def audit(event, arguments):
    if event == "exec":
        suspect = arguments[0].co_filename.startswith((os.getcwd(), "<ir-lsp", "<unknown"))
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
        suspect = str(arguments[0]) != sys.executable
    else:
        return
    if suspect:
        with open(os.path.join(os.getcwd(), "..", "ran"), "a") as log:
            print(event, arguments, file=log)
sys.addaudithook(audit)
"""
PROGRAMS = ["python", "python3", "git", ".venv/bin/python", "venv/bin/python", "bin/python"]
MODULES = [
    *(
        "sitecustomize",
        "usercustomize",
        "conftest",
        "setup",
        "neighbour",
        "package/__init__",
        "package/inner",
    ),
    *("tvm/__init__", "tilelang/__init__", "numpy", "tqdm", "platformdirs", "pygls/__init__"),
    *("argparse", "json", "pickle", "signal", "socket", "multiprocessing/__init__"),
]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Everything in it that could be run leaves the file `ran` beside it."""
    top, marker = tmp_path / "workspace", tmp_path / "ran"
    code = f"open({str(marker)!r}, 'w')"
    host = f"""
import os, neighbour
from package.inner import SIZE
{code}
exec({code!r}), eval({code!r}), __import__("os").system("touch {marker}")
class Meta(type):
    def __new__(*_): {code}
class Sized(metaclass=Meta):
    size = {code}
def helper(default={code}) -> {code}:
    return "{{0.__class__}}{{0.nothing}}".format(SIZE), {code}
# ir-lsp: let n={code}
@T.prim_func
def other(B: T.Buffer((SIZE, neighbour.SIZE, helper(), Sized().size, {code!r}))):
    T.evaluate({code})
"""
    script = kernel("A[i] = 0.0") + host
    cells = [
        {"cell_type": "code", "source": source} for source in (f"!touch {marker}", "%run setup.py", script)
    ]
    files = {
        **{f"{name}.py": f"SIZE = 4\n{code}\n" for name in MODULES},
        **dict.fromkeys(PROGRAMS, f"#!/bin/sh\n: > {marker}\n"),
        "kernel.py": script,
        "coded.py": "# coding: neighbour\n",
        "notebook.ipynb": json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": f"{top}/python"}}}),
        "startup.pth": f"import os; {code}\n",
        "pyproject.toml": f'[tool.ir-lsp]\npython = "{top}/python"\n',
        ".venv/pyvenv.cfg": "",
        ".python-version": f"{top}/python",
        ".env": f"VIRTUAL_ENV={top}/.venv\n",
        ".git/config": f"[core]\nfsmonitor = {top}/python\n",
    }
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)
        (top / name).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "bin", os.environ["PATH"]]))
    monkeypatch.setenv("IR_LSP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("VIRTUAL_ENV", ".venv")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    yield top
    assert not marker.exists(), marker.read_text()


# Reading the real TVM is slow, and starts from the same folder and environment as looking for it does.
LOCATE_ONLY = """
from ir_parser.catalog.installed import installation as installed
def give_up(*_):
    raise installed.ExtractionError("it was looked for")
def load(*arguments, real=installed.load_installation, **options):
    real(*arguments, **options) or give_up()
installed._extract, installed.load_installation = give_up, load
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_check(workspace, method):
    patch = f"{AUDIT}{LOCATE_ONLY}import multiprocessing; multiprocessing.set_start_method({method!r})"
    result = check(workspace, command("check", ".", "--jobs", "2", patch=patch))
    assert "`python` is ignored here" in result.stderr
    assert "kernel.py:5:9" in result.stdout and "notebook.ipynb:cell 3:5:9" in result.stdout


def test_check_and_fix_as_a_module(workspace):
    assert "kernel.py:5:9" in check(workspace, command("check", ".", "--fix")).stdout


def test_the_server(workspace, tmp_path):
    with Client(AUDIT + LOCATE_ONLY, cache=tmp_path / "cache", cwd=workspace) as client:
        client.initialize(workspace, RICH)
        text = (workspace / "kernel.py").read_text()
        document = client.open(workspace / "kernel.py", text)
        assert "index-count" in document.codes()
        for column in range(0, 90, 3):
            document.hover(text.count("\n") - 2, column)
        place = {"textDocument": document.id, "position": at(BODY_LINE, BODY_COLUMN)}
        assert client.request("textDocument/references", **place, context={"includeDeclaration": True})
        client.request("workspace/symbol", query="fill")
        while "it was looked for" not in client.expect("window/showMessage")["params"]["message"]:
            pass


def test_the_traps_do_spring(workspace):
    for arguments in ([sys.executable, "-c", "import json"], ["python"]):
        subprocess.run(arguments, cwd=workspace, check=False, capture_output=True)
        (workspace.parent / "ran").unlink()


def check(workspace, arguments):
    return subprocess.run(arguments, cwd=workspace, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
