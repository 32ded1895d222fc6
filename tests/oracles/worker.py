"""Runs in a real tool's interpreter, and answers the calls of `tools.RealTool`.

That interpreter has neither ir-lsp nor pytest, so this file uses only the standard library.
The tool is imported once. A forked child does the work, and is replaced when bad IR crashes it.
"""

import contextlib
import importlib
import os
import resource
import runpy
import signal
import sys
import tempfile
import warnings
from multiprocessing.connection import Connection
from pathlib import Path

CRASHED = False, "the tool crashed, or never ended"
_PATIENCE_SECONDS = 120
_MEMORY_BYTES = 8 * 2**30


def run_file(files, inspect):
    """Write the files, run `case.py`, and return what `inspect` makes of its globals."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        with importing_from(folder):
            names = runpy.run_path(str(Path(folder, "case.py")))
            return inspect and inspect(names)


@contextlib.contextmanager
def importing_from(folder):
    """Let the block import the modules of a folder, and forget them afterwards."""
    loaded = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - loaded:
            if (getattr(sys.modules[name], "__file__", None) or "").startswith(str(folder)):
                del sys.modules[name]


def _answer(function, arguments):
    # Some wrong kernels make a compiler run without end. The alarm kills this child.
    signal.alarm(_PATIENCE_SECONDS)
    try:
        return True, function(*arguments)
    except Exception as error:
        return False, f"{type(error).__name__}: {error}"
    finally:
        signal.alarm(0)


def _work(connection, request, is_spoilt):
    if sys.platform == "linux":
        with contextlib.suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    with contextlib.suppress(EOFError):
        connection.send(_answer(*request))
        while not is_spoilt():
            connection.send(_answer(*connection.recv()))
    os._exit(0)


def main(descriptor, adapter_name):
    warnings.simplefilter("ignore")
    connection, adapter = Connection(int(descriptor)), importlib.import_module(adapter_name)
    adapter.load()
    connection.send("ready")
    with contextlib.suppress(EOFError):
        while True:
            request = connection.recv()
            if os.fork() == 0:
                _work(connection, request, getattr(adapter, "is_spoilt", lambda: False))
            _, status = os.wait()
            if status:
                # A Python error in the child means that the request or the answer could not be sent.
                connection.send(CRASHED if os.WIFSIGNALED(status) else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
