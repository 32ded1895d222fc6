"""Reads the user's TVM in the background, once for each value that the `python` setting takes."""

import asyncio
import threading
from dataclasses import dataclass, field

from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.diagnostics import Diagnostics
from ir_lsp.protocol.messages import Messages
from ir_lsp.protocol.progress import show_progress
from ir_lsp.protocol.session import Session
from ir_parser.catalog.installed import ExtractionError, load_installation


@dataclass
class _Attempt:
    python: str | None
    superseded: threading.Event = field(default_factory=threading.Event)


class InstallationLoader:
    def __init__(
        self, server: LanguageServer, session: Session, diagnostics: Diagnostics, messages: Messages
    ) -> None:
        self._server = server
        self._session = session
        self._diagnostics = diagnostics
        self._messages = messages
        self._attempt: _Attempt | None = None

    def start(self) -> None:
        """Begin, unless that is done. Whatever needs the answer goes on without it."""
        if self._attempt is None:
            self._attempt = _Attempt(self._session.configuration.python)
            self._session.spawn(self._load(self._attempt))

    def follow_settings(self) -> None:
        """Let go of an interpreter that is no longer the user's. The next analysis starts on the new one."""
        if self._attempt and self._attempt.python != self._session.configuration.python:
            self._attempt.superseded.set()
            self._attempt = self._session.installation = None

    async def _load(self, attempt: _Attempt) -> None:
        # Settings that are still on their way may name another interpreter.
        await self._diagnostics.configured.wait()
        if attempt.superseded.is_set():
            return
        loop = asyncio.get_running_loop()
        steps: asyncio.Queue[str | None] = asyncio.Queue()
        if self._session.client.shows_progress:
            self._session.spawn(show_progress(self._server, "Reading your TVM", steps))
        installation, problem = None, attempt.python and f"`{attempt.python}` does not have it"
        try:
            installation = await asyncio.to_thread(
                load_installation,
                attempt.python,
                progress=lambda step: loop.call_soon_threadsafe(steps.put_nowait, step),
                cancelled=attempt.superseded.is_set,
            )
        except ExtractionError as error:
            problem = str(error)
        finally:
            steps.put_nowait(None)
        if attempt.superseded.is_set():
            return
        if installation:
            self._session.installation = installation
            self._diagnostics.invalidate_all()
        elif problem:
            self._messages.warning(f"ir-lsp cannot read your TVM, so it uses its own profile: {problem}")
