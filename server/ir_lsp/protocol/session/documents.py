"""Open documents, as immutable snapshots."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from ir_parser.queries.syntax import Encoding, Range, Text

PYTHON = "python"
MLIR = "mlir"


@dataclass(frozen=True, slots=True)
class Document:
    """One version of an open document. `path` is None unless it is a file."""

    uri: str
    path: Path | None
    version: int | None
    """The editor's version number, or None if the editor cannot edit the document by this URI."""
    text: Text
    language: str = PYTHON
    cells: tuple[Document, ...] = ()
    """A notebook's Python cells, which its text joins."""
    notebook: Document | None = None
    """The notebook of a cell, as it was when the cell had this text."""

    @property
    def whole(self) -> Document:
        """The document that is analysed for this one: its notebook if it is a cell, or else itself."""
        return self.notebook or self

    def edited(
        self, version: int, changes: Iterable[lsp.TextDocumentContentChangeEvent], encoding: Encoding
    ) -> Document:
        text = self.text
        for change in changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                ends = (change.range.start, change.range.end)
                start, end = sorted(text.position(at.line, at.character, encoding) for at in ends)
                text = text.replace(Range(start, end), change.text)
            else:
                text = Text(change.text)
        return replace(self, version=version, text=text)


def language_of(uri: str, language_id: str) -> str | None:
    """Return the language of a document that we serve. An editor may know no id for `.mlir`, or another."""
    if language_id == MLIR or uri.partition("?")[0].lower().endswith(".mlir"):
        return MLIR
    return PYTHON if language_id == PYTHON else None


def path_of(uri: str) -> Path | None:
    """Return the absolute path that a URI names, if it names one."""
    try:
        path = Path(to_fs_path(uri) or "")
    except ValueError:
        return None
    return path if path.is_absolute() and "\0" not in str(path) else None
