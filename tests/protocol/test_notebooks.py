"""A notebook's cells are analysed together, and answered for one by one."""

import pytest

from support.lsp_client import PULL, Client, at, span
from support.notebooks import MARKUP, Notebook
from support.scripts import THREE_AXES, TWO_AXES, kernel

IMPORT, SCRIPT = kernel(shape="SHAPE").split("\n", 1)


@pytest.fixture(scope="module")
def process():
    actions = {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}}
    capabilities = {
        "workspace": {**PULL["workspace"], "workspaceEdit": {"documentChanges": True}},
        "textDocument": {**PULL["textDocument"], **actions},
        "notebookDocument": {"synchronization": {}},
    }
    with Client() as client:
        yield client.initialize(capabilities=capabilities)


@pytest.fixture
def notebook(process, tmp_path):
    def open_notebook(client=process, **cells):
        opened = Notebook(client, tmp_path / "lesson.ipynb", **cells)
        client.documents.append(opened)
        return opened

    yield open_notebook
    process.forget()


def test_python_cells_are_asked_for(process):
    (selector,) = process.capabilities["notebookDocumentSync"]["notebookSelector"]
    assert selector["cells"] == [{"language": "python"}]


def test_a_mistake_shows_in_its_own_cell_alone(notebook):
    opened = notebook(a=f"%pip install tvm\n{IMPORT}", m="# SHAPE = (", b=THREE_AXES, c=f"%%time\n{SCRIPT}")
    assert opened.codes("a") == opened.codes("m") == opened.codes("b") == []
    (found,) = opened.ask("c", "diagnostic")["items"]
    assert (found["code"], found["range"]) == ("index-count", span(4, 8, 15))


def test_an_edit_to_one_cell_reaches_the_others(notebook, process):
    opened = notebook(a=IMPORT, b=f"'é😀'; {TWO_AXES}", c=SCRIPT)
    assert opened.codes("c") == []
    process.expect("workspace/diagnostic/refresh")
    opened.edit("b", span(0, 23, 23), ", 2")
    process.expect("workspace/diagnostic/refresh")
    assert opened.codes("c") == ["index-count"]


def test_cells_are_added_moved_and_removed(notebook):
    opened = notebook(m="Text", a=IMPORT, c=SCRIPT)
    assert opened.codes("c") == ["undefined-name"]
    opened.splice(2, 0, "bd", opened={"b": TWO_AXES, "d": THREE_AXES})
    assert opened.codes("c") == ["index-count"]
    opened.splice(2, 2, "db")
    assert opened.codes("c") == []
    opened.splice(3, 1, closed="b")
    assert opened.codes("c") == ["index-count"]
    opened.change(data=[{"kind": MARKUP, "document": opened.cell("d")}])
    assert opened.codes("c") == ["undefined-name"]


def test_pushed_diagnostics_follow_other_cells_and_leave_with_their_own(notebook, pushing):
    opened = notebook(pushing, a=IMPORT, b=THREE_AXES, c=SCRIPT, d=SCRIPT)
    assert opened.pushed("c")["diagnostics"][0]["code"] == opened.pushed("d")["diagnostics"][0]["code"]
    opened.splice(3, 1, closed="d")
    opened.pushed("d", diagnostics=[])
    opened.edit("b", span(0, 16, 19), "")
    opened.pushed("c", diagnostics=[], version=1)


def test_a_definition_leads_to_another_cell(notebook):
    opened = notebook(a=IMPORT, b=f"!ls\n'😀'; {TWO_AXES}", c=SCRIPT)
    assert opened.ask("c", "definition", position=at(1, 22)) == [
        {"uri": opened.cell("b"), "range": span(1, 6, 11)}
    ]
    hover = opened.ask("c", "hover", position=at(3, 8))
    assert hover["range"] == span(3, 8, 9)
    assert "(128, 64)" in hover["contents"]["value"]


def test_a_fix_edits_its_cell_at_that_cell_s_version(notebook):
    opened = notebook(a=IMPORT, b=TWO_AXES, c=SCRIPT)
    opened.edit("c", span(2, 18, 22), "gird")
    first, *_ = opened.ask("c", "codeAction", range=span(2, 19, 19), context={"diagnostics": []})
    assert first["edit"]["documentChanges"] == [
        {
            "textDocument": {"uri": opened.cell("c"), "version": 2},
            "edits": [{"range": span(2, 18, 22), "newText": "grid"}],
        }
    ]


