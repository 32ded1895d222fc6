"""Delivers diagnostics. A client either pulls them or gets them pushed, so none is shown twice.

A report waits for the deep tier, except while the user types. The deep tier then runs when the typing pauses.
"""

import asyncio
import itertools
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.session.documents import Document
from ir_lsp.protocol.session.state import AnalysisError, Session
from ir_lsp.protocol.session.worker import DeepTier
from ir_parser.queries.documents import Analysis, BaseAnalysis

# A refresh makes the client pull every document, so a burst of causes shares one.
_REFRESH_DELAY_SECONDS = 0.1
_TYPING_PAUSE_SECONDS = 0.3

_ByDocument = dict[str, list[lsp.Diagnostic]]


class Diagnostics:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._pushes: dict[str, asyncio.Task[None]] = {}
        self._notebooks: dict[str, asyncio.Task[_ByDocument | None]] = {}
        self._reports: dict[str, tuple[str, list[lsp.Diagnostic]]] = {}
        """The last report that was sent for each open document, with its result id if it was pulled."""
        self._result_ids = itertools.count(time.time_ns())  # A client may hold ids from before a restart.
        self._typing: dict[str, asyncio.Task[None]] = {}
        """For each file or notebook that is being typed in, the task that will run its deep tier."""
        self._refresh: asyncio.Task[None] | None = None
        self.refreshes: list[Callable[[], object]] = []
        """Functions that ask the client to fetch something again, after a change outside a document."""
        self.configured = asyncio.Event()
        """Is cleared while the editor's settings are awaited, so that a disabled rule never appears."""
        self.configured.set()

    def register(self) -> None:
        if not self._session.client.pulls_diagnostics:
            return
        if self._session.client.refreshes_diagnostics:
            self.refreshes.append(lambda: self._server.workspace_diagnostic_refresh(None))
        options = lsp.DiagnosticOptions(
            identifier="ir-lsp", inter_file_dependencies=True, workspace_diagnostics=False
        )

        @self._server.feature(lsp.TEXT_DOCUMENT_DIAGNOSTIC, options)
        async def on_pull(params: lsp.DocumentDiagnosticParams) -> lsp.DocumentDiagnosticReport:
            return await self._pull(params)

    def typed(self, uri: str) -> None:
        """Put off the deep tier of a file or notebook until the typing in it pauses."""
        self.stopped_typing(uri)
        self._typing[uri] = self._session.spawn(self._complete_after_pause(uri))

    def stopped_typing(self, uri: str) -> None:
        """Have the next report of a file or notebook wait for the deep tier."""
        if waiting := self._typing.pop(uri, None):
            waiting.cancel()

    async def typing_paused(self, uri: str) -> None:
        """Wait until the user is not typing in a document's file or notebook."""
        while (document := self._session.documents.get(uri)) and document.whole.uri in self._typing:
            waiting = self._typing[document.whole.uri]
            if waiting.done():
                break
            await asyncio.wait([waiting])

    async def _complete_after_pause(self, whole: str) -> None:
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        await self.configured.wait()
        parts = [each.uri for each in self._session.documents.values() if each.whole.uri == whole]
        found = None
        if parts and not self._session.is_excluded(parts[0]):
            with suppress(AnalysisError):
                found = await self._session.ask_latest(parts[0], _by_document, lambda _: DeepTier.AWAITED)
        del self._typing[whole]
        sent = {uri: self._reports[uri][1] if uri in self._reports else [] for uri in parts}
        if found is not None and any(found.get(uri, []) != items for uri, items in sent.items()):
            self.invalidate([whole])

    def _deep_tier(self, document: Document) -> DeepTier:
        if document.whole.uri not in self._typing:
            return DeepTier.AWAITED
        client = self._session.client
        # Such a client would keep a mended mistake on screen until the next key.
        cannot_be_told = client.pulls_diagnostics and not client.refreshes_diagnostics
        return DeepTier.IF_QUICK if cannot_be_told else DeepTier.SKIPPED

    def edited(self, uri: str) -> None:
        """Push diagnostics after a document was opened, changed or closed, unless the client pulls."""
        if uri not in self._session.documents:
            self._reports.pop(uri, None)
        if self._session.client.pulls_diagnostics:
            return
        if earlier := self._pushes.pop(uri, None):
            earlier.cancel()
        if uri in self._session.documents:
            self._pushes[uri] = self._session.spawn(self._push(uri))
        else:
            self._server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))

    def invalidate(self, uris: Iterable[str]) -> None:
        """Renew diagnostics after a change outside the documents' own text. A notebook means its cells."""
        named = set(uris)
        self._notebooks.clear()  # What is under way may have read the old state.
        stale = [each.uri for each in self._session.documents.values() if named & {each.uri, each.whole.uri}]
        for uri in {self._session.documents[uri].whole.uri for uri in stale} & self._typing.keys():
            self.typed(uri)
        for uri in stale:
            self.edited(uri)
        if stale and self.refreshes and not self._refresh:
            self._refresh = self._session.spawn(self._request_refresh())

    def invalidate_all(self) -> None:
        self.invalidate(self._session.documents)

    async def _request_refresh(self) -> None:
        await asyncio.sleep(_REFRESH_DELAY_SECONDS)
        self._refresh = None
        for refresh in self.refreshes:
            refresh()

    async def _pull(self, params: lsp.DocumentDiagnosticParams) -> lsp.DocumentDiagnosticReport:
        uri = params.text_document.uri
        items = await self._current(uri)
        result_id, earlier = self._reports.get(uri, ("", None))
        if items != earlier:
            result_id = str(next(self._result_ids))
            if uri in self._session.documents:
                self._reports[uri] = result_id, items
        if result_id == params.previous_result_id:
            return lsp.RelatedUnchangedDocumentDiagnosticReport(result_id=result_id)
        return lsp.RelatedFullDocumentDiagnosticReport(items=items, result_id=result_id)

    async def _push(self, uri: str) -> None:
        try:
            items = await self._current(uri)
        except AnalysisError:
            items = []  # The diagnostics of an older text must not stay on screen.
        version, self._reports[uri] = self._session.documents[uri].version, ("", items)
        self._server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, items, version))

    async def _current(self, uri: str) -> list[lsp.Diagnostic]:
        await self.configured.wait()
        if self._session.is_excluded(uri):
            return []
        while (cell := self._session.documents.get(uri)) and cell.notebook:
            found = await asyncio.shield(self._of_notebook(cell))
            if found is not None and self._session.documents.get(uri) is cell:
                return found.get(uri, [])
        return (await self._ask(uri) or {}).get(uri, [])

    async def _ask(self, uri: str) -> _ByDocument | None:
        return await self._session.ask_latest(uri, _by_document, self._deep_tier)

    def _of_notebook(self, cell: Document) -> asyncio.Task[_ByDocument | None]:
        """Return the analysis task of a cell's notebook. Cells that ask at the same time share it."""
        task = self._notebooks.get(cell.whole.uri)
        if task is None or task.done():
            task = asyncio.create_task(self._ask(cell.uri))
            self._notebooks[cell.whole.uri] = task
        return task


def _by_document(view: View[BaseAnalysis]) -> _ByDocument:
    found: _ByDocument = {}
    analysis = view.analysis
    diagnostics = analysis.diagnostics_so_far if isinstance(analysis, Analysis) else analysis.diagnostics
    if view.compilations and isinstance(analysis, Analysis):
        from ir_lsp.features.compiler import in_source

        diagnostics = (*diagnostics, *in_source.diagnostics(analysis, view.compilations))
    for diagnostic in diagnostics:
        found.setdefault(view.uri_of(diagnostic.range), []).append(view.diagnostic(diagnostic))
    return found
