"""Answers ir-lsp's own requests about a Python document."""

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from ir_lsp.protocol import methods
from ir_lsp.protocol.convert import View
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session
from ir_parser import ObjectPath

Result = dict[str, object] | None


class BadPathRequest(JsonRpcInvalidParams):
    """The request holds a malformed path. The reply says so, and the user gets no extra message."""


def requested_path(params: methods.LocatePathParams) -> ObjectPath:
    try:
        return ObjectPath.parse(params.path)
    except ValueError as error:
        raise BadPathRequest(str(error)) from None


def register(routes: Routes, session: Session) -> None:
    @routes.request(methods.DOCUMENT_INFO)
    async def on_document_info(params: methods.DocumentInfoParams) -> Result:
        def question(view: View) -> Result:
            return {
                "profile": view.analysis.profile,
                "installedVersion": view.installation and view.installation.version,
                "scripts": [view.range(span) for span in view.analysis.script_ranges if view.shows(span)],
            }

        return await session.ask(params.text_document.uri, question)

    @routes.request(methods.PATH_AT)
    async def on_path_at(params: lsp.TextDocumentPositionParams) -> Result:
        def question(view: View) -> Result:
            path = view.analysis.path_at(view.position(params.position))
            return {"path": str(path)} if path else None

        return await session.ask(params.text_document.uri, question)

    @routes.request(methods.LOCATE_PATH)
    async def on_locate_path(params: methods.LocatePathParams) -> Result:
        from ir_lsp.features.navigation.object_paths import locate_path

        path = requested_path(params)

        def question(view: View) -> Result:
            found = locate_path(view.analysis, view.position(params.position), path)
            if found is None or not view.shows(found.range):
                return None
            return {"range": view.range(found.range), "exact": found.exact}

        return await session.ask(params.text_document.uri, question)
