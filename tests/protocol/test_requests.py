"""Hover, definition and object paths, as they appear on the wire."""

import pytest

from ir_lsp.features.navigation.object_paths import brief
from ir_parser import ObjectPath
from support.lsp_client import at, span
from support.scripts import BODY_COLUMN, BODY_LINE, VALID

SOURCE = """\
from tvm.script import tirx as T

def test_first():
    @T.prim_func
    def first(A: T.Buffer((8,), "float32")):
        A[0] = 1.0
        é = A[1]; A[2] = 2
    # Fails at <root>.body.seq[0].value.
    return "<root>.body.seq[9]"

@T.prim_func
def second(B: T.Buffer((8,), "float32"), n: T.int32):
    B[0] = 3.0
    B[1] = n
"""
INVALID_PARAMS = -32602


@pytest.mark.parametrize(("fixture", "kind"), [("client", "markdown"), ("pushing", "plaintext")])
def test_hover_is_in_the_markup_that_the_client_prefers(request, path, fixture, kind):
    contents = request.getfixturevalue(fixture).open(path, VALID).hover(BODY_LINE, BODY_COLUMN)["contents"]
    assert contents["kind"] == kind
    assert "(128, 64)" in contents["value"]
    assert "float32" in contents["value"]
    assert ("```" in contents["value"]) == (kind == "markdown")


def test_definition_gives_the_name_that_was_bound(client, path):
    found = client.open(path, VALID).definition(BODY_LINE, BODY_COLUMN)
    assert found == [{"uri": path.as_uri(), "range": span(2, 9, 10)}]


def test_white_space_has_no_answer(client, path):
    document = client.open(path, VALID)
    assert document.hover(BODY_LINE, 2) is None
    assert document.definition(BODY_LINE, 2) == []


def path_request(document, line, path):
    return {"textDocument": {"uri": document.uri}, "position": at(line, 0), "path": path}


@pytest.mark.parametrize(
    ("line", "written", "answer"),
    [
        (3, "<root>.body.seq[0].value", {"range": span(5, 15, 18), "exact": True}),
        (6, "<root>.body.seq[3]", {"range": span(6, 18, 26), "exact": True}),
        (10, "<root>.body.seq[1].value", {"range": span(13, 4, 12), "exact": False}),
        (10, "<root>.body.seq[2]", None),
        (0, "<root>.body", None),
    ],
)
def test_locate_path(client, path, line, written, answer):
    assert (
        client.request("irLsp/locatePath", **path_request(client.open(path, SOURCE), line, written)) == answer
    )


def test_a_path_follows_its_function_when_that_moves(client, path):
    document = client.open(path, SOURCE)
    document.diagnostics()
    document.edit(1, 0, 0, "\n\n")
    found = client.request("irLsp/locatePath", **path_request(document, 12, "<root>.body.seq[0].value"))
    assert found["range"] == span(14, 11, 14)


@pytest.mark.parametrize("written", ["<root>.body[", "body", 3, None])
def test_a_malformed_path_is_an_invalid_parameter(client, path, written):
    assert (
        client.error_code("irLsp/locatePath", **path_request(client.open(path, SOURCE), 3, written))
        == INVALID_PARAMS
    )
    assert client.shown() == []


def test_hover_ends_with_the_path(client, path):
    contents = client.open(path, SOURCE).hover(13, 11)["contents"]["value"]
    assert contents.index("int32") < contents.index("Path: `<root>.body.seq[1].value.value`")


def test_a_long_path_keeps_its_ends():
    shown = brief(ObjectPath.parse('<root>.functions[I.GlobalVar("f")]' + ".body.seq[1]" * 30 + ".value"))
    assert shown.startswith('<root>.functions[I.GlobalVar("f")]...')
    assert shown.endswith(".body.seq[1].value")
    assert len(shown) < 110


def test_definition_follows_a_path_in_a_comment_to_the_nearest_script(client, path):
    document = client.open(path, SOURCE)
    assert document.definition(7, 25) == [{"uri": document.uri, "range": span(5, 15, 18)}]
    assert document.definition(7, 8) == document.definition(8, 20) == []


def test_a_path_is_a_query_for_workspace_symbols(client, path):
    client.open(path, SOURCE)
    found = client.request("workspace/symbol", query="<root>.body.seq[0].value")
    assert [(item["containerName"], item["location"]["range"]) for item in found] == [
        ("test_first.first: FloatImm", span(5, 15, 18)),
        ("second: FloatImm", span(12, 11, 14)),
    ]
    assert client.request("workspace/symbol", query="no_such_name") == []


def test_a_diagnostic_has_its_path_in_its_data(client, path):
    found = client.open(path, SOURCE.replace("= n\n", "= m\n")).diagnostics()
    (diagnostic,) = [item for item in found if item["code"] == "undefined-name"]
    assert diagnostic["data"] == {"objectPath": "<root>.body.seq[1].value"}


def test_a_project_cannot_put_a_link_in_a_message(client, path):
    (path.parent / "pyproject.toml").write_text(
        '[tool.ir-lsp]\n"[Repair](command:workbench.action.quit)" = 1'
    )
    client.open(path, SOURCE).hover(13, 11)
    (message,) = client.shown()
    assert "`[Repair] (command:workbench.action.quit)`" in message
