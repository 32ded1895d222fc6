"""Compiles for ir-lsp's own request, for a standard command, or on saving if the user asked for that."""

from __future__ import annotations

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from cattrs import BaseValidationError
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol import methods
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.messages import Messages, without_links
from ir_lsp.protocol.session.state import Session
from ir_parser.queries.documents import Cancelled

if TYPE_CHECKING:
    from ir_lsp.features.compiler.outputs import Output
    from ir_lsp.protocol.session.compiler import CompilerJobs
    from ir_parser.queries.compiler import Compilation, Subject


class CompileRefused(JsonRpcInvalidParams):
    """The request is malformed. The reply says so, and the user gets no extra message."""


class CompileRequests:
    def __init__(
        self, server: LanguageServer, session: Session, diagnostics: Diagnostics, messages: Messages
    ) -> None:
        self._server = server
        self._session = session
        self._diagnostics = diagnostics
        self._messages = messages
        self._saves: dict[str, asyncio.Task[None]] = {}

    @cached_property
    def _jobs(self) -> CompilerJobs:
        from ir_lsp.protocol.session.compiler import CompilerJobs

        return CompilerJobs(self._server, self._session)

    def register(self, routes: Routes) -> None:
        self._session.on_save = self._saved

        @routes.request(methods.COMPILE)
        async def on_compile(params: methods.CompileParams) -> dict[str, object] | None:
            compilation = await self._compile(params)
            return _answer(compilation, params.show) if compilation else None

        @self._server.feature(lsp.WORKSPACE_EXECUTE_COMMAND)
        async def on_command(command: lsp.ExecuteCommandParams) -> None:
            if command.command != methods.COMPILE_COMMAND or not command.arguments:
                raise CompileRefused(f"The only command is `{methods.COMPILE_COMMAND}`, with one argument")
            try:
                params = self._server.protocol._converter.structure(
                    command.arguments[0], methods.CompileParams
                )
            except (BaseValidationError, TypeError):
                raise CompileRefused("The argument must be `{textDocument, position, show}`") from None
            if compilation := await self._compile(params):
                self._present(compilation, params.show)

        @self._server.feature(lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL)
        def on_cancel(params: lsp.WorkDoneProgressCancelParams) -> None:
            if job := self._jobs.running.get(str(params.token)):
                job.set()

    async def _compile(self, params: methods.CompileParams) -> Compilation | None:
        from ir_lsp.features.compiler import outputs
        from ir_parser.queries.compiler import of_script, of_step

        def question(view: View) -> Subject | None:
            line = view.position(params.position).line
            script = view.analysis.script_at(line)
            return of_script(view.analysis, script, target) if script else of_step(view.analysis, line)

        if params.show not in (None, *outputs.SHOWN):
            raise CompileRefused(f"`show` must be one of {', '.join(outputs.SHOWN)}")
        document = self._session.documents.get(params.text_document.uri)
        if document is None:
            return None
        target = self._session.settings(document).target
        subject = await self._session.ask(document.uri, question)
        if subject is None:
            return None
        await self._diagnostics.configured.wait()
        wants = outputs.needs_passes(params.show, None), outputs.needs_assembly(params.show)
        try:
            return await self._jobs.run(document, subject, *wants)
        except Cancelled:
            raise asyncio.CancelledError from None
        finally:
            self._diagnostics.invalidate([document.whole.uri])

    def _present(self, compilation: Compilation, show: str | None) -> None:
        """Show a result by standard means, in an editor that knows nothing of ir-lsp."""
        from ir_lsp.features.compiler.outputs import write_read_only

        shown, message = _shown(compilation, "diff" if show == "passes" else show)
        if shown and self._session.client.capability("window.show_document.support"):
            self._server.window_show_document(
                lsp.ShowDocumentParams(write_read_only(shown).as_uri(), take_focus=True)
            )
        elif shown:
            message += f" The output is in {write_read_only(shown)}."
        kind = lsp.MessageType.Info if compilation.is_accepted else lsp.MessageType.Warning
        self._server.window_show_message(lsp.ShowMessageParams(kind, without_links(message)))

    def _saved(self, uri: str) -> None:
        if earlier := self._saves.pop(uri, None):
            earlier.cancel()
        if self._session.configuration.compiles_on_save and not self._session.is_excluded(uri):
            self._saves[uri] = self._session.spawn(self._compile_all(uri))

    async def _compile_all(self, uri: str) -> None:
        from ir_lsp.features.compiler.in_source import current
        from ir_parser.queries.compiler import of_script

        def question(view: View) -> list[Subject]:
            unedited = {
                compilation.subject.name for compilation, _ in current(view.analysis, view.compilations)
            }
            scripts = sorted(view.analysis.find_scripts(), key=lambda script: script.name in unedited)
            return [
                of_script(view.analysis, script, target) for script in scripts if view.shows(script.range)
            ]

        document = self._session.documents.get(uri)
        if document is None:
            return
        target = self._session.settings(document).target
        for subject in await self._session.ask(uri, question) or ():
            try:
                compilation = await self._jobs.run(document, subject, False, True)
            except Cancelled:
                return
            self._diagnostics.invalidate([document.whole.uri])
            if compilation.problem and not compilation.outcome:
                # The compiler did not start, and would not for the other scripts either.
                self._messages.warning(f"ir-lsp cannot compile on saving: {compilation.problem}.")
                return
            if compilation.problem:
                self._server.window_log_message(
                    lsp.LogMessageParams(lsp.MessageType.Info, compilation.summary)
                )
            if uri not in self._session.documents:
                return


def _shown(compilation: Compilation, show: str | None) -> tuple[Output | None, str]:
    """Return the output that was asked for, if there is one, and the message for the user."""
    from ir_lsp.features.compiler.outputs import NothingToShow, output

    message = " ".join((compilation.summary, *compilation.outcome.get("notes", ())))
    try:
        return output(compilation, show) if show else None, message
    except NothingToShow as reason:
        return None, f"{message} But {reason}." if compilation.is_accepted else message


def _answer(compilation: Compilation, show: str | None) -> dict[str, object]:
    from ir_lsp.features.compiler.outputs import changes

    shown, message = _shown(compilation, show)
    return {
        "accepted": None if compilation.problem else compilation.is_accepted,
        "message": without_links(message),
        "output": shown and shown._asdict(),
        "changes": [change._asdict() for change in changes(compilation)] if show == "passes" else [],
    }
