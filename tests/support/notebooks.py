"""A notebook as an editor synchronises it with the server."""

MARKUP, CODE = 1, 2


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
