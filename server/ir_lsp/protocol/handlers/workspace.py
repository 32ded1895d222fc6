"""Follow what surrounds the documents: the editor's settings, its folders, and the files on disk."""

import asyncio
import contextlib
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.session.documents import PYTHON, path_of
from ir_lsp.protocol.session.installation import InstallationLoader
from ir_lsp.protocol.session.projects import Projects
from ir_lsp.protocol.session.state import Session
from ir_lsp.settings import PYPROJECT, SECTION

# How long diagnostics wait for the editor's settings. A later answer still takes effect.
_CONFIGURATION_WAIT_SECONDS = 2


def register(
    server: LanguageServer,
    session: Session,
    diagnostics: Diagnostics,
    loader: InstallationLoader,
    projects: Projects,
    start: lsp.InitializeParams,
) -> None:
    client, configuration = session.client, session.configuration
    fetching: asyncio.Task[None] | None = None

    configuration.set_options(start.initialization_options)
    session.set_roots(
        _paths(folder.uri for folder in start.workspace_folders or ())
        or _paths([server.workspace.root_uri or ""])
    )

    def set_section(values: object) -> None:
        if configuration.set_section(values):
            loader.follow_settings()
            diagnostics.invalidate_all()

    def fetch_section() -> None:
        nonlocal fetching
        if not client.answers_configuration:
            return
        if fetching:
            fetching.cancel()  # Its answer could arrive after the newer one.
        diagnostics.configured.clear()
        fetching = session.spawn(fetch())

    async def fetch() -> None:
        patience = asyncio.get_running_loop().call_later(
            _CONFIGURATION_WAIT_SECONDS, diagnostics.configured.set
        )
        request = lsp.ConfigurationParams([lsp.ConfigurationItem(section=SECTION)])
        try:
            with contextlib.suppress(JsonRpcException):
                set_section(next(iter(await server.workspace_configuration_async(request) or ()), None))
            diagnostics.configured.set()
        finally:
            patience.cancel()

    @server.feature(lsp.INITIALIZED)
    def initialized(_: lsp.InitializedParams) -> None:
        registrations = []
        if client.registers_configuration:
            method = lsp.WORKSPACE_DID_CHANGE_CONFIGURATION
            registrations.append(lsp.Registration(method, method, {"section": SECTION}))
        if client.registers_watchers:
            method = lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES
            watchers = [{"globPattern": f"**/{name}"} for name in ("*.py", PYPROJECT)]
            registrations.append(lsp.Registration(method, method, {"watchers": watchers}))
        if registrations:
            server.client_register_capability(lsp.RegistrationParams(registrations))
        fetch_section()

    @server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change_configuration(params: lsp.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict):
            set_section(params.settings.get(SECTION))
        fetch_section()

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(params: lsp.DidChangeWorkspaceFoldersParams) -> None:
        removed = _paths(folder.uri for folder in params.event.removed)
        added = _paths(folder.uri for folder in params.event.added)
        session.set_roots([root for root in configuration.roots if root not in removed] + added)
        diagnostics.invalidate_all()

    # Any Python file may matter: a new one can satisfy an import. Nothing imports MLIR.
    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def did_change_disk(params: lsp.DidChangeWatchedFilesParams) -> None:
        session.worker.disk_changed()
        projects.disk_changed(_paths(change.uri for change in params.changes))
        diagnostics.invalidate_all()

    # Saves stand in where the editor watches nothing.
    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: lsp.DidSaveTextDocumentParams) -> None:
        if session.language_of(params.text_document.uri) == PYTHON:
            session.on_save(params.text_document.uri)
            diagnostics.stopped_typing(params.text_document.uri)
            diagnostics.invalidate_all()


def _paths(uris: Iterable[str]) -> list[Path]:
    return [path for uri in uris if (path := path_of(uri))]
