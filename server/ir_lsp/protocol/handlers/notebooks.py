"""Keep open notebooks in step with the editor's. Each Python cell is a document of the session."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.session.documents import PYTHON, Document, path_of
from ir_lsp.protocol.session.state import Session
from ir_parser.queries.syntax import Encoding, Notebook, Text

SYNC_OPTIONS = lsp.NotebookDocumentSyncOptions(
    [lsp.NotebookDocumentFilterWithCells(cells=[lsp.NotebookCellLanguage(PYTHON)], notebook="*")], save=True
)


@dataclass
class _OpenNotebook:
    uri: str
    cells: list[lsp.NotebookCell] = field(default_factory=list)
    """Every cell that the editor has sent, since its changes refer to cells by index."""
    texts: dict[str, Document] = field(default_factory=dict)
    """The documents of the Python cells, by URI."""

    def open(self, items: Iterable[lsp.TextDocumentItem]) -> None:
        for item in items:
            if item.language_id == PYTHON:
                self.texts[item.uri] = Document(item.uri, None, item.version, Text(item.text))

    def change(self, changes: lsp.NotebookDocumentCellChanges, encoding: Encoding) -> None:
        if structure := changes.structure:
            array = structure.array
            self.cells[array.start : array.start + array.delete_count] = array.cells or ()
            for closed in structure.did_close or ():
                self.texts.pop(closed.uri, None)
            self.open(structure.did_open or ())
        changed = {cell.document: cell for cell in changes.data or ()}
        self.cells = [changed.get(cell.document, cell) for cell in self.cells]
        for edit in changes.text_content or ():
            if text := self.texts.get(edit.document.uri):
                self.texts[text.uri] = text.edited(edit.document.version, edit.changes, encoding)

    def code(self) -> tuple[Document, ...]:
        uris = (cell.document for cell in self.cells if cell.kind == lsp.NotebookCellKind.Code)
        return tuple(self.texts[uri] for uri in uris if uri in self.texts)

    def snapshot(self) -> Document:
        cells = self.code()
        return Document(self.uri, path_of(self.uri), None, Notebook(cell.text for cell in cells), cells=cells)


def register(server: LanguageServer, session: Session, diagnostics: Diagnostics) -> None:
    notebooks: dict[str, _OpenNotebook] = {}

    def store(notebook: _OpenNotebook, earlier: tuple[Document, ...]) -> None:
        if notebook.code() == earlier:
            return  # A cell was run, or only its metadata changed.
        whole = notebook.snapshot()
        for cell in earlier:
            session.documents.pop(cell.uri, None)
        session.documents.update((cell.uri, replace(cell, notebook=whole)) for cell in whole.cells)
        for cell in earlier:
            if cell.uri not in session.documents:
                diagnostics.edited(cell.uri)
        diagnostics.invalidate([whole.uri])

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_OPEN)
    def did_open(params: lsp.DidOpenNotebookDocumentParams) -> None:
        uri = params.notebook_document.uri
        earlier = notebooks[uri].code() if uri in notebooks else ()
        notebook = notebooks[uri] = _OpenNotebook(uri, list(params.notebook_document.cells))
        notebook.open(params.cell_text_documents)
        diagnostics.stopped_typing(uri)
        store(notebook, earlier)

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def did_change(params: lsp.DidChangeNotebookDocumentParams) -> None:
        if (notebook := notebooks.get(params.notebook_document.uri)) and params.change.cells:
            earlier = notebook.code()
            notebook.change(params.change.cells, session.client.encoding)
            diagnostics.typed(notebook.uri)
            store(notebook, earlier)

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_SAVE)
    def did_save(params: lsp.DidSaveNotebookDocumentParams) -> None:
        diagnostics.stopped_typing(params.notebook_document.uri)
        diagnostics.invalidate([params.notebook_document.uri])

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def did_close(params: lsp.DidCloseNotebookDocumentParams) -> None:
        if notebook := notebooks.pop(params.notebook_document.uri, None):
            emptied = _OpenNotebook(notebook.uri)
            store(emptied, notebook.code())
            session.worker.close(emptied.snapshot())
