"""Quick fixes, as they appear on the wire."""

import pytest

from support.lsp_client import PULL, Client, span
from support.notebooks import Notebook

DECORATOR = span(1, 3, 3)
# The mathematical letter is a valid name that takes one, two or four units.
ALIAS = "\N{MATHEMATICAL BOLD CAPITAL T}"
LACKS_S_TIR = f"""\
from tvm.script import tirx as {ALIAS}
@{ALIAS}.prim_func
def fill(A: T.Buffer((8,), "float32")):
    with T.sblock("only"):
        A[0] = 0.0
"""
OLD_GRAPH = """\
from tvm.script import relax as R
@R.function
def main(x: R.Tensor((8,), "float32")):
    y = R.exp(x)
    a = R.call_dps_packed("f", (y,), out_sinfo=y.struct_info)
    return R.call_dps_packed("f", (a,), out_sinfo=R.Tensor((8,), "float32"))
"""


def apply(document, edits):
    document.change(*({"range": edit["range"], "text": edit["newText"]} for edit in reversed(edits)))


def capabilities(encoding="utf-16", versioned=False, resolves=False):
    literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
    literals |= {"resolveSupport": {"properties": ["edit"]}} if resolves else {}
    return {
        "general": {"positionEncodings": [encoding]},
        "workspace": {**PULL["workspace"], "workspaceEdit": {"documentChanges": versioned}},
        "textDocument": {**PULL["textDocument"], "codeAction": literals},
    }


@pytest.mark.parametrize(("encoding", "versioned"), [("utf-8", True), ("utf-16", False)])
def test_a_fix_mends_its_diagnostic(path, encoding, versioned):
    with Client() as client:
        document = client.initialize(capabilities=capabilities(encoding, versioned)).open(path, "")
        assert client.capabilities["codeActionProvider"]["codeActionKinds"] == [
            "quickfix",
            "refactor.rewrite",
            "source",
        ]
        document.rewrite(LACKS_S_TIR)
        assert document.codes() == ["schedulable-only"]
        assert document.actions(span(4, 8, 9)) == []
        assert document.actions(DECORATOR, only=["refactor"]) == []

        action, silencer = document.actions(DECORATOR, only=["quickfix"])
        assert action["isPreferred"]
        assert silencer["title"] == "Ignore `schedulable-only` on this line"
        assert "isPreferred" not in silencer
        assert action["kind"] == "quickfix"
        assert action["diagnostics"] == document.diagnostics()
        if versioned:
            [change] = action["edit"]["documentChanges"]
            assert change["textDocument"] == {"uri": document.uri, "version": 2}
            edits = change["edits"]
        else:
            edits = action["edit"]["changes"][document.uri]
        apply(document, edits)
        assert document.codes() == []
        assert document.actions(DECORATOR) == []


@pytest.mark.parametrize("resolves", [True, False])
def test_migrating_and_writing_out_a_type(path, resolves):
    with Client() as client:
        options = {"tvmVersion": "0.27"}
        client.initialize(capabilities=capabilities(resolves=resolves), initializationOptions=options)
        document = client.open(path, OLD_GRAPH)

        def offered(selection, **context):
            return {action["title"]: action for action in document.actions(selection, **context)}

        def pick(action):
            resolved = action if "edit" in action else client.request("codeAction/resolve", **action)
            apply(document, resolved["edit"]["changes"][document.uri])

        assert offered(span(3, 4, 4), only=["quickfix"]) == {}
        pick(offered(span(3, 4, 4), only=["refactor"])["Write out the type of `y`"])
        assert offered(span(3, 4, 4)) == {}

        pick(offered(span(4, 40, 40))["Migrate this line"])
        assert [found["range"]["start"]["line"] for found in document.diagnostics()] == [5]

        document.rewrite(OLD_GRAPH)
        whole = offered(span(4, 40, 40))["Migrate this file"]
        assert ("edit" in whole) != resolves
        pick(whole)
        assert document.codes() == []

        document.rewrite(OLD_GRAPH + "broken = (")
        whole = offered(span(4, 40, 40)).get("Migrate this file")
        if resolves:
            assert "edit" not in client.request("codeAction/resolve", **whole)
            assert client.shown() == ["ir-lsp did not migrate the file, as it has a syntax error."]
        else:
            assert whole is None


def test_migrating_a_notebook_edits_each_cell(path):
    imports, *_ = OLD_GRAPH.splitlines(keepends=True)
    cells = {"a": f"%time\n{imports}", "b": OLD_GRAPH.removeprefix(imports).rstrip()}
    with Client() as client:
        client.initialize(capabilities=capabilities(), initializationOptions={"tvmVersion": "0.27"})
        notebook = Notebook(client, path.with_suffix(".ipynb"), **cells, c=cells["b"])
        actions = notebook.ask("b", "codeAction", range=span(3, 40, 40), context={"diagnostics": []})
        (whole,) = (action for action in actions if action["title"] == "Migrate this file")
        for name in "bc":
            for edit in reversed(whole["edit"]["changes"][notebook.cell(name)]):
                notebook.edit(name, edit["range"], edit["newText"])
        assert [notebook.codes(name) for name in "abc"] == [[], [], []]


def test_a_client_that_takes_only_commands_is_offered_nothing(client):
    assert "codeActionProvider" not in client.capabilities


def test_an_old_file_can_be_migrated_under_the_default_settings(path):
    old = LACKS_S_TIR.replace("tirx", "tir").replace("sblock", "block").replace(ALIAS, "T")
    with Client() as client:
        document = client.initialize(capabilities=capabilities(resolves=True)).open(path, old)
        assert document.codes() == []
        assert document.actions(span(4, 8, 9), triggerKind=2) == []
        [offer] = document.actions(DECORATOR, triggerKind=2)
        assert [offer] == document.actions(span(4, 8, 9), triggerKind=1)
        assert offer["title"] == "Migrate this file to TVM 0.27"

        apply(document, client.request("codeAction/resolve", **offer)["edit"]["changes"][document.id["uri"]])
        assert (document.codes(), document.actions(DECORATOR)) == ([], [])
        assert client.request("irLsp/documentInfo", textDocument=document.id)["profile"] == "0.27"
