"""Put the server together."""

import sys

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.handlers import (
    assistance,
    call_hierarchy,
    code_actions,
    compile_offers,
    extensions,
    hover,
    mlir,
    notebooks,
    outline,
    references,
    semantic_tokens,
    symbols,
    sync,
    workspace,
)
from ir_lsp.protocol.handlers.code_lenses import CodeLenses
from ir_lsp.protocol.handlers.compile import CompileRefused, CompileRequests
from ir_lsp.protocol.handlers.coverage import coverage_lenses
from ir_lsp.protocol.handlers.diagnostics import Diagnostics
from ir_lsp.protocol.methods import COMPILE_COMMAND, REQUEST_TYPES
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.client import Client
from ir_lsp.protocol.session.installation import InstallationLoader
from ir_lsp.protocol.session.messages import Messages
from ir_lsp.protocol.session.projects import Projects
from ir_lsp.protocol.session.state import AnalysisError, Session
from ir_lsp.protocol.transport.connection import Connection, tolerant_converter


class Server(LanguageServer):
    protocol: Connection

    def __init__(self, version: str) -> None:
        super().__init__(
            "ir-lsp",
            version,
            notebook_document_sync=notebooks.SYNC_OPTIONS,
            protocol_cls=Connection,
            converter_factory=tolerant_converter,
        )
        self.protocol.request_types = REQUEST_TYPES
        self.messages = Messages(self)

    def report_server_error(self, error: Exception, source: object) -> None:
        if isinstance(error, AnalysisError | extensions.BadPathRequest | references.Refused | CompileRefused):
            return
        if isinstance(error, JsonRpcInvalidParams):
            self.messages.warning(f"ir-lsp ignored a message from the editor. {error.message}")
        else:
            # pygls passes a summary, without the traceback of the exception that it is handling.
            self.messages.exception("a message from the editor", sys.exception() or error)


def create_server(version: str) -> Server:
    server = Server(version)

    # What is registered decides what is advertised, and that depends on the client.
    @server.feature(lsp.INITIALIZE)
    def initialize(params: lsp.InitializeParams) -> None:
        session = Session(Client.of(params.capabilities), server.messages)
        diagnostics = Diagnostics(server, session)
        diagnostics.register()
        loader = InstallationLoader(server, session, diagnostics, server.messages)
        session.on_script = loader.start
        sync.register(server, session, diagnostics)
        notebooks.register(server, session, diagnostics)
        projects = Projects(server, session)
        workspace.register(server, session, diagnostics, loader, projects, params)
        routes = Routes(server, session.language_of)
        hover.register(routes, session)
        assistance.register(server, routes, session, diagnostics)
        code_actions.register(server, routes, session)
        lenses = CodeLenses(server, session, diagnostics)
        lenses.register(routes)
        if session.client.may_compile:
            CompileRequests(server, session, diagnostics, server.messages).register(routes)
            server.protocol.commands.append(COMPILE_COMMAND)
            lenses.sources.append(compile_offers.lenses)
        lenses.sources.append(coverage_lenses)
        extensions.register(routes, session)
        references.register(routes, session, projects, server.messages.warning)
        call_hierarchy.register(server, routes, projects)
        outline.register(routes, session)
        symbols.register(server, session, projects)
        semantic_tokens.register(server, routes, session, diagnostics)
        mlir.register(routes, session, diagnostics)

    return server
