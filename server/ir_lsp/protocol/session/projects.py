"""Questions that reach beyond one document, into the workspace's other files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ir_lsp.features.navigation.project import Project
from ir_lsp.features.navigation.resolution.imports import Imports
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.documents import Document, path_of
from ir_lsp.protocol.session.state import Session
from ir_lsp.protocol.session.worker import Answer
from ir_parser import Location
from ir_parser.queries.names import FileRange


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
    def __init__(self, session: Session) -> None:
        self._session = session
        self._imports = Imports()

    @contextmanager
    def search(self) -> Iterator[ProjectSearch]:
        """Take a snapshot. Work on it stops when the block is left, as it is by a cancelled request."""
        session, ended = self._session, False
        opened = {
            each.path: each
            for each in session.documents.values()
            if each.path and each.path.suffix.lower() == ".py"
        }
        project = Project(
            session.configuration.silent_copy(),
            {path: document.text for path, document in opened.items()},
            session.installed_catalogs(),
            lambda: ended,
            self._imports,
        )
        try:
            yield ProjectSearch(project, opened, session.client)
        finally:
            ended = True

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
