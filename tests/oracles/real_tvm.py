"""Asks the real TVM. It runs in a child process, because bad IR can crash it."""

import contextlib
import importlib
import multiprocessing
import os
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

_PATIENCE_SECONDS = 60
_workers = {}


class Verdict(NamedTuple):
    accepted: bool
    detail: object
    """The answer of `inspect` if accepted, and otherwise the reason."""


def _nothing(names):
    return None


def run(source, inspect=_nothing, files=None):
    """Run a Python file, with `files` beside it, and give its globals to `inspect`, a module's function."""
    if inspect not in _workers:
        _workers[inspect] = _start(inspect)
    process, connection = _workers[inspect]
    connection.send({**(files or {}), "case.py": source})
    verdict, is_spent = Verdict(False, "TVM crashed, or the file never ends"), True
    if connection.poll(_PATIENCE_SECONDS):
        with contextlib.suppress(EOFError):
            verdict, is_spent = connection.recv()
    if is_spent:
        process.kill()
        del _workers[inspect]
    return verdict


def _start(inspect):
    for name in ("tvm.relax", "tvm.script.relax", "tvm.script.tirx"):
        importlib.import_module(name)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    with warnings.catch_warnings(action="ignore"):
        process = context.Process(target=_serve, args=(theirs, inspect), daemon=True)
        process.start()
    theirs.close()
    return process, ours


def _serve(connection, inspect):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    warnings.simplefilter("ignore")
    builder = importlib.import_module("tvm.script.ir_builder").IRBuilder
    # Some failures leave TVM's builder entered, which would change the verdict on later modules.
    while not builder.is_in_scope():
        files = connection.recv()
        with tempfile.TemporaryDirectory() as folder:
            connection.send((_answer(folder, files, inspect), builder.is_in_scope()))


def _answer(folder, files, inspect):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    loaded = set(sys.modules)
    sys.path.insert(0, folder)
    try:
        return Verdict(True, inspect(runpy.run_path(str(Path(folder, "case.py")))))
    except Exception as error:
        return Verdict(False, f"{type(error).__name__}: {error}")
    finally:
        sys.path.remove(folder)
        for name in set(sys.modules) - loaded:
            if (getattr(sys.modules[name], "__file__", None) or "").startswith(folder):
                del sys.modules[name]
