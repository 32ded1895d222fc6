"""The requests that ir-lsp adds to the protocol, in the form in which pygls validates them."""

from typing import Generic, TypeVar

import attrs
from lsprotocol import types as lsp

COMPILE = "irLsp/compile"
COMPILE_COMMAND = "ir-lsp.compile"
DOCUMENT_INFO = "irLsp/documentInfo"
LOCATE_PATH = "irLsp/locatePath"
PATH_AT = "irLsp/pathAt"

Params = TypeVar("Params")


@attrs.define
class CompileParams:
    text_document: lsp.TextDocumentIdentifier
    position: lsp.Position
    show: str | None = None


@attrs.define
class DocumentInfoParams:
    text_document: lsp.TextDocumentIdentifier


@attrs.define
class LocatePathParams:
    text_document: lsp.TextDocumentIdentifier
    position: lsp.Position
    path: str


@attrs.define
class _Request(Generic[Params]):
    id: int | str
    method: str
    params: Params
    jsonrpc: str


REQUEST_TYPES: dict[str, type] = {
    COMPILE: _Request[CompileParams],
    DOCUMENT_INFO: _Request[DocumentInfoParams],
    LOCATE_PATH: _Request[LocatePathParams],
    PATH_AT: _Request[lsp.TextDocumentPositionParams],
}
