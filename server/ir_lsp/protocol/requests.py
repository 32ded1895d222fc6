"""Requests about a place in a document. Handlers are coroutines, since only those can be cancelled."""

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.features.definition import definition
from ir_lsp.features.hover import hover
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session import Session


def register(server: LanguageServer, session: Session) -> None:
    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    async def on_hover(params: lsp.HoverParams) -> lsp.Hover | None:
        def question(view: View) -> lsp.Hover | None:
            found = hover(view.analysis, view.position(params.position))
            return view.hover(found) if found else None

        return await session.ask(params.text_document.uri, question)

    @server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
    async def on_definition(params: lsp.DefinitionParams) -> list[lsp.Location] | None:
        def question(view: View) -> list[lsp.Location]:
            return [
                view.location(found) for found in definition(view.analysis, view.position(params.position))
            ]

        return await session.ask(params.text_document.uri, question)
