"""Handles requests about an MLIR document. Each feature is imported when it is first needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lsprotocol import types as lsp

from ir_lsp.protocol import methods
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers import assistance, code_actions
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.handlers.extensions import Result, requested_path
from ir_lsp.protocol.handlers.outline import symbols
from ir_lsp.protocol.handlers.references import Refused
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.documents import MLIR
from ir_lsp.protocol.session.state import Session
from ir_parser import Location

if TYPE_CHECKING:
    from ir_parser.queries.mlir import MlirAnalysis

    MlirView = View[MlirAnalysis]


def register(routes: Routes, session: Session, diagnostics: Diagnostics) -> None:
    """Register the MLIR handlers. Call this after Python's, whose options are the advertised ones."""

    def asking(question: Callable[[MlirView, Any], object]) -> Callable[[Any], Any]:
        return lambda params: session.ask(params.text_document.uri, lambda view: question(view, params), MLIR)

    for method, question in _QUESTIONS.items():
        routes.request(method, language=MLIR)(asking(question))

    @routes.request(lsp.TEXT_DOCUMENT_RENAME, language=MLIR)
    async def on_rename(params: lsp.RenameParams) -> object:
        answer = await asking(_rename)(params)
        if isinstance(answer, str):
            raise Refused(answer)
        return answer

    @routes.request(lsp.TEXT_DOCUMENT_INLAY_HINT, language=MLIR)
    async def on_inlay_hint(params: lsp.InlayHintParams) -> object:
        await diagnostics.configured.wait()
        document = session.documents.get(params.text_document.uri)
        is_on = document and "aliases" in session.settings(document).inlay_hints
        return await asking(_inlay_hints)(params) if is_on else []

    @routes.request(methods.LOCATE_PATH, language=MLIR)
    async def on_locate_path(params: methods.LocatePathParams) -> Result:
        path = requested_path(params)

        def question(view: MlirView) -> Result:
            from ir_lsp.features.mlir.object_paths import locate_path

            found = locate_path(view.analysis.document, view.position(params.position), path)
            return {"range": view.range(found), "exact": True} if found else None

        return await session.ask(params.text_document.uri, question, MLIR)

    async def on_code_action(params: lsp.CodeActionParams) -> object:
        is_wanted = code_actions.is_wanted(lsp.CodeActionKind.QuickFix, params.context)
        has_fixes = is_wanted and not session.is_excluded(params.text_document.uri)
        return await asking(_quick_fixes)(params) if has_fixes else []

    if session.client.takes_code_actions:
        routes.request(lsp.TEXT_DOCUMENT_CODE_ACTION, language=MLIR)(on_code_action)


def _hover(view: MlirView, params: lsp.HoverParams) -> lsp.Hover | None:
    from ir_lsp.features.mlir.hover import hover

    found = hover(view.analysis.document, view.position(params.position))
    return view.hover(found) if found else None


def _definition(view: MlirView, params: lsp.DefinitionParams) -> list[lsp.Location]:
    from ir_lsp.features.mlir.names import definition

    found = definition(view.analysis.document, view.position(params.position))
    return [view.location(Location(extent)) for extent in found]


def _references(view: MlirView, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    from ir_lsp.features.mlir.names import sites

    found = sites(view.analysis.document, view.position(params.position))
    wanted = (site for site in found if params.context.include_declaration or not site.declares)
    return [view.location(Location(site.range)) for site in wanted] or None


def _highlights(view: MlirView, params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight] | None:
    from ir_lsp.features.mlir.names import sites

    kinds = lsp.DocumentHighlightKind
    return [
        lsp.DocumentHighlight(view.range(site.range), kinds.Write if site.declares else kinds.Read)
        for site in sites(view.analysis.document, view.position(params.position))
    ] or None


def _prepare_rename(view: MlirView, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    from ir_lsp.features.mlir.names import renameable

    found = renameable(view.analysis.document, view.position(params.position))
    return found and view.range(found)


def _rename(view: MlirView, params: lsp.RenameParams) -> lsp.WorkspaceEdit | str | None:
    """Return the edit, or why there can be none."""
    from ir_lsp.features.mlir.names import rename
    from ir_lsp.features.navigation.rename import Refusal

    try:
        edits = rename(view.analysis.document, view.position(params.position), params.new_name)
    except Refusal as refusal:
        return str(refusal)
    return view.edit((Location(edit.range), edit.text) for edit in edits) if edits else None


def _completion(view: MlirView, params: lsp.CompletionParams) -> list[lsp.CompletionItem] | None:
    from ir_lsp.features.mlir.completion import complete

    found = complete(view.analysis.document, view.position(params.position))
    return assistance.completions(view, found) if found else None


def _outline(view: MlirView, _: lsp.DocumentSymbolParams) -> object:
    from ir_lsp.features.mlir.outline import outline

    return symbols(view, outline(view.analysis.document))


def _inlay_hints(view: MlirView, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    from ir_lsp.features.mlir.outline import inlay_hints

    return assistance.hints(view, params, lambda lines: inlay_hints(view.analysis.document, lines))


def _path_at(view: MlirView, params: lsp.TextDocumentPositionParams) -> Result:
    path = view.analysis.document.path_at(view.position(params.position))
    return {"path": str(path)} if path else None


def _quick_fixes(view: MlirView, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    from ir_lsp.features.assistance import fixes
    from ir_parser.queries.documents import Fix, migration_edits

    selected = fixes.touching(view.analysis.diagnostics, view.selection(params.range))
    offers, every = fixes.remedies(selected), fixes.migratable(view.analysis.diagnostics)
    if (old := fixes.migratable(selected)) and len(every) > 1:
        offers.append(fixes.CodeAction(Fix("Migrate this file", migration_edits(every)), old))
    offers += fixes.silencers(view.analysis.text, selected, "//")
    return [code_actions.action(view, offer) for offer in offers]


_QUESTIONS: dict[str, Callable[[MlirView, Any], object]] = {
    lsp.TEXT_DOCUMENT_HOVER: _hover,
    lsp.TEXT_DOCUMENT_DEFINITION: _definition,
    lsp.TEXT_DOCUMENT_REFERENCES: _references,
    lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: _highlights,
    lsp.TEXT_DOCUMENT_PREPARE_RENAME: _prepare_rename,
    lsp.TEXT_DOCUMENT_COMPLETION: _completion,
    lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL: _outline,
    methods.PATH_AT: _path_at,
}
