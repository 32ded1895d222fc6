"""A notebook's cells are analysed together, and answered for one by one."""

import pytest

from lsp_client import PULL, Client, at, span
from protocol.scripts import THREE_AXES, TWO_AXES, kernel

MARKUP, CODE = 1, 2
IMPORT, SCRIPT = kernel(shape="SHAPE").split("\n", 1)


class Notebook:
    """An open notebook. A cell is named by a letter, and is in Markdown if that is `m`."""

    def __init__(self, client, path, **cells):
        self.client, self.uri, self.version = client, path.as_uri(), 1
        notebook = {
            "uri": self.uri,
            "notebookType": "jupyter-notebook",
            "version": 1,
            "cells": self._cells(cells),
        }
        client.notify(
            "notebookDocument/didOpen", notebookDocument=notebook, cellTextDocuments=self._items(cells)
        )

    def cell(self, name):
        return f"vscode-notebook-cell:{self.uri.removeprefix('file://')}#{name}"

    def splice(self, start, count, names="", opened=None, closed=""):
        array = {"start": start, "deleteCount": count, "cells": self._cells(names)}
        closed = [{"uri": self.cell(name)} for name in closed]
        self.change(structure={"array": array, "didOpen": self._items(opened or {}), "didClose": closed})

    def edit(self, name, selection, text):
        document = {"uri": self.cell(name), "version": self.version + 1}
        self.change(textContent=[{"document": document, "changes": [{"range": selection, "text": text}]}])

    def change(self, **cells):
        self.version += 1
        identifier = {"uri": self.uri, "version": self.version}
        self.client.notify("notebookDocument/didChange", notebookDocument=identifier, change={"cells": cells})

    def close(self):
        self.client.notify(
            "notebookDocument/didClose", notebookDocument={"uri": self.uri}, cellTextDocuments=[]
        )

    def ask(self, name, method, **params):
        method = method if method.startswith("irLsp/") else f"textDocument/{method}"
        return self.client.request(method, textDocument={"uri": self.cell(name)}, **params)

    def codes(self, name):
        return [item["code"] for item in self.ask(name, "diagnostic")["items"]]

    def pushed(self, name, **params):
        return self.client.expect("textDocument/publishDiagnostics", uri=self.cell(name), **params)["params"]

    def _cells(self, names):
        return [{"kind": MARKUP if name == "m" else CODE, "document": self.cell(name)} for name in names]

    def _items(self, cells):
        return [
            {
                "uri": self.cell(name),
                "languageId": "markdown" if name == "m" else "python",
                "version": 1,
                "text": text,
            }
            for name, text in cells.items()
        ]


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
