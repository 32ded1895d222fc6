"""Questions that reach beyond one document, into the workspace's other files."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.documents import Document, path_of
from ir_lsp.protocol.session.messages import without_links
from ir_lsp.protocol.session.progress import show_progress
from ir_lsp.protocol.session.state import Session
from ir_lsp.protocol.session.worker import Answer
from ir_parser import Location

if TYPE_CHECKING:
    from ir_lsp.features.navigation.index.store import AnalysedFiles, FileIndex
    from ir_lsp.features.navigation.project import Project
    from ir_parser.queries.names import FileRange

_SECONDS_BETWEEN_REPORTS = 1
# Analyses are large, so they are kept only for the searches that follow soon.
_KEPT_SECONDS = 300
_MOST_KEPT_LINES = 50_000


class ProjectSearch:
    """The workspace as it stood when a request arrived."""

    def __init__(self, project: Project, opened: dict[Path, Document], client: Client) -> None:
        self.project = project
        self._opened = opened
        self._client = client

    def view(self, path: Path) -> View | None:
        """Analyse a file that is not open."""
        source = self.project.source(path)
        return View(source.analysis, path.as_uri(), None, self._client, None) if source else None

    def widened(self, view: View) -> View:
        """Return a view that can name every file that has been read."""
        saved = {
            path: Document(path.as_uri(), path, None, source.tree.text)
            for path, source in self.project.sources.items()
            if path
        }
        return replace(view, others=saved | self._opened)


def located(view: View, location: FileRange) -> Location:
    return Location(location.range, None if location.path == view.analysis.names.path else location.path)


class Projects:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._kept: AnalysedFiles | None = None
        """The analyses of earlier searches. A search takes them, so that no other uses them meanwhile."""
        self._expiry: asyncio.TimerHandle | None = None
        self._has_disk_changed = False

    @cached_property
    def index(self) -> FileIndex:
        from ir_lsp.features.navigation.index.store import FileIndex

        return FileIndex()

    def disk_changed(self, paths: Iterable[Path]) -> None:
        self._has_disk_changed = True
        for path in paths:
            self.index.changed(path)

    @contextmanager
    def search(self) -> Iterator[ProjectSearch]:
        """Take a snapshot. Work on it stops when the block is left, as it is by a cancelled request."""
        from ir_lsp.features.navigation.index.store import AnalysedFiles
        from ir_lsp.features.navigation.project import Project

        session, ended = self._session, False
        opened = {
            each.path: each
            for each in session.documents.values()
            if each.path and each.path.suffix.lower() == ".py"
        }
        analysed, self._kept = self._kept or AnalysedFiles(), None
        if self._has_disk_changed:
            analysed.workspace.sources.distrust_stamps()
            self._has_disk_changed = False
        with self._progress() as progress:
            project = Project(
                session.configuration.silent_copy(),
                {path: document.text for path, document in opened.items()},
                session.installed_catalogs(),
                lambda: ended,
                progress,
                self.index,
                analysed,
            )
            try:
                yield ProjectSearch(project, opened, session.client)
            finally:
                ended = True
        # A search that was cancelled may still be at work, so it does not get here.
        self._keep(analysed)
        # The request's own variables hold the copies until its handler has returned.
        asyncio.get_running_loop().call_soon(session.worker.discarded, project.edited_lines)

    def _keep(self, analysed: AnalysedFiles) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._kept, seconds = analysed, _KEPT_SECONDS if analysed.lines <= _MOST_KEPT_LINES else 0
        self._expiry = asyncio.get_running_loop().call_later(seconds, self._discard)

    def _discard(self) -> None:
        lines, self._kept = self._kept.lines if self._kept else 0, None
        self._session.worker.discarded(lines)

    @contextmanager
    def _progress(self) -> Iterator[Callable[[str], None]]:
        """Give a function with which the analysing thread reports its steps. A quick search shows none."""
        loop, steps, latest = asyncio.get_running_loop(), asyncio.Queue[str | None](), time.monotonic()
        if self._session.client.shows_progress:
            self._session.spawn(show_progress(self._server, "Searching the workspace", steps))

        def report(step: str) -> None:
            nonlocal latest
            if time.monotonic() - latest >= _SECONDS_BETWEEN_REPORTS:
                latest = time.monotonic()
                loop.call_soon_threadsafe(steps.put_nowait, without_links(step))

        try:
            yield report
        finally:
            steps.put_nowait(None)

    async def ask(self, uri: str, question: Callable[[View, ProjectSearch], Answer]) -> Answer | None:
        with self.search() as search:
            return await self._session.ask(uri, lambda view: question(view, search))

    async def ask_anywhere(
        self, uri: str, question: Callable[[View, ProjectSearch], Answer]
    ) -> Answer | None:
        """Ask about a file that may be closed, or that the editor has opened under another URI."""
        path = path_of(uri)
        documents = self._session.documents
        uri = (
            uri
            if uri in documents
            else next((each for each in documents if path and documents[each].path == path), uri)
        )
        if uri in documents or path is None:
            return await self.ask(uri, question)

        def job(search: ProjectSearch) -> Answer | None:
            view = search.view(path)
            return question(view, search) if view else None

        with self.search() as search:
            return await self._session.worker.run(lambda: job(search))
