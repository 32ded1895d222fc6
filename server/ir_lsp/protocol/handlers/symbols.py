"""Workspace symbols: scripts and blocks by name, or the places to which an object path leads."""

from __future__ import annotations

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.outline import flat_symbols
from ir_lsp.protocol.session.projects import Projects, ProjectSearch
from ir_lsp.protocol.session.state import Session
from ir_parser import Location, ObjectPath
from ir_parser.queries.ir import kind_of

if TYPE_CHECKING:
    from ir_lsp.features.navigation.symbols import Query

MOST_SYMBOLS = 500
MOST_NEW_LINES = 10_000
"""One search analyses at most this many lines of saved files. The next search continues there."""

Symbols = list[lsp.SymbolInformation]


def register(server: LanguageServer, session: Session, projects: Projects) -> None:
    saved = cache(partial(_SavedSymbols, session, projects))

    @server.feature(lsp.WORKSPACE_SYMBOL)
    async def on_workspace_symbol(params: lsp.WorkspaceSymbolParams) -> Symbols:
        from ir_lsp.features.navigation.object_paths import queried
        from ir_lsp.features.navigation.symbols import Query

        path = queried(params.query)
        question = partial(_at_path, path, params.query.strip()) if path else _named
        uris = [uri for uri in session.documents if path or not session.is_excluded(uri)]
        found = [symbol for uri in uris for symbol in await session.ask(uri, question) or ()]
        if path:
            return found
        query = Query(params.query)
        found += await saved().search(query)
        ranks = (
            (query.rank(each.name, each.container_name or ""), index) for index, each in enumerate(found)
        )
        best = sorted((rank, index) for rank, index in ranks if rank is not None)
        return [found[index] for _, index in best[:MOST_SYMBOLS]]


def _named(view: View) -> Symbols:
    from ir_lsp.features.navigation.outline import outline

    return flat_symbols(view, outline(view.analysis))


def _at_path(path: ObjectPath, query: str, view: View) -> Symbols:
    from ir_lsp.features.navigation.object_paths import matches

    # Editors filter the answer by the query, so each name must hold it.
    return [
        lsp.SymbolInformation(
            name=query,
            kind=lsp.SymbolKind.Object,
            location=view.location(Location(located.range)),
            container_name=f"{script.name}: {kind_of(located.node)}"
            + ("" if located.exact else f" ({located.reason})"),
        )
        for script, located in matches(view.analysis.find_scripts(), path)
        if view.shows(located.range)
    ]


class _SavedSymbols:
    """The symbols of files that are not open."""

    def __init__(self, session: Session, projects: Projects) -> None:
        from ir_lsp.features.navigation.index.digests import Digests
        from ir_lsp.features.navigation.symbols import Candidates

        self._worker = session.worker
        self._projects = projects
        self._candidates = Candidates(projects.index)
        self._symbols: Digests[Symbols] = projects.index.renews(Digests())

    async def search(self, query: Query) -> Symbols:
        """Return the symbols that may match. Each file is its own job, so diagnostics are not held up."""
        with self._projects.search() as search:
            paths = await self._worker.run(lambda: self._candidates.of(search.project, query))
            known = await self._worker.run(lambda: [self._symbols.known(path) for path in paths])
            found = [symbol for symbols in known for symbol in symbols or ()]
            for path in (path for path, symbols in zip(paths, known, strict=True) if symbols is None):
                if search.project.lines_read > MOST_NEW_LINES:
                    break
                found += await self._worker.run(partial(self._symbols.get, path, partial(_read, search)))
            return found


def _read(search: ProjectSearch, path: Path) -> Symbols:
    view = search.view(path)
    return _named(view) if view else []
