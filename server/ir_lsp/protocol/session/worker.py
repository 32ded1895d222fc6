"""The one thread that analyses.

The event loop owns the documents and only ever hands snapshots to this thread, which owns the `Workspace` and
every `Analysis`. So neither needs a lock, and the loop is free to take edits and cancellations meanwhile.
A job that is no longer wanted never starts, or stops before its next function or statement.
"""

import asyncio
import gc
import os
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from ir_lsp.protocol.session.documents import MLIR, Document
from ir_lsp.protocol.session.jobs import Effort, Jobs
from ir_lsp.protocol.session.messages import Messages
from ir_parser.queries.documents import Analysis, AnalysisOptions, BaseAnalysis, Cancelled, Workspace

Answer = TypeVar("Answer")

# An analysis is full of cycles, and the collector would let those of many closed files pile up.
_COLLECTED_FROM_LINES = 3_000
_QUICK_SECONDS = 0.02
"""Deep work that takes less CPU time than this is not worth putting off."""


class DeepTier(Enum):
    """Says whether an answer includes the deep tier."""

    SKIPPED = auto()
    IF_QUICK = auto()
    """It is tried if it was quick the last time, and is given up if it is slow now."""
    AWAITED = auto()


class Worker:
    def __init__(self, messages: Messages) -> None:
        self._jobs = Jobs()
        self._closed_lines = 0
        self._messages = messages
        self._workspace = Workspace()
        self._imports: dict[str, frozenset[Path]] = {}
        self._latest: dict[str, BaseAnalysis] = {}
        self._is_quick: dict[str, bool] = {}

    async def ask(
        self,
        document: Document,
        options: AnalysisOptions,
        question: Callable[[BaseAnalysis], Answer],
        superseded: Callable[[], bool],
        deep_tier: DeepTier,
    ) -> Answer:
        """Put a question to a document's analysis.

        Raise `Cancelled` if the document is superseded first, or is analysed anew during deep work.
        """
        loop, uri = asyncio.get_running_loop(), document.uri
        waits, abandoned = deep_tier is DeepTier.AWAITED, False

        def cancelled() -> bool:
            return abandoned or superseded()

        def answer(analysis: BaseAnalysis) -> Answer:
            self._imports[uri] = frozenset(analysis.imports)
            for failure in analysis.failures:
                subject = f"`{failure.function}` in {document.path or uri}"
                loop.call_soon_threadsafe(self._messages.failure, subject, failure.traceback)
            return question(analysis)

        def parse_job() -> Answer | Analysis:
            if cancelled():
                raise Cancelled
            self._latest.pop(uri, None)
            analysis = self._latest[uri] = self._analyze(document, options, cancelled)
            is_tried = waits or (deep_tier is DeepTier.IF_QUICK and self._is_quick.get(uri))
            if is_tried and isinstance(analysis, Analysis):
                is_complete = self._try_deep_tier(uri, analysis)
                if waits and not is_complete:
                    self._imports[uri] = frozenset(analysis.imports)
                    return analysis
            return answer(analysis)

        def deep_job(analysis: Analysis) -> Answer:
            def is_outdated() -> bool:
                return cancelled() or self._latest.get(uri) is not analysis

            if is_outdated():
                raise Cancelled
            analysis.run_deep_tier(is_outdated)
            return answer(analysis)

        try:
            result = await self._submit(uri, self._effort(uri), parse_job)
            if waits and isinstance(result, Analysis):
                return await self._submit((uri, Effort.DEEP), Effort.DEEP, partial(deep_job, result))
            return cast("Answer", result)
        finally:
            abandoned = True

    def _try_deep_tier(self, uri: str, analysis: Analysis) -> bool:
        """Run the deep tier at once if it proves quick, so that a small file waits for no other file."""
        if not analysis.is_complete and not self._jobs.is_running((uri, Effort.DEEP)):
            deadline = time.thread_time() + _QUICK_SECONDS
            with suppress(Cancelled):
                analysis.run_deep_tier(lambda: time.thread_time() > deadline or self._jobs.is_awaited(uri))
            self._is_quick[uri] = analysis.is_complete
        return analysis.is_complete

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
            for known in (self._imports, self._latest, self._is_quick):
                known.pop(document.uri, None)
            self._collect_if_due(len(document.text.lines))
            return self._importers(document)

        return self._submit(document.uri, Effort.NONE, job)

    def discarded(self, lines: int) -> None:
        """Hear that the analyses of this many lines are garbage now."""
        if lines:
            self._jobs.submit("garbage", Effort.MUCH, partial(self._collect_if_due, lines))

    def _collect_if_due(self, lines: int) -> None:
        self._closed_lines += lines
        if self._closed_lines >= _COLLECTED_FROM_LINES:
            self._closed_lines = 0
            gc.collect()

    def disk_changed(self) -> None:
        self._jobs.submit("disk", Effort.NONE, self._workspace.sources.distrust_stamps)

    def set_roots(self, roots: Sequence[Path]) -> None:
        self._jobs.submit("roots", Effort.NONE, partial(setattr, self._workspace, "roots", list(roots)))

    def _effort(self, uri: str) -> Effort:
        return Effort.LITTLE if uri in self._imports else Effort.MUCH

    def _submit(self, subject: Hashable, effort: Effort, job: Callable[[], Answer]) -> asyncio.Future[Answer]:
        return asyncio.wrap_future(self._jobs.submit(subject, effort, job))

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
