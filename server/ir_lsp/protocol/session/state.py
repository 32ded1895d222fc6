"""The state of one client's session, and questions to the analysis of its documents."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pygls.exceptions import JsonRpcInternalError

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.documents import PYTHON, Document
from ir_lsp.protocol.session.messages import Messages
from ir_lsp.protocol.session.worker import Answer, DeepTier, Worker
from ir_lsp.settings import Configuration, Settings
from ir_parser.queries.documents import Analysis, BaseAnalysis, Cancelled, InstalledCatalogs
from ir_parser.queries.packages import TVM

if TYPE_CHECKING:
    from ir_parser.queries.compiler import Compilation
    from ir_parser.queries.installations import Installation


class AnalysisError(JsonRpcInternalError):
    """An internal error prevented an answer. The user has already been told."""


class Session:
    def __init__(self, client: Client, messages: Messages) -> None:
        self.client = client
        self.documents: dict[str, Document] = {}
        """The open documents of all languages, and the cells of open notebooks, by URI."""
        self.configuration = Configuration(messages.warning)
        self.worker = Worker(messages)
        self.installations: Mapping[str, Installation] = {}
        """The user's own packages that have been read, by name. The mapping is replaced, never changed."""
        self.on_script: Callable[[str], None] = lambda package: None
        """Called after each analysis that finds a script, with the package that builds it."""
        self.on_save: Callable[[str], None] = lambda uri: None
        self.compilations: dict[str, tuple[Compilation, ...]] = {}
        """What the user's compiler last made of each script, by the URI of its document or notebook."""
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

    def installed_catalogs(self) -> InstalledCatalogs:
        """Return a snapshot of the installations' catalogs, which another thread may use."""
        return {package: installed.catalog for package, installed in self.installations.items()}.get

    async def ask(
        self, uri: str, question: Callable[[View[Any]], Answer], language: str = PYTHON
    ) -> Answer | None:
        """Answer for the text as it is now, to which a request's positions refer, whatever edits follow.

        The answer is None unless the document is open, and in the language that the question expects.
        """
        document = self.documents.get(uri)
        if document is None or document.language != language:
            return None
        return await self._ask(document, question, lambda: False)

    async def ask_latest(
        self,
        uri: str,
        question: Callable[[View[BaseAnalysis]], Answer],
        deep_tier: Callable[[Document], DeepTier],
    ) -> Answer | None:
        """Answer for the text as it is when the answer is ready, starting again after each edit.

        `deep_tier` decides for each version of the document whether the answer waits for the deep tier.
        """
        while document := self.documents.get(uri):

            def superseded(document: Document = document) -> bool:
                return self.documents.get(uri) is not document

            try:
                answer = await self._ask(document, question, superseded, deep_tier(document))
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
        self,
        document: Document,
        question: Callable[[View[Any]], Answer],
        superseded: Callable[[], bool],
        deep_tier: DeepTier = DeepTier.SKIPPED,
    ) -> Answer:
        loop, installations = asyncio.get_running_loop(), self.installations
        options = self.settings(document).analysis_options(self.installed_catalogs())
        compilations = self.compilations.get(document.whole.uri, ())

        def installation_for(analysis: Analysis) -> Installation | None:
            package, version = analysis.names.language.package, options.tvm_version
            if analysis.scripts:
                loop.call_soon_threadsafe(self.on_script, package)
            found = installations.get(package)
            # A TVM of another release than the chosen one would show the wrong documentation.
            return (
                found
                if found and (package != TVM or version == "auto" or found.is_release(version))
                else None
            )

        def answer(analysis: BaseAnalysis) -> Answer:
            own = installation_for(analysis) if isinstance(analysis, Analysis) else None
            return question(
                View(
                    analysis,
                    document.uri,
                    document.version,
                    self.client,
                    own,
                    document.whole.cells,
                    compilations=compilations,
                )
            )

        try:
            return await self.worker.ask(document.whole, options, answer, superseded, deep_tier)
        except Cancelled:
            raise
        except Exception as error:
            self._messages.exception(str(document.whole.path or document.uri), error)
            raise AnalysisError(f"Internal error: {error!r}") from None
