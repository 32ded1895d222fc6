"""The warm process. It imports the compiler once, and runs each job in a child that can be lost."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import importlib
import json
import os
import resource
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import job
from .drivers.base import Driver
from .messages import CANCEL, JobReport, JobRequest

_IDLE_SECONDS = 15 * 60
_MEMORY_BYTES = 4 << 30
"""What a job may allocate beyond what the compiler took to start."""
_LOG_TAIL_BYTES = 64 << 10
_LARGEST_FILE_BYTES = 256 << 20
_NICENESS = 5
"""Enough for typing to come first. Much more would starve a job on a busy machine, until its time is up."""
_GRACE_SECONDS = 5
_STACK_SECONDS = 0.5
"""The time that a job has to say where it stands, once its own is up."""
_PR_SET_CHILD_SUBREAPER = 36


class _Channel:
    """Standard input and output, taken away from the compiler and the user's code."""

    def __init__(self) -> None:
        self.input, self._output = os.dup(0), os.fdopen(os.dup(1), "w", encoding="utf-8")
        self._unread = b""
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, part: JobReport) -> None:
        # The first line break ends whatever a killed job, or Python's start-up, left unfinished.
        with contextlib.suppress(BrokenPipeError):
            print(f"\n{json.dumps(part)}", file=self._output, flush=True)

    def close_output(self) -> None:
        self._output.close()

    def receive(self, seconds: float, ended: int | None = None) -> str | None:
        """Return the next line, "" if ir-lsp has gone, or None after the time or once `ended` is readable."""
        while b"\n" not in self._unread:
            watched = [self.input] if ended is None else [self.input, ended]
            if self.input not in select.select(watched, [], [], max(seconds, 0))[0]:
                return None
            if not (more := os.read(self.input, 1 << 20)):
                return ""
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode()


def serve(driver_name: str, package: str) -> NoReturn:
    """Serve jobs until standard input closes. The current folder is the program's own, and goes with it."""
    channel, home = _Channel(), Path.cwd()
    os.nice(max(0, _NICENESS - os.nice(0)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        # A process that leaves its job's group then comes to this one, and not to init.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        driver = _load(driver_name, package, channel, home)
        while driver and (line := channel.receive(_IDLE_SECONDS)):
            if line != CANCEL and not _supervise(driver, json.loads(line), channel):
                break
    except BaseException:
        traceback.print_exc()
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)  # The compiler's threads and exit handlers could hang or crash.


def _load(driver_name: str, package: str, channel: _Channel, home: Path) -> Driver | None:
    def watch() -> None:
        channel.close_output()
        closing = select.poll()
        closing.register(channel.input, select.POLLHUP)
        closing.poll()
        shutil.rmtree(home, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    # An import may hang while it holds the GIL, so another process watches for the end of ir-lsp.
    watcher = _fork(watch)
    try:
        driver: Driver = importlib.import_module(f".drivers.{driver_name}", __package__).load(package)
    except BaseException as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == package.partition(".")[0]
        channel.send({"version": ""} if is_absent else {"raised": job.describe(error, "")})
        return None
    finally:
        os.kill(watcher, signal.SIGKILL)
        os.waitpid(watcher, 0)
    gc.freeze()  # A collection in a child would copy every page of the compiler's objects.
    channel.send({"version": driver.version})
    return driver


def _fork(work: Callable[[], object]) -> int:
    sys.stdout.flush()
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _supervise(driver: Driver, request: JobRequest, channel: _Channel) -> bool:
    """Run one job to its end, and return whether ir-lsp is still there."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
    ended, alive = os.pipe()
    own = _children()

    def work() -> None:
        _isolate(folder, log.fileno(), request["seconds"])
        job.run(driver, request, channel.send, folder)
        with contextlib.suppress(OSError, ValueError):  # The job may have filled or closed its output.
            sys.stdout.flush()
        os.write(alive, b".")  # A process that the job started may hold the pipe open.

    with tempfile.TemporaryFile(dir=folder) as log:
        deadline, child = time.monotonic() + request["seconds"], _fork(work)
        os.close(alive)
        interruption = channel.receive(request["seconds"], ended)
        last: JobReport = {}
        if time.monotonic() >= deadline:
            last["problem"] = f"it took more than {request['seconds']:g} seconds"
            os.kill(child, signal.SIGALRM)
            select.select([ended], [], [], _STACK_SECONDS)
        for kill in (os.kill, os.killpg):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        last["status"] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        while strays := _children() - own:
            for stray in strays:
                os.kill(stray, signal.SIGKILL)
                os.waitpid(stray, 0)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        last["log"] = log.read().decode(errors="replace")
    os.close(ended)
    shutil.rmtree(folder, ignore_errors=True)
    channel.send(last)
    return interruption != ""


def _children() -> set[int]:
    """Return the ids of this process's children. Only Linux lists them."""
    with contextlib.suppress(OSError):
        return {*map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())}
    return set()


def _isolate(folder: Path, log: int, seconds: float) -> None:
    """Give a job its own process group, folder, output and limits."""
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
    faulthandler.enable(2)
    faulthandler.register(signal.SIGALRM, 2, chain=True)
    signal.alarm(int(seconds) + _GRACE_SECONDS)  # This ends the job if the supervisor itself is killed.
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    limits = {resource.RLIMIT_DATA: resident + _MEMORY_BYTES, resource.RLIMIT_FSIZE: _LARGEST_FILE_BYTES}
    for kind, most in limits.items():
        with contextlib.suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(kind, (most, most))
