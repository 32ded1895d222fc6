"""Handles code actions. Migrating a file is slow, so its edit is computed only when it is picked."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers import compile_offers
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session
from ir_parser import Location
from ir_parser.queries.documents import BaseAnalysis, Edit, Workspace
from ir_parser.queries.packages import NEWEST, SUCCESSORS, load

if TYPE_CHECKING:
    from ir_lsp.features.assistance.fixes import CodeAction

_MIGRATE = "Migrate this file"
_IMPORT_OR_DECORATOR = re.compile(r"\s*(?:@|(?:from|import) tvm\b)")
_FIX, _REWRITE = lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite


def is_wanted(kind: lsp.CodeActionKind, context: lsp.CodeActionContext) -> bool:
    """Whether the client asked for this kind of action, for a more general kind, or for all kinds."""
    covering = ("", kind.value.partition(".")[0], kind.value)
    return not context.only or any(asked in covering for asked in context.only)


def action(view: View[BaseAnalysis], offer: CodeAction, kind: lsp.CodeActionKind = _FIX) -> lsp.CodeAction:
    return lsp.CodeAction(
        title=offer.fix.title,
        kind=kind,
        diagnostics=[view.diagnostic(item) for item in offer.mended if view.shows(item.range)] or None,
        is_preferred=offer.is_preferred or None,
        edit=_edit(view, offer.fix.edits),
    )


def _edit(view: View[BaseAnalysis], edits: Iterable[Edit]) -> lsp.WorkspaceEdit:
    return view.edit((Location(edit.range), edit.text) for edit in edits)


def register(server: LanguageServer, routes: Routes, session: Session) -> None:
    if not session.client.takes_code_actions:
        return
    resolves = "edit" in (
        session.client.capability("text_document.code_action.resolve_support.properties") or ()
    )

    async def migrate(pending: lsp.CodeAction, uri: str, release: str | None = None) -> str | None:
        """Give the action its edit, or return why it has none. The arguments are the action's data."""

        def question(view: View) -> lsp.WorkspaceEdit | str:
            from ir_lsp.features.assistance.fixes import file_migration

            # The migrated text is read by the same release as the old one, whatever it then looks like.
            catalog = load(release) if release else view.analysis.names.language.catalog
            options = settings.analysis_options({catalog.package: catalog}.get)
            if options.tvm_version not in SUCCESSORS:
                options = replace(options, tvm_version="auto")
            found = file_migration(view.analysis.text, partial(analyze, options=options))
            return found if isinstance(found, str) else _edit(view, found)

        document = session.documents.get(uri)
        if document is None:
            return "it has been closed"
        workspace, settings = Workspace(session.configuration.roots), session.settings(document)
        analyze = partial(workspace.analyze, None, path=document.whole.path)
        outcome = await session.ask(uri, question)
        pending.edit = outcome if isinstance(outcome, lsp.WorkspaceEdit) else None
        return outcome if isinstance(outcome, str) else None

    @routes.request(
        lsp.TEXT_DOCUMENT_CODE_ACTION,
        lsp.CodeActionOptions([_FIX, _REWRITE, compile_offers.KIND], resolve_provider=True),
    )
    async def on_code_action(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        has_fixes = is_wanted(_FIX, params.context) and not session.is_excluded(uri)
        is_asked = params.context.trigger_kind is not lsp.CodeActionTriggerKind.Automatic
        is_auto = uri in session.documents and session.settings(session.documents[uri]).tvm_version == "auto"

        def question(view: View) -> list[lsp.CodeAction]:
            from ir_lsp.features.assistance import fixes
            from ir_lsp.features.assistance.coverage import let_comment

            analysis, selection = view.analysis, view.selection(params.range)
            selected = fixes.touching(analysis.diagnostics_so_far, selection) if has_fixes else []
            found = [
                action(view, offer)
                for offer in (*fixes.remedies(selected), *fixes.line_migrations(analysis, selected))
            ]
            is_offered = any(item.fix and item.fix.whole_file for item in selected)
            old = [] if is_offered else fixes.migratable(selected)
            if old and len(fixes.migratable(analysis.diagnostics_so_far)) > 1:
                found.append(lsp.CodeAction(_MIGRATE, _FIX, [*map(view.diagnostic, old)], data=[uri]))
            if has_fixes and (comment := let_comment(analysis, selection)):
                found.append(action(view, fixes.CodeAction(comment)))
            found += (action(view, offer) for offer in fixes.silencers(analysis.text, selected))
            if is_wanted(_REWRITE, params.context):
                found += (action(view, offer, _REWRITE) for offer in fixes.written_types(analysis, selection))
                # Unasked, the offer would put a light bulb on every line.
                is_apt = is_asked or _IMPORT_OR_DECORATOR.match(analysis.text.line(selection.start.line))
                if is_auto and is_apt and not old and not view.installation and fixes.is_outdated(analysis):
                    found.append(lsp.CodeAction(f"{_MIGRATE} to TVM {NEWEST}", _REWRITE, data=[uri, NEWEST]))
            if session.client.may_compile and is_wanted(compile_offers.KIND, params.context):
                found += compile_offers.actions(view, params, bool(params.context.only))
            return found

        actions = await session.ask(uri, question) or []
        return [
            item
            for item in actions
            if resolves or item.edit or item.command or not await migrate(item, *item.data or ())
        ]

    @server.feature(lsp.CODE_ACTION_RESOLVE)
    async def on_resolve(pending: lsp.CodeAction) -> lsp.CodeAction:
        if isinstance(pending.data, list) and (refusal := await migrate(pending, *pending.data)):
            message = f"ir-lsp did not migrate the file, as {refusal}."
            server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, message))
        return pending
