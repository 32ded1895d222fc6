"""The analysis's plain data, in the protocol's types and the client's units."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic

from lsprotocol import types as lsp
from typing_extensions import TypeVar

from ir_lsp.features.hover import Hover
from ir_lsp.protocol.client import Client
from ir_parser.catalog.installed import Installation
from ir_parser.script.diagnostics import Diagnostic, Fix, Location, Severity
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace import Analysis
from ir_parser.workspace.checked import Checked

Analysed = TypeVar("Analysed", bound=Checked, default=Analysis, covariant=True)

_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.INFORMATION: lsp.DiagnosticSeverity.Information,
    Severity.HINT: lsp.DiagnosticSeverity.Hint,
}


@dataclass(frozen=True, slots=True)
class View(Generic[Analysed]):
    """One document's analysis as one client sees it. It reads the analysis, so it stays on the worker."""

    analysis: Analysed
    uri: str
    version: int
    client: Client
    installation: Installation | None

    def position(self, position: lsp.Position) -> Position:
        return self.analysis.text.position(position.line, position.character, self.client.encoding)

    def selection(self, span: lsp.Range) -> Range:
        return Range(*sorted((self.position(span.start), self.position(span.end))))

    @property
    def extent(self) -> Range:
        """The part of the analysed text that the document shows."""
        text = self.analysis.text
        return Range(Position(0, 0), text.position(len(text.lines), 0, self.client.encoding))

    def range(self, span: Range) -> lsp.Range:
        """Convert a range that lies within `extent`."""
        return self._range(self.analysis.text, span)

    def edit(self, changes: Iterable[tuple[Location, str]]) -> lsp.WorkspaceEdit:
        edits: dict[str, list[lsp.TextEdit]] = {}
        for location, text in changes:
            place = self.location(location)
            edits.setdefault(place.uri, []).append(lsp.TextEdit(place.range, text))
        if not self.client.takes_versioned_edits:
            return lsp.WorkspaceEdit(changes=edits)
        documents = {
            uri: lsp.OptionalVersionedTextDocumentIdentifier(uri, self.version if uri == self.uri else None)
            for uri in edits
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
            range=self._range(self.analysis.text, diagnostic.range),
            message=diagnostic.message,
            severity=_SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source="ir-lsp",
            tags=[lsp.DiagnosticTag.Unnecessary] if diagnostic.faded else None,
            related_information=related or None,
            data={"objectPath": str(diagnostic.object_path)} if diagnostic.object_path else None,
        )

    def quick_fix(self, fix: Fix, mended: list[Diagnostic]) -> lsp.CodeAction:
        return lsp.CodeAction(
            title=fix.title,
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[self.diagnostic(diagnostic) for diagnostic in mended],
            is_preferred=True,
            edit=self.edit((Location(edit.range), edit.text) for edit in fix.edits),
        )

    def hover(self, hover: Hover) -> lsp.Hover:
        kind = self.client.hover_markup
        content = hover.markdown() if kind is lsp.MarkupKind.Markdown else hover.plain()
        return lsp.Hover(lsp.MarkupContent(kind, content), self._range(self.analysis.text, hover.range))

    def location(self, location: Location) -> lsp.Location:
        if location.path is None:
            return lsp.Location(self.uri, self._range(self.analysis.text, location.range))
        if (text := self.analysis.imports.get(location.path)) is not None:
            return lsp.Location(location.path.as_uri(), self._range(text, location.range))
        # In TVM's source, where only indentation and `def` or `class` precede a name, all encodings agree.
        return lsp.Location(location.path.as_uri(), lsp.Range(*(lsp.Position(*at) for at in location.range)))

    def _range(self, text: Text, span: Range) -> lsp.Range:
        return lsp.Range(*(lsp.Position(at.line, text.units(at, self.client.encoding)) for at in span))