def test_our_own_requests_keep_to_the_cell(notebook):
    opened = notebook(a=IMPORT, b=TWO_AXES, c=SCRIPT)
    assert opened.ask("a", "irLsp/documentInfo")["scripts"] == []
    assert opened.ask("c", "irLsp/documentInfo")["scripts"] == [{"start": at(0, 0), "end": at(3, 21)}]
    path = opened.ask("c", "irLsp/pathAt", position=at(3, 19))["path"]
    assert opened.ask("c", "irLsp/locatePath", position=at(0, 0), path=path)["range"] == span(3, 18, 21)


def test_the_notebook_s_folder_gives_imports_and_settings(notebook, process, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.ir-lsp]\ntvmVersion = "0.26"')
    opened = notebook(a=f"{IMPORT}\nfrom sizes import SHAPE", c=SCRIPT)
    sizes = process.open(tmp_path / "sizes.py", TWO_AXES)
    assert opened.codes("c") == []
    assert opened.ask("c", "irLsp/documentInfo")["profile"] == "0.26"
    process.expect("workspace/diagnostic/refresh")
    sizes.rewrite(THREE_AXES)
    process.expect("workspace/diagnostic/refresh")
    assert opened.codes("c") == ["index-count"]

    (tmp_path / "pyproject.toml").write_text('[tool.ir-lsp]\nexclude = ["*.ipynb"]')
    assert opened.codes("c") == []


def test_a_closed_notebook_answers_nothing(notebook):
    opened = notebook(a=IMPORT, b=THREE_AXES, c=SCRIPT)
    opened.close()
    assert opened.codes("c") == []
    assert opened.ask("c", "hover", position=at(3, 8)) is None


LESSON = {
    "a": f"%pip install tvm\n{IMPORT}\nROWS = 128",
    "b": "@T.inline\ndef put(target, k):\n    target[k, 0] = 1.0",
    "c": kernel("x = A[i, j]\n        put(A, i)", shape="(ROWS, 64)").split("\n", 1)[1],
}


def shifted(value, lines):
    """Move every place in an answer, and drop what names its document."""
    if isinstance(value, list):
        return [shifted(item, lines) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item + lines if key in ("line", "startLine", "endLine") else shifted(item, lines)
        for key, item in value.items()
        if key not in ("uri", "data")
    }


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("documentSymbol", {}),
        ("foldingRange", {}),
        ("inlayHint", {"range": {"start": at(0, 0), "end": at(50, 0)}}),
        ("completion", {"position": at(3, 12)}),
        ("signatureHelp", {"position": at(4, 12)}),
        ("documentHighlight", {"position": at(3, 12)}),
        ("prepareRename", {"position": at(3, 12)}),
        ("selectionRange", {"positions": [at(3, 14)]}),
    ],
)
def test_a_cell_gets_the_answer_that_it_would_as_the_end_of_a_file(notebook, process, path, method, params):
    above = f"{IMPORT}\nROWS = 128\n{LESSON['b']}\n"
    in_file = process.request(
        f"textDocument/{method}",
        textDocument=process.open(path, above + LESSON["c"]).id,
        **shifted(params, 5),
    )
    in_cell = notebook(**LESSON, d=LESSON["b"]).ask("c", method, **params)
    assert in_cell
    if method in ("documentSymbol", "foldingRange"):
        in_file = in_file[1:]  # The macro's.
    assert shifted(in_cell, 5) == shifted(in_file, 0)


def test_tokens_count_from_their_cell(notebook):
    opened = notebook(**LESSON, d=LESSON["c"])
    first, second = (opened.ask(name, "semanticTokens/full")["data"] for name in "cd")
    assert first == second
    assert first[:3] == [1, 4, len("fill")]


def test_rename_and_search_cross_cells(notebook, process):
    opened = notebook(**LESSON)
    edit = opened.ask("c", "rename", position=at(4, 8), newName="store")
    edits = {each["textDocument"]["uri"]: each["edits"] for each in edit["documentChanges"]}
    assert edits == {
        opened.cell("b"): [{"range": span(1, 4, 7), "newText": "store"}],
        opened.cell("c"): [{"range": span(4, 8, 11), "newText": "store"}],
    }
    for query in ("fill", "<root>.body"):
        assert [each["location"]["uri"] for each in process.request("workspace/symbol", query=query)] == [
            opened.cell("c")
        ]
