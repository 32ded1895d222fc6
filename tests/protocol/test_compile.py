"""Compiling from an editor, through the real server and the real TVM."""

import os
from pathlib import Path

import pytest
from pygls.uris import to_fs_path

from oracles.tools import TOOLS
from support.lsp_client import RICH, Client, at, span

CANCELLED, INVALID_PARAMS, NO_METHOD = -32800, -32602, -32601
TEXT = """\
import time, tvm
from tvm.script import tirx as T
size = 8
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((size,), "float32"), n: T.int32):
    for i in T.unroll(8):
        A[i] = 0.0
sch = tvm.s_tir.Schedule(fill)
sch.fuse()
"""
BAD = TEXT.replace("unroll(8)", "unroll(n)")
HANGING = TEXT.replace("size = 8", "size = time.sleep(999)")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    patch = f"import os; os.environ['IR_LSP_CACHE_DIR'] = {str(tmp_path_factory.mktemp('cache'))!r}"
    window = {"showDocument": {"support": True}, "workDoneProgress": True}
    with Client(patch) as client:
        options = {"python": TOOLS["tvm"].python}
        yield client.initialize(capabilities={**RICH, "window": window}, initializationOptions=options)


@pytest.fixture
def editor(server):
    yield server
    server.forget()


def start(document, **more):
    return document.client.start("irLsp/compile", textDocument=document.id, position=at(4, 0), **more)


def lenses(document):
    found = document.client.request("textDocument/codeLens", textDocument=document.id)
    return {lens["command"]["title"]: lens["command"] for lens in found}


def errors(document):
    return [
        item["range"]["start"]["line"] for item in document.diagnostics() if item["code"] == "compile-error"
    ]


def test_a_lens_opens_a_read_only_file_by_standard_means(editor, path):
    offered = lenses(editor.open(path, TEXT))
    assert list(offered) == ["Compile", "Show IR", "Show source"]
    command = offered["Show source"]
    assert editor.capabilities["executeCommandProvider"]["commands"] == [command["command"]]
    editor.request("workspace/executeCommand", command=command["command"], arguments=command["arguments"])
    shown = Path(to_fs_path(editor.expect("window/showDocument")["params"]["uri"]))
    assert shown.name == "fill.ll" and "@__tvm_ffi_fill" in shown.read_text()
    assert not shown.stat().st_mode & 0o222
    assert os.listdir(path.parent) == []  # noqa: PTH208


def test_a_finding_follows_its_script_until_that_is_edited(editor, path):
    document = editor.open(path, BAD)
    assert errors(document) == []
    assert editor.result(start(document))["accepted"] is False
    assert errors(document) == [5]
    assert "Rejected for llvm: show log" in lenses(document)
    document.edit(2, 0, 0, "other = 1\n")
    assert errors(document) == [6]
    document.edit(7, 15, 18, "1.0")
    assert errors(document) == []


def test_passes_come_with_both_sides(editor, path):
    changes = editor.result(start(editor.open("untitled:Untitled-1", TEXT), show="passes"))["changes"]
    (unrolling,) = (change for change in changes if change["name"] == "UnrollLoop")
    assert "T.unroll" in unrolling["before"] and "A[7]" in unrolling["after"].replace("A_1", "A")


def test_code_actions_offer_scripts_and_steps(editor, path):
    document = editor.open(path, TEXT)

    def titles(line, **context):
        return [
            action["title"] for action in document.actions(span(line, 0, 0), **context) if "command" in action
        ]

    assert (
        titles(4)[:3]
        == titles(6, only=["source"])[:3]
        == ["Compile: `fill`", "Show IR: `fill`", "Show source: `fill`"]
    )
    assert titles(6) == titles(2) == []
    assert titles(8) == ["Show the function after this step", "Show what this step changed"]


@pytest.mark.parametrize("from_progress", [False, True])
def test_typing_goes_on_during_a_job_and_it_can_be_cancelled(editor, path, from_progress):
    document = editor.open(path, HANGING)
    request = start(document)
    token = editor.expect("window/workDoneProgress/create")["params"]["token"]
    assert editor.expect("$/progress", token=token)["params"]["value"]["cancellable"]
    document.edit(6, 10, 11, "i, i")
    assert "index-count" in document.codes()
    if from_progress:
        editor.notify("window/workDoneProgress/cancel", token=token)
    else:
        editor.notify("$/cancelRequest", id=request)
    assert editor.response(request)["error"]["code"] == CANCELLED
    document.rewrite(TEXT)
    assert editor.result(start(document))["accepted"] is True


def test_only_the_editor_can_turn_on_compiling_on_save(editor, path):
    (path.parent / "pyproject.toml").write_text("[tool.ir-lsp]\ncompileOnSave = true")
    document = editor.open(path, BAD)
    editor.notify("textDocument/didSave", textDocument=document.id)
    assert errors(document) == []
    assert "`compileOnSave` is ignored here" in editor.shown()[0]
    assert editor.taken("window/workDoneProgress/create") == []

    editor.configure({"compileOnSave": True})
    editor.expect("workspace/configuration")
    document.diagnostics()
    editor.notify("textDocument/didSave", textDocument=document.id)
    token = editor.expect("window/workDoneProgress/create")["params"]["token"]
    editor.expect("$/progress", token=token, value={"kind": "end"})
    assert errors(document) == [5]
    editor.configure({})


def test_bad_requests(editor, path):
    document = editor.open(path, TEXT)
    assert editor.request("irLsp/compile", textDocument=document.id, position=at(0, 0)) is None
    assert editor.response(start(document, show="everything"))["error"]["code"] == INVALID_PARAMS
    for arguments in ([], [1], [{"position": 1}]):
        code = editor.error_code("workspace/executeCommand", command="ir-lsp.compile", arguments=arguments)
        assert code == INVALID_PARAMS


def test_an_editor_can_forbid_compiling(monkeypatch, path):
    monkeypatch.setenv("IR_LSP_NO_COMPILE", "1")
    with Client() as client:
        document = client.initialize(capabilities=RICH).open(path, TEXT)
        assert "executeCommandProvider" not in client.capabilities
        assert lenses(document) == {} and document.actions(span(4, 0, 0)) == []
        assert client.response(start(document))["error"]["code"] == NO_METHOD
