"""Converts the analysis's plain data to the protocol's types and the client's column units."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic

from lsprotocol import types as lsp
from typing_extensions import TypeVar

from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.documents import Document
from ir_parser.queries.documents import Analysis, BaseAnalysis, Diagnostic, Location, Severity
from ir_parser.queries.syntax import Notebook, Position, Range, Text

if TYPE_CHECKING:
    from ir_lsp.features.assistance.hover import Hover
    from ir_parser.queries.compiler import Compilation
    from ir_parser.queries.installations import Installation

Analysed = TypeVar("Analysed", bound=BaseAnalysis, default=Analysis, covariant=True)

_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.INFORMATION: lsp.DiagnosticSeverity.Information,
    Severity.HINT: lsp.DiagnosticSeverity.Hint,
}


@dataclass(frozen=True)
class View(Generic[Analysed]):
    """One document's analysis, as one client sees it. Only the analysing thread may use it."""

    analysis: Analysed
    uri: str
    version: int | None
    client: Client
    installation: Installation | None
    cells: Sequence[Document] = ()
    """All the cells of the notebook, if the document is a cell. They were analysed as one text."""
    others: Mapping[Path, Document] = field(default_factory=dict)
    """Files that an answer names, though the analysis may not have imported them."""
    compilations: Sequence[Compilation] = ()
    """What the user's compiler made of this document's scripts, perhaps before they were edited."""

    def position(self, position: lsp.Position) -> Position:
        own = self.cells[self._cell].text if self.cells else self.analysis.text
        place = own.position(position.line, position.character, self.client.encoding)
        return self._notebook.joined(self._cell, place) if self.cells else place

    def selection(self, span: lsp.Range) -> Range:
        return Range(*sorted((self.position(span.start), self.position(span.end))))

    @cached_property
    def extent(self) -> Range:
        """The part of the analysed text that the document shows."""
        if self.cells:
            return self._notebook.extent(self._cell)
        text = self.analysis.text
        return Range(Position(0, 0), text.position(len(text.lines), 0, self.client.encoding))

    def shows(self, span: Range) -> bool:
        """Whether a range of the analysed text starts in this document, and not in another cell."""
        return self.uri_of(span) == self.uri

    def uri_of(self, span: Range) -> str:
        return self.cells[self._notebook.cell_at(span.start.line)].uri if self.cells else self.uri

    def range(self, span: Range) -> lsp.Range:
        """Convert a range to the positions of the document or cell that shows it."""
        if self.cells:
            return self.location(Location(span)).range
        return self._range(self.analysis.text, span)

    def edit(self, changes: Iterable[tuple[Location, str]]) -> lsp.WorkspaceEdit:
        edits: dict[str, list[lsp.TextEdit]] = {}
        for location, text in changes:
            place = self.location(location)
            if self.cells and location.path is None:
                *_, text = self._notebook.split_edit(location.range, text)
            edits.setdefault(place.uri, []).append(lsp.TextEdit(place.range, text))
        if not self.client.takes_versioned_edits:
            return lsp.WorkspaceEdit(changes=edits)
        known = (*self.others.values(), *self.cells)
        versions = {document.uri: document.version for document in known} | {self.uri: self.version}
        documents = {
            uri: lsp.OptionalVersionedTextDocumentIdentifier(uri, versions.get(uri)) for uri in edits
        }
        return lsp.WorkspaceEdit(
            document_changes=[lsp.TextDocumentEdit(documents[uri], edits[uri]) for uri in edits]
        )

    def diagnostic(self, diagnostic: Diagnostic) -> lsp.Diagnostic:
        related = [
            lsp.DiagnosticRelatedInformation(self.location(note.location), note.message)
            for note in diagnostic.related
        ]
        return lsp.Diagnostic(
            range=self.range(diagnostic.range),
            message=diagnostic.message,
            severity=_SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source="ir-lsp",
            tags=[lsp.DiagnosticTag.Unnecessary] if diagnostic.faded else None,
            related_information=related or None,
            data={"objectPath": str(diagnostic.object_path)} if diagnostic.object_path else None,
        )

    def hover(self, hover: Hover) -> lsp.Hover:
        kind = self.client.hover_markup
        content = hover.markdown() if kind is lsp.MarkupKind.Markdown else hover.plain()
        return lsp.Hover(lsp.MarkupContent(kind, content), self.range(hover.range))

    def location(self, location: Location) -> lsp.Location:
        if location.path is None and self.cells:
            index, within = self._notebook.split(location.range)
            return lsp.Location(self.cells[index].uri, self._range(self.cells[index].text, within))
        if location.path is None:
            return lsp.Location(self.uri, self._range(self.analysis.text, location.range))
        if other := self.others.get(location.path):
            return lsp.Location(other.uri, self._range(other.text, location.range))
        if (text := self.analysis.imports.get(location.path)) is not None:
            return lsp.Location(location.path.as_uri(), self._range(text, location.range))
        # In TVM's source, where only indentation and `def` or `class` precede a name, all encodings agree.
        return lsp.Location(location.path.as_uri(), lsp.Range(*(lsp.Position(*at) for at in location.range)))

    @cached_property
    def _cell(self) -> int:
        return [cell.uri for cell in self.cells].index(self.uri)

    @property
    def _notebook(self) -> Notebook:
        assert isinstance(self.analysis.text, Notebook)
        return self.analysis.text

    def _range(self, text: Text, span: Range) -> lsp.Range:
        return lsp.Range(*(lsp.Position(at.line, text.units(at, self.client.encoding)) for at in span))
