"""Runs work that may kill the process, as a None that reaches TVM's C++ does."""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

_SECONDS_PER_ATTEMPT = 20
_CPU_SECONDS_PER_CALL = 0.2

Attempt = Callable[[], Any]


def first_survivors(jobs: Sequence[Sequence[Attempt]]) -> list[Any]:
    """For each job, the JSON result of its first attempt that neither raises nor crashes, else None."""
    results: list[Any] = []
    crashes = 0
    while len(results) < len(jobs) and hasattr(os, "fork"):
        current, *later = jobs[len(results) :]
        if crashes == len(current):
            finished = [None]
            crashes = 0
        else:
            finished = _run_until_crash([current[crashes], *(job[0] for job in later)])
            crashes = 1 if finished else crashes + 1
        results += finished
    return results + [None] * (len(jobs) - len(results))


def call_briefly(function: Callable[[], Any]) -> Any:
    """Within an attempt, raise TimeoutError if the function does not return at once.

    Iterating over one of TVM's expressions never ends, and fills the memory.
    """
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS_PER_CALL)
    try:
        return function()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _time_out(*_: object) -> NoReturn:
    raise TimeoutError


def _run_until_crash(attempts: list[Attempt]) -> list[Any]:
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        _serve(attempts, writing)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        results = [json.loads(line) for line in pipe if line.endswith("\n")]
    os.waitpid(child, 0)
    return results


def _serve(attempts: list[Attempt], writing: int) -> NoReturn:
    try:
        resource = importlib.import_module("resource")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # TVM's own handler would print a backtrace.
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        signal.signal(signal.SIGVTALRM, _time_out)
        gc.freeze()  # A full collection of TVM's objects could pass for a hang.
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        with os.fdopen(writing, "w") as pipe:
            for attempt in attempts:
                signal.alarm(_SECONDS_PER_ATTEMPT)
                print(json.dumps(attempt()), file=pipe, flush=True)
    finally:
        os._exit(0)
