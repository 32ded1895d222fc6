"""Answers the request for code lenses, from every feature that offers some."""

from collections.abc import Callable, Iterable
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session
from ir_lsp.protocol.session.worker import DeepTier


class CodeLenses:
    def __init__(self, server: LanguageServer, session: Session, diagnostics: Diagnostics) -> None:
        self._session = session
        self._diagnostics = diagnostics
        self.sources: list[Callable[[View], Iterable[lsp.CodeLens]]] = []
        """Each gives the lenses of one feature for a Python document. It runs on the analysing thread."""
        if session.client.capability("workspace.code_lens.refresh_support"):
            diagnostics.refreshes.append(lambda: server.workspace_code_lens_refresh(None))

    def register(self, routes: Routes) -> None:
        @routes.request(lsp.TEXT_DOCUMENT_CODE_LENS, lsp.CodeLensOptions())
        async def on_code_lens(params: lsp.CodeLensParams) -> list[lsp.CodeLens] | None:
            def question(view: View[Any]) -> list[lsp.CodeLens]:
                return [lens for source in self.sources for lens in source(view)]

            # Some lenses need the deep tier. An editor keeps the old ones in place until this answers.
            await self._diagnostics.typing_paused(params.text_document.uri)
            return await self._session.ask_latest(
                params.text_document.uri, question, lambda _: DeepTier.AWAITED
            )
