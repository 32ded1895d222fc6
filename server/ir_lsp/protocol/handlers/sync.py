"""Keep the session's documents in step with the editor's."""

import asyncio

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.session.documents import Document, language_of, path_of
from ir_lsp.protocol.session.state import Session
from ir_parser.queries.syntax import Text


def register(server: LanguageServer, session: Session, diagnostics: Diagnostics) -> None:
    def store(document: Document) -> None:
        session.documents[document.uri] = document
        session.spawn(invalidate(session.worker.update(document)))
        diagnostics.edited(document.uri)

    async def invalidate(importers: asyncio.Future[list[str]]) -> None:
        diagnostics.invalidate(await importers)

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: lsp.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if language := language_of(item.uri, item.language_id):
            diagnostics.stopped_typing(item.uri)
            store(Document(item.uri, path_of(item.uri), item.version, Text(item.text), language))

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: lsp.DidChangeTextDocumentParams) -> None:
        if document := session.documents.get(params.text_document.uri):
            diagnostics.typed(document.uri)
            store(
                document.edited(params.text_document.version, params.content_changes, session.client.encoding)
            )

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: lsp.DidCloseTextDocumentParams) -> None:
        if document := session.documents.pop(params.text_document.uri, None):
            diagnostics.stopped_typing(document.uri)
            session.compilations.pop(document.uri, None)
            session.spawn(invalidate(session.worker.close(document)))
            diagnostics.edited(document.uri)
