"""Help while typing: completion, signatures and inlay hints. Each is imported when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.features import markdown
from ir_lsp.features.assistance.docstring import Docstring
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.state import Session
from ir_parser import Range
from ir_parser.queries.documents import BaseAnalysis
from ir_parser.queries.syntax import width

if TYPE_CHECKING:
    from ir_lsp.features.assistance.completion import CompletionItem, Completions
    from ir_lsp.features.assistance.inlay_hints import Hint
    from ir_lsp.features.assistance.signature_help import SignatureHelp
    from ir_parser.queries.installations import Installation

_KINDS = {
    "variable": lsp.CompletionItemKind.Variable,
    "constant": lsp.CompletionItemKind.Constant,
    "function": lsp.CompletionItemKind.Function,
    "namespace": lsp.CompletionItemKind.Module,
    "type": lsp.CompletionItemKind.Class,
    "keyword": lsp.CompletionItemKind.Property,
    "string": lsp.CompletionItemKind.EnumMember,
    "snippet": lsp.CompletionItemKind.Snippet,
}
_ITEM = "text_document.completion.completion_item"
_SIGNATURE = "text_document.signature_help.signature_information"


def register(server: LanguageServer, routes: Routes, session: Session, diagnostics: Diagnostics) -> None:
    _register_completion(server, routes, session)
    _register_inlay_hints(server, routes, session, diagnostics)

    @routes.request(
        lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", "[", ","], [")", "]", "="])
    )
    async def on_signature_help(params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
        def question(view: View) -> lsp.SignatureHelp | None:
            from ir_lsp.features.assistance.signature_help import signature_help

            found = signature_help(view.analysis, view.position(params.position))
            return _signature(view.client, found) if found else None

        return await session.ask(params.text_document.uri, question)


def _register_completion(server: LanguageServer, routes: Routes, session: Session) -> None:
    offered: list[CompletionItem] = []
    """The items of the latest answer. An editor resolves only these."""
    installation: Installation | None = None
    # `#` starts an alias in MLIR.
    options = lsp.CompletionOptions([".", '"', "'", "#"], resolve_provider=True)

    @routes.request(lsp.TEXT_DOCUMENT_COMPLETION, options)
    async def on_completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem] | None:
        def question(view: View) -> list[lsp.CompletionItem] | None:
            from ir_lsp.features.assistance.completion import complete

            nonlocal offered, installation
            found = complete(view.analysis, view.position(params.position))
            if found is None:
                return None
            offered, installation = found.items, view.installation
            return completions(view, found)

        return await session.ask(params.text_document.uri, question)

    @server.feature(lsp.COMPLETION_ITEM_RESOLVE)
    def on_resolve(item: lsp.CompletionItem) -> lsp.CompletionItem:
        latest = offered
        if (
            isinstance(item.data, int)
            and 0 <= item.data < len(latest)
            and latest[item.data].label == item.label
        ):
            item.documentation = _item_documentation(session.client, latest[item.data], installation)
        return item


def completions(view: View[BaseAnalysis], found: Completions) -> list[lsp.CompletionItem]:
    takes_snippets, replaced = view.client.capability(f"{_ITEM}.snippet_support"), view.range(found.range)
    converted = []
    for index, item in enumerate(found.items):
        made = lsp.CompletionItem(
            item.label,
            kind=_KINDS[item.kind],
            detail=item.detail or None,
            sort_text=f"{index:05}",
            data=index,
        )
        if item.entry and item.entry.deprecated:
            made.tags = [lsp.CompletionItemTag.Deprecated]
        if item.snippet and takes_snippets:
            made.text_edit = lsp.TextEdit(replaced, item.snippet)
            made.insert_text_format = lsp.InsertTextFormat.Snippet
        elif item.snippet:
            made.text_edit = lsp.TextEdit(replaced, item.plain(found.margin))
            made.insert_text_mode = lsp.InsertTextMode.AsIs
        elif item.kind == "string" or not item.label.replace("=", "").isidentifier():
            # An editor's own idea of a word ends at the dot in "shared.dyn", and omits the `#` of `#map`.
            made.text_edit = lsp.TextEdit(replaced, item.label)
        converted.append(made)
    return converted


def _item_documentation(
    client: Client, item: CompletionItem, installation: Installation | None
) -> lsp.MarkupContent | None:
    text = installation.documentation(item.entry) if installation and item.entry else None
    docstring = Docstring("", item.plain("")) if item.snippet else Docstring.of(text) if text else None
    return _documentation(client, _ITEM, item.notes, docstring)


def _documentation(
    client: Client, feature: str, notes: Iterable[str], docstring: Docstring | None = None
) -> lsp.MarkupContent | None:
    kind = (client.capability(f"{feature}.documentation_format") or [lsp.MarkupKind.PlainText])[0]
    if kind is lsp.MarkupKind.Markdown:
        parts = [*map(markdown.prose, notes), *([docstring.markdown()] if docstring else [])]
    else:
        parts = [*notes, *([docstring.plain()] if docstring else [])]
    return lsp.MarkupContent(kind, "\n\n".join(parts)) if parts else None


def _signature(client: Client, found: SignatureHelp) -> lsp.SignatureHelp:
    def label(part: slice) -> str | tuple[int, int]:
        if not client.capability(f"{_SIGNATURE}.parameter_information.label_offset_support"):
            return found.label[part]
        return width(found.label[: part.start], client.encoding), width(
            found.label[: part.stop], client.encoding
        )

    parameters = [lsp.ParameterInformation(label(part)) for part in found.parameters]
    # Editors mark no parameter for an index past the last, but the first if there is no index.
    active = len(parameters) if found.active is None else found.active
    notes = _documentation(client, _SIGNATURE, found.notes)
    return lsp.SignatureHelp([lsp.SignatureInformation(found.label, notes, parameters, active)], 0, active)


def hints(
    view: View[BaseAnalysis], params: lsp.InlayHintParams, on_lines: Callable[[range], Iterable[Hint]]
) -> list[lsp.InlayHint]:
    start, end = view.selection(params.range)
    return [
        lsp.InlayHint(view.range(Range(at, at)).start, label, lsp.InlayHintKind.Type, tooltip=tooltip)
        for at, label, tooltip in on_lines(range(start.line, end.line + 1))
        if start <= at <= end
    ]


def _register_inlay_hints(
    server: LanguageServer, routes: Routes, session: Session, diagnostics: Diagnostics
) -> None:
    if session.client.capability("workspace.inlay_hint.refresh_support"):
        diagnostics.refreshes.append(lambda: server.workspace_inlay_hint_refresh(None))

    @routes.request(lsp.TEXT_DOCUMENT_INLAY_HINT, lsp.InlayHintOptions())
    async def on_inlay_hint(params: lsp.InlayHintParams) -> list[lsp.InlayHint] | None:
        def question(view: View) -> list[lsp.InlayHint]:
            from ir_lsp.features.assistance.inlay_hints import inlay_hints

            found = hints(view, params, lambda lines: inlay_hints(view.analysis, lines, kinds))
            if view.compilations and "layouts" in kinds:
                from ir_lsp.features.compiler import in_source

                found += hints(
                    view, params, lambda lines: in_source.hints(view.analysis, view.compilations, lines)
                )
            return found

        await diagnostics.configured.wait()
        document = session.documents.get(params.text_document.uri)
        kinds = session.settings(document).inlay_hints if document else frozenset()
        return await session.ask(params.text_document.uri, question)
