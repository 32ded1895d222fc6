"""Quick fixes, as they appear on the wire."""

import pytest

from lsp_client import PULL, Client, span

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


def capabilities(encoding, versioned):
    literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
    return {
        "general": {"positionEncodings": [encoding]},
        "workspace": {**PULL["workspace"], "workspaceEdit": {"documentChanges": versioned}},
        "textDocument": {**PULL["textDocument"], "codeAction": literals},
    }


@pytest.mark.parametrize(("encoding", "versioned"), [("utf-8", True), ("utf-16", False)])
def test_a_fix_mends_its_diagnostic(path, encoding, versioned):
    with Client() as client:
        document = client.initialize(capabilities=capabilities(encoding, versioned)).open(path, "")
        assert client.capabilities["codeActionProvider"]["codeActionKinds"] == ["quickfix"]
        document.rewrite(LACKS_S_TIR)
        assert document.codes() == ["schedulable-only"]
        assert document.actions(span(4, 8, 9)) == []
        assert document.actions(DECORATOR, only=["refactor"]) == []

        [action] = document.actions(DECORATOR, only=["quickfix"])
        assert action["kind"] == "quickfix"
        assert action["diagnostics"] == document.diagnostics()
        if versioned:
            [change] = action["edit"]["documentChanges"]
            assert change["textDocument"] == {"uri": document.uri, "version": 2}
            edits = change["edits"]
        else:
            edits = action["edit"]["changes"][document.uri]
        document.change(*({"range": edit["range"], "text": edit["newText"]} for edit in reversed(edits)))
        assert document.codes() == []
        assert document.actions(DECORATOR) == []


def test_a_client_that_takes_only_commands_is_offered_nothing(client):
    assert "codeActionProvider" not in client.capabilities
