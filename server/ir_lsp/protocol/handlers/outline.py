"""The outline, folding and selection ranges."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lsprotocol import types as lsp

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session
from ir_parser import Location
from ir_parser.queries.documents import BaseAnalysis, DefinitionKind

if TYPE_CHECKING:
    from ir_lsp.features.navigation.outline import OutlineItem

SYMBOL_KINDS = {
    DefinitionKind.MODULE: lsp.SymbolKind.Module,
    DefinitionKind.FUNCTION: lsp.SymbolKind.Function,
    DefinitionKind.MACRO: lsp.SymbolKind.Function,
    DefinitionKind.BLOCK: lsp.SymbolKind.Namespace,
}

_SELECTIONS_AT_EACH_END = 40


def register(routes: Routes, session: Session) -> None:
    @routes.request(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    async def on_outline(params: lsp.DocumentSymbolParams) -> object:
        from ir_lsp.features.navigation.outline import outline

        return await session.ask(params.text_document.uri, lambda view: symbols(view, outline(view.analysis)))

    @routes.request(lsp.TEXT_DOCUMENT_FOLDING_RANGE)
    async def on_folding(params: lsp.FoldingRangeParams) -> list[lsp.FoldingRange] | None:
        from ir_lsp.features.navigation.ranges import folds

        def question(view: View) -> list[lsp.FoldingRange]:
            top, bottom = (end.line for end in view.extent)
            return [
                lsp.FoldingRange(
                    first - top, last - top, kind=lsp.FoldingRangeKind.Comment if is_comment else None
                )
                for first, last, is_comment in folds(view.analysis)
                if top <= first and last <= bottom
            ]

        # Given an empty list, an editor would give up its own folding by indentation.
        return await session.ask(params.text_document.uri, question) or None

    @routes.request(lsp.TEXT_DOCUMENT_SELECTION_RANGE)
    async def on_selection(params: lsp.SelectionRangeParams) -> list[lsp.SelectionRange] | None:
        def question(view: View) -> list[lsp.SelectionRange] | None:
            found = [_selection(view, position) for position in params.positions]
            empty = (lsp.SelectionRange(lsp.Range(position, position)) for position in params.positions)
            return [each or other for each, other in zip(found, empty, strict=True)] if any(found) else None

        return await session.ask(params.text_document.uri, question)


def _selection(view: View, position: lsp.Position) -> lsp.SelectionRange | None:
    from ir_lsp.features.navigation.ranges import selections

    innermost = None
    spans = list(filter(view.shows, selections(view.analysis, view.position(position))))
    # Each nests in the JSON, and a long sum or chain of `elif` has thousands.
    del spans[_SELECTIONS_AT_EACH_END:-_SELECTIONS_AT_EACH_END]
    for span in spans:
        innermost = lsp.SelectionRange(view.range(span), innermost)
    return innermost


def symbols(
    view: View[BaseAnalysis], items: Iterable[OutlineItem]
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    if view.client.capability("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [_nested(view, item) for item in items if view.shows(item.range)]
    return flat_symbols(view, items)


def flat_symbols(view: View[BaseAnalysis], items: Iterable[OutlineItem]) -> list[lsp.SymbolInformation]:
    from ir_lsp.features.navigation.outline import flattened

    return [
        lsp.SymbolInformation(
            name=item.name,
            kind=SYMBOL_KINDS[item.kind],
            location=view.location(Location(item.selection)),
            container_name=container or None,
        )
        for item, container in flattened(item for item in items if view.shows(item.range))
    ]


def _nested(view: View[BaseAnalysis], item: OutlineItem) -> lsp.DocumentSymbol:
    return lsp.DocumentSymbol(
        name=item.name,
        kind=SYMBOL_KINDS[item.kind],
        range=view.range(item.range),
        selection_range=view.range(item.selection),
        detail=f"{item.detail} in {item.host}" if item.host else item.detail,
        children=[_nested(view, child) for child in item.children] or None,
    )
