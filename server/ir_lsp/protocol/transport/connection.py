"""Extends pygls's protocol to enforce the lifecycle, and to answer even malformed requests."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Generator, Sequence
from enum import Enum
from typing import Any, Union, get_args, get_origin

from cattrs import Converter, transform_error
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, default_converter, lsp_method

logger = logging.getLogger(__name__)


class Connection(LanguageServerProtocol):
    """One client's messages, from `initialize` to `exit`."""

    def __init__(self, server: LanguageServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self.exited = False
        self.on_editor: Callable[[int], None] = lambda process_id: None
        """Is called with the id of the editor's process, if the editor gives one."""
        self.commands: list[str] = []
        """The commands that `workspace/executeCommand` takes."""
        self.request_types: dict[str, type] = {}
        """The types of the requests that lsprotocol does not know, by method."""
        # The other built-ins keep texts in a store that splits lines wrongly, and leak a future per message.
        for method in self.fm.builtin_features.keys() - {lsp.INITIALIZE, lsp.SHUTDOWN}:
            del self.fm.builtin_features[method]

    @property
    def exit_code(self) -> int:
        return 0 if self._shutdown else 1

    def get_message_type(self, method: str) -> type[Any] | None:
        return self.request_types.get(method) or super().get_message_type(method)

    @lsp_method(lsp.INITIALIZE)
    def lsp_initialize(self, params: lsp.InitializeParams) -> Generator[Any, Any, lsp.InitializeResult]:
        result: lsp.InitializeResult = yield from super().lsp_initialize(params)
        if params.process_id is not None and params.process_id > 0:
            self.on_editor(params.process_id)
        # pygls advertises even an empty list.
        commands = lsp.ExecuteCommandOptions(self.commands) if self.commands else None
        result.capabilities.execute_command_provider = commands
        return result

    def receive(self, body: bytes) -> None:
        """Handle one message."""
        try:
            message = json.loads(body)
        except (ValueError, RecursionError) as error:
            self._refuse(None, JsonRpcParseError(f"The message is not JSON: {error}"))
            return
        if not isinstance(message, dict):
            message = {}
        identifier = message["id"] if type(message.get("id")) in (int, str) else None
        match message:
            case {"jsonrpc": "2.0", "method": str()} if identifier is not None or "id" not in message:
                self._receive_call(message)
            case {"jsonrpc": "2.0", "result": _} | {"jsonrpc": "2.0", "error": _}:
                self._receive_response(identifier, message)
            case _:
                self._refuse(identifier, JsonRpcInvalidRequest("The message is not a JSON-RPC 2.0 request"))

    def _receive_call(self, message: dict[str, Any]) -> None:
        method = message["method"]
        if method == lsp.EXIT:
            self.exited = True
            return
        try:
            self._admit(method)
            self.handle_message(self._structure(message))
        except JsonRpcException as error:
            if "id" in message:
                self._refuse(message["id"], error)
            elif isinstance(error, JsonRpcInvalidParams):
                # There is no reply to carry this, and a lost edit would otherwise go unexplained.
                self._server.report_server_error(error, JsonRpcInvalidParams)

    def _admit(self, method: str) -> None:
        initialized = hasattr(self, "server_capabilities")
        if self._shutdown:
            raise JsonRpcInvalidRequest("The server has been shut down")
        if initialized and method == lsp.INITIALIZE:
            raise JsonRpcInvalidRequest("The server is already initialized")
        if not initialized and method != lsp.INITIALIZE:
            raise JsonRpcServerNotInitialized("The first request must be `initialize`")
        if method != lsp.CANCEL_REQUEST and method not in self.fm.features | self.fm.builtin_features:
            raise JsonRpcMethodNotFound.of(method)

    def _structure(self, message: dict[str, Any]) -> Any:
        method = message["method"]
        # Clients differ in how they write "no parameters".
        params = None if method == lsp.SHUTDOWN else message.get("params") or {}
        try:
            return self.structure_message({**message, "params": params})
        except JsonRpcException as error:
            problems = "; ".join(transform_error(error.__cause__ or error, path="message"))
            raise JsonRpcInvalidParams(f"Invalid `{method}`: {problems}") from None

    def _receive_response(self, identifier: int | str | None, message: dict[str, Any]) -> None:
        if identifier is None:
            logger.warning("The client could not read a message: %s", message)
            return
        try:
            response = self.structure_message(message)
        except JsonRpcException as error:
            response = lsp.ResponseErrorMessage(identifier, error.to_response_error())
        self.handle_message(response)

    def _handle_cancel_notification(self, msg_id: object) -> None:
        # Nothing has validated the id, and pygls would raise on a list.
        if isinstance(msg_id, int | str):
            super()._handle_cancel_notification(msg_id)

    def _refuse(self, identifier: int | str | None, error: JsonRpcException) -> None:
        self._send_data({"jsonrpc": "2.0", "id": identifier, "error": error.to_response_error()})

    def _send_data(self, data: Any) -> None:
        # pygls swallows a failure to serialise, and the request then hangs. Raised, it becomes the reply.
        body = json.dumps(data, default=self._serialize_message).encode()
        assert self.writer is not None
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def tolerant_converter() -> Converter:
    """Return a converter that drops unknown enumeration values, as a newer client may send them."""
    converter: Converter = default_converter()  # type: ignore[no-untyped-call]

    def known(values: list[object], holder: Any) -> list[Enum]:
        members = {member.value: member for member in get_args(holder)[0]}
        return [members[value] for value in values if value in members]

    converter.register_structure_hook_func(_is_enum_sequence, known)
    converter.register_structure_hook_func(
        _is_optional_enum, lambda value, holder: next(iter(known([value], holder)), None)
    )
    # Otherwise a reply would have code generated for every class that it may hold, even if it holds none.
    converter.register_unstructure_hook_func(_is_optional, converter.unstructure)
    return converter


def _is_optional(annotation: Any) -> bool:
    return type(None) in get_args(annotation) and get_origin(annotation) is Union


def _is_enum_sequence(annotation: Any) -> bool:
    return get_origin(annotation) is Sequence and isinstance(get_args(annotation)[0], type(Enum))


def _is_optional_enum(annotation: Any) -> bool:
    arguments = get_args(annotation)
    return arguments[1:] == (type(None),) and isinstance(arguments[0], type(Enum))
