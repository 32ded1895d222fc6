"""The one thread that analyses.

The event loop owns the documents and only ever hands snapshots to this thread, which owns the `Workspace` and
every `Analysis`. So neither needs a lock, and the loop is free to take edits and cancellations meanwhile.
A job that is no longer wanted never starts, or stops before its next function or statement.
"""

import asyncio
import gc
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from ir_lsp.protocol.session.documents import MLIR, Document
from ir_lsp.protocol.session.jobs import Effort, Jobs
from ir_lsp.protocol.session.messages import Messages
from ir_parser.queries.documents import AnalysisOptions, BaseAnalysis, Cancelled, Workspace

Answer = TypeVar("Answer")

# An analysis is full of cycles, and the collector would let those of many closed files pile up.
_COLLECTED_FROM_LINES = 3_000


class Worker:
    def __init__(self, messages: Messages) -> None:
        self._jobs = Jobs()
        self._closed_lines = 0
        self._messages = messages
        self._workspace = Workspace()
        self._imports: dict[str, frozenset[Path]] = {}

    async def ask(
        self,
        document: Document,
        options: AnalysisOptions,
        question: Callable[[BaseAnalysis], Answer],
        superseded: Callable[[], bool],
    ) -> Answer:
        """Put a question to a document's analysis. Raise `Cancelled` if it is superseded first."""
        loop = asyncio.get_running_loop()
        abandoned = False

        def cancelled() -> bool:
            return abandoned or superseded()

        def job() -> Answer:
            if cancelled():
                raise Cancelled
            analysis = self._analyze(document, options, cancelled)
            self._imports[document.uri] = frozenset(analysis.imports)
            for failure in analysis.failures:
                subject = f"`{failure.function}` in {document.path or document.uri}"
                loop.call_soon_threadsafe(self._messages.failure, subject, failure.traceback)
            return question(analysis)

        try:
            return await self._submit(document.uri, self._effort(document.uri), job)
        finally:
            abandoned = True

    def _analyze(
        self, document: Document, options: AnalysisOptions, cancelled: Callable[[], bool]
    ) -> BaseAnalysis:
        uri, text = document.uri, document.text
        if document.language == MLIR:
            return self._workspace.analyze_mlir(uri, text, options=options)
        return self._workspace.analyze(uri, text, path=document.path, options=options, cancelled=cancelled)

    async def run(self, job: Callable[[], Answer]) -> Answer:
        """Run work that reads no open document."""
        return await self._submit(None, Effort.MUCH, job)

    def update(self, document: Document) -> asyncio.Future[list[str]]:
        """Make a document's text visible to the documents that import it, and return their URIs."""

        def job() -> list[str]:
            if document.path:
                self._workspace.overlay(document.path, document.text)
            return self._importers(document)

        return self._submit(document.uri, Effort.NONE, job)

    def close(self, document: Document) -> asyncio.Future[list[str]]:
        """Forget a document, and give the URIs of its importers, which now see the disk."""

        def job() -> list[str]:
            if document.path:
                self._workspace.overlay(document.path, None)
            self._workspace.close(document.uri)
            self._imports.pop(document.uri, None)
            self._closed_lines += len(document.text.lines)
            if self._closed_lines >= _COLLECTED_FROM_LINES:
                self._closed_lines = 0
                gc.collect()
            return self._importers(document)

        return self._submit(document.uri, Effort.NONE, job)

    def disk_changed(self) -> None:
        self._jobs.submit("disk", Effort.NONE, self._workspace.disk_changed)

    def set_roots(self, roots: Sequence[Path]) -> None:
        self._jobs.submit("roots", Effort.NONE, partial(setattr, self._workspace, "roots", list(roots)))

    def _effort(self, uri: str) -> Effort:
        return Effort.LITTLE if uri in self._imports else Effort.MUCH

    def _submit(self, uri: str | None, effort: Effort, job: Callable[[], Answer]) -> asyncio.Future[Answer]:
        return asyncio.wrap_future(self._jobs.submit(uri, effort, job))

    def _importers(self, document: Document) -> list[str]:
        if document.path is None:
            return []
        # An import may reach the document through a link.
        target = os.path.realpath(document.path)
        return [
            uri
            for uri, paths in self._imports.items()
            if uri != document.uri and (document.path in paths or target in map(os.path.realpath, paths))
        ]
