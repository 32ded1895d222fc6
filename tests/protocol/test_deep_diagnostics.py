"""When the diagnostics of the deep tier reach the client, and that nothing else waits for them."""

import time

import pytest

from support.lsp_client import PATIENCE_SECONDS, PULL, PUSH, Client, span
from support.notebooks import Notebook

# The deep check of a function called `slow` pauses until the test releases it.
# Typing never pauses while `typing` is set.
HELD_CHECK = """
import asyncio, threading, time
from ir_lsp.protocol import server as factory
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.session import worker
from ir_parser.syntax.pauses import pause
from ir_parser.workspace.language import DEEP_CHECKS

state = {"held": False, "running": 0, "finished": 0, "typing": False}

def check(script, parser):
    if script.name == "slow":
        state["running"] += 1
        try:
            while state["held"]:
                pause()
        finally:
            state["running"] -= 1
        state["finished"] += 1
    return ()

async def complete_after_pause(self, whole, real=Diagnostics._complete_after_pause):
    while state["typing"]:
        await asyncio.sleep(0.005)
    await real(self, whole)

def create_server(version, real=factory.create_server):
    server = real(version)
    server.feature("probe/state")(lambda changes: state.update(changes._asdict() if changes else {}) or state)
    return server

DEEP_CHECKS.append(check)
Diagnostics._complete_after_pause, factory.create_server = complete_after_pause, create_server
worker._QUICK_SECONDS = QUICK
"""
FACTORY = """\
from tvm.script import tirx as T
def make(rows):
    @T.prim_func
    def slow(A: T.Buffer((rows,))):
        A[3] = 1.0
make(3)
"""
CORRECT = FACTORY.replace("make(3)", "make(4)")
REFRESH = "workspace/diagnostic/refresh"


def start(capabilities, quick_seconds=-1):
    return Client(HELD_CHECK.replace("= QUICK", f"= {quick_seconds}")).initialize(capabilities=capabilities)


@pytest.fixture(scope="module")
def process():
    with start(PULL) as client:
        yield client


@pytest.fixture
def pulling(process):
    yield process
    process.request("probe/state", held=False, typing=False, finished=0)
    process.forget()


def lines(items):
    return [item["range"]["start"]["line"] for item in items]


def wait_for(client, **wanted):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not wanted.items() <= client.request("probe/state", asked=True).items():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_pull_is_complete_after_opening_and_after_saving(pulling, path):
    pulling.request("probe/state", typing=True)
    document = pulling.open(path, FACTORY)
    assert document.codes() == ["out-of-bounds"]
    document.rewrite(CORRECT)
    assert document.codes() == ["out-of-bounds"]
    pulling.notify("textDocument/didSave", textDocument=document.id)
    assert document.codes() == []


def test_while_the_user_types_earlier_findings_follow_the_text(pulling, path):
    pulling.request("probe/state", typing=True)
    document = pulling.open(path, FACTORY)
    assert lines(document.diagnostics()) == [4]
    document.edit(4, 0, 0, "        A[0] = missing\n")
    assert lines(document.diagnostics()) == [4, 5]
    document.edit(5, 15, 16, "2")
    assert document.codes() == ["undefined-name"]
    pulling.request("probe/state", typing=False)
    pulling.expect(REFRESH)
    if document.codes() == ["undefined-name"]:  # That refresh was left over from another test's save.
        pulling.expect(REFRESH)
    assert document.codes() == ["undefined-name", "out-of-bounds"]


def test_neither_a_hover_nor_another_file_waits_for_deep_work(pulling, path):
    pulling.request("probe/state", held=True)
    document = pulling.open(path, FACTORY)
    pull = pulling.start("textDocument/diagnostic", textDocument=document.id)
    wait_for(pulling, running=1)
    assert "(3,)" in document.hover(4, 8)["contents"]["value"]
    other = pulling.open(path.with_name("other.py"), FACTORY.replace("slow", "quick"))
    assert other.codes() == ["out-of-bounds"]
    wait_for(pulling, running=1, finished=0)
    pulling.request("probe/state", held=False)
    assert lines(pulling.result(pull)["items"]) == [4]


def test_a_key_cancels_deep_work_and_is_answered_without_it(pulling, path):
    pulling.request("probe/state", held=True, typing=True)
    document = pulling.open(path, FACTORY)
    pull = pulling.start("textDocument/diagnostic", textDocument=document.id)
    wait_for(pulling, running=1)
    document.edit(4, 15, 18, "missing")
    assert [item["code"] for item in pulling.result(pull)["items"]] == ["undefined-name"]
    wait_for(pulling, running=0, finished=0)


def test_closing_a_document_cancels_its_deep_work(pulling, path):
    pulling.request("probe/state", held=True)
    document = pulling.open(path, CORRECT)
    document.rewrite(FACTORY)
    wait_for(pulling, running=1)
    document.close()
    wait_for(pulling, running=0, finished=0)


def test_a_notebook_is_complete_after_opening_and_after_saving(pulling, tmp_path):
    pulling.request("probe/state", typing=True)
    notebook = Notebook(pulling, tmp_path / "lesson.ipynb", a=FACTORY.removesuffix("make(3)\n"), b="make(3)")
    pulling.documents.append(notebook)
    assert notebook.codes("a") == ["out-of-bounds"]
    notebook.edit("b", span(0, 5, 6), "4")
    assert notebook.codes("a") == ["out-of-bounds"]
    pulling.notify("notebookDocument/didSave", notebookDocument={"uri": notebook.uri})
    assert notebook.codes("a") == []


def test_deep_findings_are_pushed_when_typing_pauses(path):
    with start(PUSH) as client:
        document = client.open(path, FACTORY)
        assert lines(document.pushed(version=1)["diagnostics"]) == [4]
        document.rewrite(f"\n{CORRECT}")
        assert lines(document.pushed(version=2)["diagnostics"]) == [5]
        assert document.pushed(version=2)["diagnostics"] == []


def test_a_client_that_cannot_be_refreshed_gets_quick_deep_work_with_each_pull(path):
    with start({"textDocument": {"diagnostic": {}}}, quick_seconds=PATIENCE_SECONDS) as client:
        client.request("probe/state", typing=True)
        document = client.open(path, FACTORY)
        assert document.codes() == ["out-of-bounds"]
        document.rewrite(CORRECT)
        assert document.codes() == []


def test_a_key_does_not_wait_for_deep_work_that_has_become_slow(path):
    with start({"textDocument": {"diagnostic": {}}}, quick_seconds=0.5) as client:
        client.request("probe/state", typing=True)
        document = client.open(path, CORRECT)
        assert document.codes() == []
        client.request("probe/state", held=True)
        document.rewrite(CORRECT.replace("1.0", "one"))
        assert document.codes() == ["undefined-name"]
