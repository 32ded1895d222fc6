"""Keeps one warm process for each interpreter and package, and hands it jobs."""

from __future__ import annotations

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ir_parser.catalog.installed.interpreter import (
    ExtractionError,
    explain_failure,
    find_interpreter,
    isolated_environment,
)
from ir_parser.compiler.program.messages import CANCEL, IMPORTING, JobReport, JobRequest, NoVerdict
from ir_parser.syntax.pauses import Cancelled
from ir_parser.workspace.language import Package

_PROGRAM = Path(__file__).with_name("program") / "start.py"
_POLL_SECONDS = 0.05
_IMPORT_SECONDS = 300
_GRACE_SECONDS = 10

Listener = Callable[[JobReport], object]


class Compilers:
    """The warm processes. Any thread may use them, and jobs for one process wait for each other."""

    def __init__(self) -> None:
        self._processes: dict[tuple[Path, Package], _Process] = {}
        self._turns: dict[tuple[Path, Package], threading.Lock] = {}

    def run(
        self,
        python: str | None,
        package: Package,
        request: JobRequest,
        listener: Listener,
        cancelled: Callable[[], bool],
    ) -> JobReport:
        """Run a job. Raise `NoVerdict` if the compiler cannot be started, and `Cancelled` if asked to."""
        if not hasattr(os, "fork"):
            raise NoVerdict("compiling needs Linux or macOS; on Windows, use WSL")
        try:
            key = find_interpreter(python, package.name), package
        except ExtractionError as error:
            raise NoVerdict(str(error)) from None
        turn = self._turns.setdefault(key, threading.Lock())
        while not turn.acquire(timeout=_POLL_SECONDS):
            if cancelled():
                raise Cancelled
        try:
            if key in self._processes and self._processes[key].has_ended():
                self._processes.pop(key).close()
            if key not in self._processes:
                self._processes[key] = _Process(key[0], package)
            return self._processes[key].run(request, listener, cancelled)
        except NoVerdict:
            if process := self._processes.pop(key, None):
                process.close()
            raise
        finally:
            turn.release()

    def close(self) -> None:
        """End the processes now. They also end by themselves when this one does."""
        while self._processes:
            self._processes.popitem()[1].close()


class _Process:
    def __init__(self, interpreter: Path, package: Package) -> None:
        self._interpreter, self._package = interpreter, package
        self._version: str | None = None
        self._unread = b""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._folder = tempfile.mkdtemp(prefix="ir-lsp-")
        # Torch must not start CUDA to count the devices, since a forked child could then not use it.
        environment = {**isolated_environment(), "PYTORCH_NVML_BASED_CUDA_CHECK": "1", "TVM_BACKTRACE": "0"}
        try:
            self._child = subprocess.Popen(
                [interpreter, _PROGRAM, package.driver, package.name],
                cwd=self._folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                process_group=0,
            )
        except OSError as error:
            shutil.rmtree(self._folder)
            raise NoVerdict(f"{interpreter} could not be run: {error.strerror}") from None

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def run(self, request: JobRequest, listener: Listener, cancelled: Callable[[], bool]) -> JobReport:
        if self._version is None:
            listener({"stage": IMPORTING})
            self._version = self._await_import(cancelled)
        outcome: JobReport = {"version": self._version}
        is_cancelled = False
        self._send(json.dumps(request))
        for part in self._parts(request["seconds"] + _GRACE_SECONDS):
            if part:
                notes = [*outcome.get("notes", ()), *part.get("notes", ())]
                outcome.update({**part, "notes": notes})
                listener(part)
            if "status" in outcome:
                break
            if not is_cancelled and (is_cancelled := cancelled()):
                self._send(CANCEL)
        if is_cancelled:
            raise Cancelled
        return outcome

    def _await_import(self, cancelled: Callable[[], bool]) -> str:
        parts, title = self._parts(_IMPORT_SECONDS), self._package.title
        while not (part := next(parts)):
            if cancelled():
                raise Cancelled
        if raised := part.get("raised"):
            reason = raised["message"].strip().partition("\n")[0]
            raise NoVerdict(f"{self._interpreter} cannot import {title}: {raised['kind']}: {reason}")
        if not part["version"]:
            command = f"pip install {self._package.distribution or self._package.name}"
            raise NoVerdict(
                f"{self._interpreter} has no {title}; install it there with `{command}`, "
                "or name another interpreter with `--python` or the `python` setting"
            )
        return part["version"]

    def _send(self, line: str) -> None:
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):  # Reading then finds out why the process has ended.
            self._child.stdin.write(f"{line}\n".encode())
            self._child.stdin.flush()

    def _parts(self, seconds: float) -> Iterator[JobReport]:
        """Yield what the process sends, and an empty part now and then while it is silent."""
        assert self._child.stdout
        output, deadline = self._child.stdout.fileno(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            if b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                with contextlib.suppress(ValueError):
                    if line.startswith(b"{"):
                        yield json.loads(line)
            elif select.select([output], [], [], _POLL_SECONDS)[0] and (more := os.read(output, 1 << 20)):
                self._unread += more
            elif (status := self._child.poll()) is not None:
                raise NoVerdict(f"{self._interpreter} {explain_failure(status, self._log)}")
            else:
                yield {}
        raise NoVerdict(f"{self._interpreter} did not answer within {seconds:g} seconds")

    def close(self) -> None:
        assert self._child.stdin and self._child.stdout
        with contextlib.suppress(OSError):
            self._child.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        with contextlib.suppress(OSError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self._child.stdout.close()
        self._log.close()
        shutil.rmtree(self._folder, ignore_errors=True)
