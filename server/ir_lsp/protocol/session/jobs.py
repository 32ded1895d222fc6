"""The order in which the analysing thread takes its work.

Jobs about one document run in the order given. Across documents the quickest go first, and a job that has
run for a while lets quick ones through at its next pause. So opening a long file holds up no other.
Deep work goes last, and at each pause lets every other job through, those about its own document included.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from ir_parser.queries.syntax import on_pause

Answer = TypeVar("Answer")

# The analysis recurses on the syntax tree, and a thread's default stack is as small as 128 KB.
_STACK_BYTES = 128 * 1024 * 1024
_PATIENCE_SECONDS = 0.02


class Effort(IntEnum):
    NONE = 0
    LITTLE = 1
    """The job analyses only what an edit changed."""
    MUCH = 2
    """The job analyses whole files."""
    DEEP = 3
    """The job runs the deep tier. It needs a subject of its own, so that it holds up no other job."""


class _Job(NamedTuple):
    subject: Hashable
    effort: Effort
    work: Callable[[], object]
    future: Future[Any]


class Jobs:
    def __init__(self) -> None:
        self._waiting: list[_Job] = []
        self._arrival = threading.Condition()
        self._running: dict[Hashable, tuple[Effort, float]] = {}
        """The effort and start time of each subject's running job. The last has interrupted the others."""
        threading.stack_size(_STACK_BYTES)
        threading.Thread(target=self._serve, name="analysis", daemon=True).start()

    def submit(self, subject: Hashable, effort: Effort, work: Callable[[], Answer]) -> Future[Answer]:
        job = _Job(subject, effort, work, Future())
        with self._arrival:
            self._waiting.append(job)
            self._arrival.notify()
        return job.future

    def is_running(self, subject: Hashable) -> bool:
        return subject in self._running

    def is_awaited(self, subject: Hashable) -> bool:
        """Whether a job about this subject is waiting."""
        with self._arrival:
            return any(job.subject == subject for job in self._waiting)

    def _serve(self) -> None:
        on_pause.set(self._give_way)
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting)
            self._run_next(Effort.DEEP)

    def _give_way(self) -> None:
        if not self._waiting:
            return
        effort, start = next(reversed(self._running.values()))
        is_long = time.monotonic() - start > _PATIENCE_SECONDS
        if effort is Effort.DEEP:
            while self._run_next(Effort.DEEP if is_long else Effort.MUCH):
                pass
        elif is_long:
            while self._run_next(Effort.LITTLE):
                pass

    def _run_next(self, most: Effort) -> bool:
        with self._arrival:
            job = self._next(most)
            if job is None:
                return False
            self._waiting.remove(job)
        if job.future.set_running_or_notify_cancel():
            self._running[job.subject] = job.effort, time.monotonic()
            try:
                job.future.set_result(job.work())
            except BaseException as error:
                job.future.set_exception(error)
            del self._running[job.subject]
        return True

    def _next(self, most: Effort) -> _Job | None:
        firsts: dict[Hashable, _Job] = {}
        for job in self._waiting:
            if job.subject not in self._running:
                firsts.setdefault(job.subject, job)
        ready = (job for job in firsts.values() if job.effort <= most)
        return min(ready, key=lambda job: job.effort, default=None)
