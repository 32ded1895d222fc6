"""Share files out among processes, and show how far that has got."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress

from ir_lsp.cli.checker import Checker
from ir_lsp.cli.progress import progress
from ir_lsp.cli.results import FileResult, Job, Problem

_Finished = Generator[tuple[Job, FileResult], None, None]

# Less than this is checked before another process would have started.
_BYTES_PER_PROCESS = 100_000
_MOST_PROCESSES = 61
"""Windows cannot wait for more processes than this."""

_checker: Checker
"""The checker of this worker process."""


def run(checker: Checker, jobs: Sequence[Job], processes: int | None) -> list[FileResult]:
    """Return the outcome of each job, in their order. By default, use as many processes as will help."""
    sizes = {job.path: _size(job) for job in jobs}
    processes = processes or min(_cores(), sum(sizes.values()) // _BYTES_PER_PROCESS)
    processes = min(processes, len(jobs), _MOST_PROCESSES)
    # Largest first, so that no process is left working alone at the end.
    queue = sorted(jobs, key=lambda job: -sizes[job.path])
    finished = _in_processes(checker, queue, processes) if processes > 1 else ((j, checker(j)) for j in queue)
    outcomes = {}
    with closing(finished), progress(len(jobs), sum(sizes.values())) as advance:
        for job, outcome in finished:
            outcomes[job.path] = outcome
            advance(sizes[job.path])
    return [outcomes[job.path] for job in jobs]


def _size(job: Job) -> int:
    try:
        return job.path.stat().st_size
    except (OSError, ValueError):
        return 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _in_processes(checker: Checker, jobs: list[Job], processes: int) -> _Finished:
    """Run jobs in workers. If one is killed, only a file that also fails alone stays unchecked."""
    pending = {job.path: job for job in jobs}
    while pending:
        with suppress(BrokenProcessPool), _pool(checker, processes) as pool:
            futures = {pool.submit(_work, job): path for path, job in pending.items()}
            for future in as_completed(futures):
                outcome = future.result()
                yield pending.pop(futures[future]), outcome
        for job in list(pending.values())[:processes]:
            yield pending.pop(job.path), _alone(checker, job)


def _alone(checker: Checker, job: Job) -> FileResult:
    with suppress(BrokenProcessPool), _pool(checker, 1) as pool:
        return pool.submit(_work, job).result()
    return FileResult(problems=[Problem(job.path, "the process that checked it was killed")])


@contextmanager
def _pool(checker: Checker, processes: int) -> Iterator[ProcessPoolExecutor]:
    # A worker that is not forked would start by importing modules from the folder that is being checked.
    os.environ["PYTHONSAFEPATH"] = "1"
    pool = ProcessPoolExecutor(processes, initializer=_start, initargs=(checker,))
    try:
        yield pool
    finally:
        # Workers write nothing, so there is no need to wait for them, after Ctrl-C or otherwise.
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start(checker: Checker) -> None:
    global _checker
    _checker = checker
    gc.disable()  # As in the parent. The checker collects between two files.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent acts on it.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _work(job: Job) -> FileResult:
    return _checker(job)
