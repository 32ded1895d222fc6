"""Chooses a request's handler by the document's language, since pygls takes one for each method."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.session.documents import PYTHON

Handler = Callable[[Any], Awaitable[object]]
H = TypeVar("H", bound=Handler)


class Routes:
    def __init__(self, server: LanguageServer, language_of: Callable[[str], str]) -> None:
        self._server = server
        self._language_of = language_of
        self._handlers: dict[str, dict[str, Handler]] = {}

    def request(self, method: str, options: object = None, language: str = PYTHON) -> Callable[[H], H]:
        """Register a handler. The options of a method's first handler are the ones advertised."""

        def register(handler: H) -> H:
            if method not in self._handlers:
                self._advertise(method, options)
            self._handlers[method][language] = handler
            return handler

        return register

    def _advertise(self, method: str, options: object) -> None:
        handlers = self._handlers[method] = {}

        # A coroutine, since only those can be cancelled.
        async def dispatch(params: Any) -> object:
            handler = handlers.get(self._language_of(params.text_document.uri))
            return await handler(params) if handler else None

        self._server.feature(method, options)(dispatch)
