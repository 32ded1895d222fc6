"""The state of one client's session, and questions to the analysis of its documents."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pygls.exceptions import JsonRpcInternalError

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.documents import MLIR, PYTHON, Document
from ir_lsp.protocol.session.messages import Messages
from ir_lsp.protocol.session.worker import Answer, Worker
from ir_lsp.settings import Configuration, Settings
from ir_parser.catalog.installed.installation import Installation
from ir_parser.catalog.model import TVM
from ir_parser.workspace import Analysis, Cancelled
from ir_parser.workspace.base_analysis import BaseAnalysis

if TYPE_CHECKING:
    from ir_parser.workspace.mlir import MlirAnalysis


class AnalysisError(JsonRpcInternalError):
    """A fault that cost a whole answer. The user has been told."""


class Session:
    def __init__(self, client: Client, messages: Messages) -> None:
        self.client = client
        self.documents: dict[str, Document] = {}
        """The open documents of all languages, and the cells of open notebooks, by URI."""
        self.configuration = Configuration(messages.warning)
        self.worker = Worker(messages)
        self.installation: Installation | None = None
        """The user's TVM, once it has been read."""
        self.libraries: Mapping[str, Installation] = {}
        """The same for the languages that are built on it, by package. It is replaced, never changed."""
        self.on_script: Callable[[str], None] = lambda package: None
        """Called after each analysis that finds a script, with the package that builds it."""
        self._messages = messages
        self._tasks: set[asyncio.Task[None]] = set()

    def set_roots(self, roots: Sequence[Path]) -> None:
        self.configuration.roots = roots
        self.worker.set_roots(roots)

    def settings(self, document: Document) -> Settings:
        path = document.whole.path
        return self.configuration.settings(path.parent if path else None)

    def language_of(self, uri: str) -> str:
        document = self.documents.get(uri)
        return document.language if document else PYTHON

    def is_excluded(self, uri: str) -> bool:
        document = self.documents.get(uri)
        path = document.whole.path if document else None
        return bool(document and path and self.settings(document).excludes(path))

    async def ask(self, uri: str, question: Callable[[View], Answer]) -> Answer | None:
        """Answer for the text as it is now, to which a request's positions refer, whatever edits follow.

        The answer is None unless the document is open, and in Python.
        """
        document = self.documents.get(uri)
        if document is None or document.language != PYTHON:
            return None
        return await self._ask(document, question, lambda: False)

    async def ask_mlir(self, uri: str, question: Callable[["View[MlirAnalysis]"], Answer]) -> Answer | None:
        """The same for a document in MLIR."""
        document = self.documents.get(uri)
        if document is None or document.language != MLIR:
            return None
        return await self._ask_mlir(document, question, lambda: False)

    async def ask_latest(self, uri: str, question: Callable[[View[BaseAnalysis]], Answer]) -> Answer | None:
        """Answer for the text as it is when the answer is ready, starting again after each edit."""
        while document := self.documents.get(uri):
            ask = self._ask_mlir if document.language == MLIR else self._ask

            def superseded(document: Document = document) -> bool:
                return self.documents.get(uri) is not document

            try:
                answer = await ask(document, question, superseded)
            except Cancelled:
                continue
            if not superseded():
                return answer
        return None

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run work that no request waits for."""

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._messages.exception("background work", error)

        task = asyncio.create_task(work)
        self._tasks.add(task)  # The loop holds its tasks only weakly.
        task.add_done_callback(finish)
        return task

    async def _ask(
        self, document: Document, question: Callable[[View], Answer], superseded: Callable[[], bool]
    ) -> Answer:
        loop, settings = asyncio.get_running_loop(), self.settings(document)
        installation, is_auto = self.installation, settings.tvm_version == "auto"
        if installation and not (is_auto or installation.is_release(settings.tvm_version)):
            installation = None
        libraries = self.libraries

        def answer(analysis: Analysis) -> Answer:
            package = analysis.meanings.language.package
            if analysis.scripts:
                loop.call_soon_threadsafe(self.on_script, package)
            cells, own = document.whole.cells, installation if package == TVM else libraries.get(package)
            return question(View(analysis, document.uri, document.version, self.client, own, cells))

        with self._reporting_faults(document):
            catalog = installation.catalog if installation and is_auto else None
            catalogs = {package: library.catalog for package, library in libraries.items()}
            return await self.worker.ask(document.whole, settings, catalog, answer, superseded, catalogs.get)

    async def _ask_mlir(
        self,
        document: Document,
        question: Callable[["View[MlirAnalysis]"], Answer],
        superseded: Callable[[], bool],
    ) -> Answer:
        def answer(analysis: "MlirAnalysis") -> Answer:
            return question(View(analysis, document.uri, document.version, self.client, None))

        with self._reporting_faults(document):
            return await self.worker.ask_mlir(document, self.settings(document), answer, superseded)

    @contextmanager
    def _reporting_faults(self, document: Document) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            self._messages.exception(str(document.whole.path or document.uri), error)
            raise AnalysisError(f"Internal error: {error!r}") from None
