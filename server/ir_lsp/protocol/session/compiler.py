"""Runs the user's compiler for the editor, on a thread of its own, and keeps what it found."""

from __future__ import annotations

import asyncio
import threading
import uuid
from pathlib import Path

from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.session.documents import PYTHON, Document
from ir_lsp.protocol.session.progress import show_progress
from ir_lsp.protocol.session.state import Session
from ir_parser.queries.compiler import Compilation, CompileOptions, Compilers, Subject, compile_subject


class CompilerJobs:
    def __init__(self, server: LanguageServer, session: Session) -> None:
        self._server = server
        self._session = session
        self._compilers = Compilers()
        self.running: dict[str, threading.Event] = {}
        """Setting one of these cancels the job whose progress has that token."""

    async def run(
        self, document: Document, subject: Subject, wants_passes: bool, wants_assembly: bool
    ) -> Compilation:
        """Compile, with progress. Raise `Cancelled` if the user cancels that."""
        session, loop, whole = self._session, asyncio.get_running_loop(), document.whole
        others = (
            item for item in session.documents.values() if item.language == PYTHON and item is not document
        )
        is_file = whole.path and not whole.cells
        options = CompileOptions(
            # `inspect` looks for the source of a script only under a name that ends in ".py".
            whole.path
            if whole.path and is_file
            else (whole.path or Path("/untitled/script")).with_suffix(".unsaved.py"),
            session.configuration.python,
            tuple(session.configuration.roots),
            {item.path: item.text.source for item in others if item.path and not item.notebook},
            wants_passes,
            wants_assembly,
        )
        token, steps = str(uuid.uuid4()), asyncio.Queue[str | None]()
        cancelled = self.running[token] = threading.Event()
        if session.client.shows_progress:
            session.spawn(show_progress(self._server, f"Compiling {subject.name}", steps, cancel_token=token))
        try:
            compilation = await asyncio.to_thread(
                compile_subject,
                self._compilers,
                subject,
                options,
                lambda step: loop.call_soon_threadsafe(steps.put_nowait, step),
                cancelled.is_set,
            )
        finally:
            self.running.pop(token).set()
            steps.put_nowait(None)
        self._keep(document, compilation)
        return compilation

    def _keep(self, document: Document, new: Compilation) -> None:
        session, uri = self._session, document.whole.uri
        if new.subject.is_step or new.problem or document.uri not in session.documents:
            return
        kept = []
        for old in session.compilations.get(uri, ()):
            is_twin = old.subject.text is new.subject.text and old.subject.range != new.subject.range
            if old.subject.name != new.subject.name or is_twin:
                kept.append(old)
            elif _knows_more(old, new):
                return
        session.compilations[uri] = (*kept, new.without_passes())


def _knows_more(old: Compilation, new: Compilation) -> bool:
    """Whether an earlier run on the same source went on through `nvcc`, and the later one did not."""
    is_same = (
        old.subject.text is new.subject.text
        and old.target == new.target
        and old.outcome.get("source") == new.outcome.get("source")
    )
    return is_same and old.was_assembled and not new.was_assembled
