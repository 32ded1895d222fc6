"""The real tools that judge scripts. Each runs in a process of its own, and may have its own interpreter.

To add one, write a module in `oracles/adapters/` and add a row to `TOOLS`. An adapter defines `load()`,
which imports the tool. It may define `judge(names)`, which gets the globals of a file that has run and raises
if the tool rejects them, and `is_spoilt()`, which says that a failure left the tool unfit for the next case.
"""

import atexit
import importlib
import importlib.util
import multiprocessing
import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

import pytest

from oracles import worker
from support.folders import ROOT
from support.requirements import require

# TVM calls `inspect.stack()` for each script. That searches every module for each frame of a frozen one,
# such as `runpy`, which takes three times as long as parsing.
_OPTIONS = "-P", "-X", "frozen_modules=off"


class Verdict(NamedTuple):
    accepted: bool
    detail: object
    """The function's result if the tool accepted the input, and otherwise the reason."""


class RealTool:
    """The interpreter is the one that IR_LSP_<NAME>_PYTHON names, or this one if it has `local_package`."""

    def __init__(self, name, local_package=None):
        self._variable = f"IR_LSP_{name.upper()}_PYTHON"
        self._name, self._adapter = name, f"oracles.adapters.{name}"
        self._local_package = local_package
        self._connection = None

    @property
    def python(self):
        """The tool's interpreter. A test that asks for one that is absent is skipped."""
        is_local = self._local_package and importlib.util.find_spec(self._local_package)
        found = os.environ.get(self._variable) or (is_local and sys.executable)
        return require(found, f"set {self._variable} to a Python interpreter that has {self._name}")

    def run(self, source, inspect=None, files=None):
        """Run a Python file with `files` beside it, and give its globals to `inspect` or to the adapter."""
        inspect = inspect or getattr(importlib.import_module(self._adapter), "judge", None)
        return self.call(worker.run_file, {**(files or {}), "case.py": source}, inspect)

    def call(self, function, *arguments):
        """Call a function in the tool's process, which must be able to import it."""
        connection = self._connection or self._start()
        # If the test is interrupted, the answer to this call must not reach the next one.
        self._connection = None
        connection.send((function, arguments))
        answer = self._receive(connection)
        self._connection = connection
        return Verdict(*answer)

    def _start(self):
        python, (ours, theirs) = self.python, multiprocessing.Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        process = subprocess.Popen(
            [python, *_OPTIONS, "-m", worker.__name__, str(theirs.fileno()), self._adapter],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (ROOT / "tests", ROOT)))},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )
        theirs.close()
        for finish in (self._log.close, process.wait, process.kill, ours.close):
            atexit.register(finish)
        self._receive(ours)
        return ours

    def _receive(self, connection):
        try:
            if answer := connection.recv():
                return answer
        except EOFError:
            pass
        self._log.seek(0)
        pytest.fail(
            f"the process of {self._name} failed:\n{self._log.read()[-3000:].decode(errors='replace')}"
        )


TOOLS = {
    "tvm": RealTool("tvm", local_package="tvm"),
    "tvm_tirx": RealTool("tvm_tirx"),
    "tilelang": RealTool("tilelang"),
    "tirx_lite": RealTool("tirx_lite"),
}
