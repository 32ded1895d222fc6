"""What the client can do, as far as it matters to us."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lsprotocol import types as lsp
from pygls.capabilities import ServerCapabilitiesBuilder, get_capability  # type: ignore[attr-defined]

from ir_parser.queries.syntax import Encoding


@dataclass(frozen=True, slots=True)
class Client:
    encoding: Encoding
    hover_markup: lsp.MarkupKind
    pulls_diagnostics: bool
    refreshes_diagnostics: bool
    answers_configuration: bool
    registers_configuration: bool
    registers_watchers: bool
    shows_progress: bool
    takes_code_actions: bool
    takes_versioned_edits: bool
    may_compile: bool
    """False if the editor has forbidden running code, as VS Code does in Restricted Mode."""
    capability: Callable[[str], Any]
    """Looks up any capability by its dotted path, such as `text_document.rename.prepare_support`."""

    @staticmethod
    def of(capabilities: lsp.ClientCapabilities) -> Client:
        def capability(path: str) -> Any:
            return get_capability(capabilities, path)

        return Client(
            encoding=Encoding(ServerCapabilitiesBuilder.choose_position_encoding(capabilities)),
            hover_markup=(capability("text_document.hover.content_format") or [lsp.MarkupKind.PlainText])[0],
            pulls_diagnostics=capability("text_document.diagnostic") is not None,
            refreshes_diagnostics=bool(capability("workspace.diagnostics.refresh_support")),
            answers_configuration=bool(capability("workspace.configuration")),
            registers_configuration=bool(
                capability("workspace.did_change_configuration.dynamic_registration")
            ),
            registers_watchers=bool(capability("workspace.did_change_watched_files.dynamic_registration")),
            shows_progress=bool(capability("window.work_done_progress")),
            takes_code_actions=capability("text_document.code_action.code_action_literal_support")
            is not None,
            takes_versioned_edits=bool(capability("workspace.workspace_edit.document_changes")),
            may_compile=not os.environ.get("IR_LSP_NO_COMPILE"),
            capability=capability,
        )
