"""Questions that reach beyond one document, into the workspace's other files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ir_lsp.features.navigation.imports import Imports
from ir_lsp.features.navigation.project import Project
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.documents import Document
from ir_lsp.protocol.session import Session
from ir_lsp.protocol.worker import Answer
from ir_parser import Location
from ir_parser.workspace.meanings import Place


class Search:
    """The workspace as it stood when a request arrived."""

    def __init__(self, project: Project, opened: dict[Path, Document]) -> None:
        self.project = project
        self._opened = opened

    def widened(self, view: View) -> View:
        """Return a view that can name every file that has been read."""
        saved = {
            path: Document(path.as_uri(), path, None, source.tree.text)  # type: ignore[arg-type]
            for path, source in self.project.sources.items()
            if path
        }
        return replace(view, others=saved | self._opened)


def located(view: View, place: Place) -> Location:
    return Location(place.range, None if place.path == view.analysis.meanings.path else place.path)


class Projects:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._imports = Imports()

    @contextmanager
    def search(self) -> Iterator[Search]:
        """Take a snapshot. Work on it stops when the block is left, as it is by a cancelled request."""
        session, ended = self._session, False
        opened = {
            each.path: each for each in session.documents.values() if each.path and each.path.suffix == ".py"
        }
        project = Project(
            session.configuration.silent_copy(),
            {path: document.text for path, document in opened.items()},
            session.installation.catalog if session.installation else None,
            lambda: ended,
            self._imports,
        )
        try:
            yield Search(project, opened)
        finally:
            ended = True

    async def ask(self, uri: str, question: Callable[[View, Search], Answer]) -> Answer | None:
        with self.search() as search:
            return await self._session.ask(uri, lambda view: question(view, search))
