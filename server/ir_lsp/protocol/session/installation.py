"""Reads the user's packages in the background, once for each value of the `python` setting."""

import asyncio
import threading
from dataclasses import dataclass, field

from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.session.messages import Messages
from ir_lsp.protocol.session.progress import show_progress
from ir_lsp.protocol.session.state import Session
from ir_parser.queries.packages import PACKAGES, TVM

_HEAD_START_SECONDS = 0.05


@dataclass
class _Attempt:
    python: str | None
    package: str
    superseded: threading.Event = field(default_factory=threading.Event)


class InstallationLoader:
    def __init__(
        self, server: LanguageServer, session: Session, diagnostics: Diagnostics, messages: Messages
    ) -> None:
        self._server = server
        self._session = session
        self._diagnostics = diagnostics
        self._messages = messages
        self._attempts: dict[str, _Attempt] = {}

    def start(self, package: str = TVM) -> None:
        """Start to read a package, unless that has begun. Analyses do not wait for the result."""
        if package not in self._attempts:
            self._attempts[package] = _Attempt(self._session.configuration.python, package)
            self._session.spawn(self._load(self._attempts[package]))

    def follow_settings(self) -> None:
        """Forget the installations if the `python` setting changed. The next analysis reads them anew."""
        if any(attempt.python != self._session.configuration.python for attempt in self._attempts.values()):
            for attempt in self._attempts.values():
                attempt.superseded.set()
            self._attempts, self._session.installations = {}, {}

    async def _load(self, attempt: _Attempt) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)  # The diagnostics that found the script go out first.
        from ir_parser.queries.installations import ExtractionError, load_installation

        # Settings that are still on their way may name another interpreter.
        await self._diagnostics.configured.wait()
        if attempt.superseded.is_set():
            return
        loop = asyncio.get_running_loop()
        name = PACKAGES[attempt.package].title
        steps: asyncio.Queue[str | None] = asyncio.Queue()
        if self._session.client.shows_progress:
            self._session.spawn(show_progress(self._server, f"Reading your {name}", steps))
        installation, problem = None, attempt.python and f"`{attempt.python}` does not have it"
        try:
            installation = await asyncio.to_thread(
                load_installation,
                attempt.python,
                package=attempt.package,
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
            self._session.installations = {**self._session.installations, attempt.package: installation}
            self._diagnostics.invalidate_all()
        elif problem:
            self._messages.warning(f"ir-lsp cannot read your {name}, so it uses its own profile: {problem}")
