"""The order of work on the analysing thread."""

import threading

import pytest

from ir_lsp.protocol.session import jobs
from ir_lsp.protocol.session.jobs import Effort, Jobs
from ir_parser import analyze
from support.scripts import VALID


def run(first, *later):
    """Submit the later jobs while the first is running, and return the order in which they all end."""
    queue, order, started, submitted = Jobs(), [], threading.Event(), threading.Event()

    def hold():
        started.set()
        submitted.wait()
        first()
        order.append("first")

    futures = [queue.submit("long", Effort.MUCH, hold)]
    started.wait()
    futures += [
        queue.submit(subject, effort, lambda n=name: order.append(n)) for name, subject, effort in later
    ]
    submitted.set()
    for future in futures:
        future.result(60)
    return order


def test_quick_jobs_go_first_but_each_document_keeps_its_order():
    later = [("open", "a", Effort.MUCH), ("close", "a", Effort.NONE), ("hover", "b", Effort.LITTLE)]
    assert run(lambda: None, *later) == ["first", "hover", "open", "close"]


def test_an_analysis_gives_way_to_quick_jobs_about_other_documents(monkeypatch):
    monkeypatch.setattr(jobs, "_PATIENCE_SECONDS", -1)
    later = [("own", "long", Effort.LITTLE), ("open", "a", Effort.MUCH), ("hover", "b", Effort.LITTLE)]
    assert run(lambda: analyze(VALID), *later) == ["hover", "first", "own", "open"]


def test_a_job_that_fails_leaves_the_thread_at_work():
    queue = Jobs()
    with pytest.raises(ZeroDivisionError):
        queue.submit("a", Effort.NONE, lambda: 1 / 0).result(60)
    assert queue.submit("a", Effort.NONE, lambda: 1).result(60) == 1
