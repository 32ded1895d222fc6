"""Finds the user's interpreter, and runs our program in it, apart from the workspace."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

_PROGRAM = Path(__file__).with_name("program.py")
_POLL_SECONDS = 0.1
_LONGEST_REASON = 300
_LOG_TAIL_BYTES = 4096
_IN_ENVIRONMENT = ("Scripts/python.exe", "python.exe") if os.name == "nt" else ("bin/python", "bin/python3")
# On Windows, `python3` is often only a link to the app store.
_COMMANDS = ("python",) if os.name == "nt" else ("python", "python3")


class ExtractionError(Exception):
    """Why an installation cannot be read, as a clause for the user."""


def find_interpreter(python: str | None, package: str) -> Path:
    """Return the interpreter in which to look for a package.

    Links stay unresolved, since a virtual environment uses one.
    """
    if not python:
        return _default_interpreter(package)
    named = os.path.expanduser(python)  # noqa: PTH111 (a Path would drop a leading `./`)
    if Path(named).name != named and not Path(named).is_absolute():
        raise ExtractionError(f"`python` must be an absolute path or a command on PATH, not `{python}`")
    found = "\0" not in named and shutil.which(named, path=_absolute_entries("PATH"))
    if not found or not Path(found).is_absolute():
        raise ExtractionError(f"there is no interpreter `{python}`")
    return Path(found)


def _default_interpreter(package: str) -> Path:
    prefixes = (Path(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    candidates = [
        str(prefix / name) for prefix in prefixes if prefix.is_absolute() for name in _IN_ENVIRONMENT
    ]
    # An editor names the interpreter itself, since one prefix, such as /usr, may hold several.
    candidates.insert(0, os.environ.get("IR_LSP_DEFAULT_PYTHON", ""))
    if find_spec(package) is None:
        # `uv tool` and `pipx` give us an environment of our own, and the user's packages are elsewhere.
        candidates += _COMMANDS
    found = (shutil.which(candidate, path=_absolute_entries("PATH")) for candidate in candidates)
    return Path(next((path for path in found if path and Path(path).is_absolute()), sys.executable))


class Interpreter:
    """Runs our program in the user's interpreter. All the runs share one time limit."""

    def __init__(self, path: Path, seconds: float, cancelled: Callable[[], bool]) -> None:
        self.path = path
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._cancelled = cancelled

    def ask(self, *task: str) -> dict[str, Any]:
        # Files, not pipes: a stray child that holds a pipe open would hold us up.
        try:
            with (
                tempfile.TemporaryDirectory(prefix="ir-lsp-", ignore_cleanup_errors=True) as empty,
                tempfile.TemporaryFile() as output,
                tempfile.TemporaryFile() as log,
            ):
                if status := self._run(task, empty, output, log):
                    raise ExtractionError(f"{self.path} {explain_failure(status, log)}")
                output.seek(0)
                with contextlib.suppress(ValueError):
                    if isinstance(answer := json.load(output), dict):
                        return answer
        except OSError as error:
            raise ExtractionError(f"{self.path} could not be run: {error.strerror}") from None
        raise ExtractionError(f"{self.path} ended without an answer")

    def _run(self, task: tuple[str, ...], folder: str, output: IO[bytes], log: IO[bytes]) -> int:
        # A group, not a session: Linux shares the CPU evenly between sessions, whatever their niceness.
        with subprocess.Popen(
            [self.path, _PROGRAM, *task],
            cwd=folder,
            env=isolated_environment(),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=log,
            process_group=None if os.name == "nt" else 0,
        ) as process:
            try:
                while not self._cancelled():
                    if time.monotonic() > self._deadline:
                        raise ExtractionError(f"{self.path} took more than {self._seconds:g} seconds")
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        return process.wait(_POLL_SECONDS)
                raise ExtractionError("it was cancelled")
            finally:
                with contextlib.suppress(OSError):
                    if hasattr(os, "killpg"):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.kill()


def isolated_environment() -> dict[str, str]:
    paths = {name: _absolute_entries(name) for name in ("PATH", "PYTHONPATH")}
    return {**os.environ, **paths, "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1"}


def _absolute_entries(variable: str) -> str:
    entries = os.environ.get(variable, "").split(os.pathsep)
    return os.pathsep.join(entry for entry in entries if Path(entry).is_absolute())


def explain_failure(status: int, log: IO[bytes]) -> str:
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
    lines = log.read().decode(errors="replace").strip().splitlines()
    # An exception's message may run over several lines, which follow the traceback's last frame.
    last_frame = max((n for n, line in enumerate(lines) if line.startswith('  File "')), default=None)
    after = lines[-1:] if last_frame is None else lines[last_frame:]
    reason = next((line for line in after if not line.startswith(" ")), "")
    return f"failed with `{reason[:_LONGEST_REASON]}`" if reason else f"ended with status {status}"
