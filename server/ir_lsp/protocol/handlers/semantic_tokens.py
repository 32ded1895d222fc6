"""Semantic tokens: of a whole document, of some lines, or as a change to the answer before."""

from collections.abc import Iterable
from enum import Enum
from itertools import compress, count
from operator import ne

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.features.navigation.token_legend import Modifier, Token, Type
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session
from ir_parser import Range

_FIELDS = 5


def _camel_case(member: Enum) -> str:
    first, *rest = member.name.lower().split("_")
    return first + "".join(map(str.title, rest))


LEGEND = lsp.SemanticTokensLegend([*map(_camel_case, Type)], [*map(_camel_case, Modifier)])


def register(server: LanguageServer, routes: Routes, session: Session, diagnostics: Diagnostics) -> None:
    sent: dict[str, lsp.SemanticTokens] = {}
    numbers = count()
    if session.client.capability("workspace.semantic_tokens.refresh_support"):
        diagnostics.refreshes.append(lambda: server.workspace_semantic_tokens_refresh(None))

    async def whole(uri: str) -> lsp.SemanticTokens | None:
        data = await session.ask(uri, lambda view: _data(view, view.extent))
        for old in sent.keys() - session.documents.keys() | sent.keys() & {uri}:
            del sent[old]
        # With no answer from us, an editor that takes only one takes the Python server's.
        if data:
            sent[uri] = lsp.SemanticTokens(data, str(next(numbers)))
        return sent.get(uri)

    @routes.request(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND)
    async def on_full(params: lsp.SemanticTokensParams) -> lsp.SemanticTokens | None:
        return await whole(params.text_document.uri)

    @routes.request(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA, LEGEND)
    async def on_delta(params: lsp.SemanticTokensDeltaParams) -> object:
        before = sent.get(params.text_document.uri)
        now = await whole(params.text_document.uri)
        if before is None or before.result_id != params.previous_result_id:
            return now
        if now is None:
            return lsp.SemanticTokens([])
        return lsp.SemanticTokensDelta(_edits(list(before.data), list(now.data)), now.result_id)

    @routes.request(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, LEGEND)
    async def on_range(params: lsp.SemanticTokensRangeParams) -> lsp.SemanticTokens | None:
        data = await session.ask(
            params.text_document.uri, lambda view: _data(view, view.selection(params.range))
        )
        return lsp.SemanticTokens(data) if data else None


def _data(view: View, span: Range) -> list[int]:
    from ir_lsp.features.navigation.tokens import tokens

    found = tokens(view.analysis, range(span.start.line, span.end.line + 1), view.client.encoding)
    return _relative(found, view.extent.start.line)


def _relative(found: Iterable[Token], top: int) -> list[int]:
    data: list[int] = []
    last_line, last_column = top, 0
    for line, column, length, kind, modifiers in found:
        data += (
            line - last_line,
            column - last_column if line == last_line else column,
            length,
            kind,
            modifiers,
        )
        last_line, last_column = line, column
    return data


def _edits(old: list[int], new: list[int]) -> list[lsp.SemanticTokensEdit]:
    """Return one edit that replaces the tokens between the common start and the common end."""
    start = _alike(old, new)
    kept = _alike(old[start:][::-1], new[start:][::-1])
    return (
        []
        if old == new
        else [lsp.SemanticTokensEdit(start, len(old) - start - kept, new[start : len(new) - kept])]
    )


def _alike(old: list[int], new: list[int]) -> int:
    """Return how many numbers of whole tokens the two lists share at their start."""
    first = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
    return first - first % _FIELDS
