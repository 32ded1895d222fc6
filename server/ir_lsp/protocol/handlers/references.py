"""Handles references, highlights and rename. Each feature is imported when it is first needed."""

from collections.abc import Callable

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.messages import without_links
from ir_lsp.protocol.session.projects import Projects, ProjectSearch, located
from ir_lsp.protocol.session.state import Session


class Refused(JsonRpcException):
    """A rename was refused. The editor shows the reply, so the user gets no extra message."""

    CODE = lsp.LSPErrorCodes.RequestFailed.value


def register(routes: Routes, session: Session, projects: Projects, warn: Callable[[str], None]) -> None:
    @routes.request(lsp.TEXT_DOCUMENT_REFERENCES)
    async def on_references(params: lsp.ReferenceParams) -> list[lsp.Location] | None:
        from ir_lsp.features.navigation.host_names import string_references
        from ir_lsp.features.navigation.references import references

        def question(view: View, search: ProjectSearch) -> list[lsp.Location]:
            position, has_declaration = view.position(params.position), params.context.include_declaration
            sites = references(search.project, view.analysis, position)
            wanted = [site.location for site in sites if has_declaration or not site.declares]
            if not sites:
                wanted = string_references(search.project, view.analysis, position)[not has_declaration :]
            view = search.widened(view)
            return [view.location(located(view, each)) for each in wanted]

        return await projects.ask(params.text_document.uri, question) or None

    @routes.request(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    async def on_highlight(params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight] | None:
        from ir_lsp.features.navigation.references import highlights

        def question(view: View) -> list[lsp.DocumentHighlight]:
            kinds = lsp.DocumentHighlightKind
            return [
                lsp.DocumentHighlight(
                    view.range(site.mention.range), kinds.Write if site.writes else kinds.Read
                )
                for site in highlights(view.analysis, view.position(params.position))
                if view.shows(site.mention.range)
            ]

        return await session.ask(params.text_document.uri, question) or None

    @routes.request(lsp.TEXT_DOCUMENT_RENAME)
    async def on_rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
        from ir_lsp.features.navigation.rename import Refusal, rename

        def question(
            view: View, search: ProjectSearch
        ) -> tuple[lsp.WorkspaceEdit, list[str]] | Refusal | None:
            try:
                found = rename(search.project, view.analysis, view.position(params.position), params.new_name)
            except Refusal as refusal:
                return refusal
            changes = [(located(view, each), params.new_name) for each in found.locations] if found else []
            return found and (search.widened(view).edit(changes), found.warnings)

        answer = await projects.ask(params.text_document.uri, question)
        if isinstance(answer, Refusal):
            raise Refused(without_links(str(answer)))
        edit, warnings = answer or (None, [])
        for warning in warnings:
            warn(warning)
        return edit

    @routes.request(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
    async def on_prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range | None:
        from ir_lsp.features.navigation.rename import prepare_rename

        def question(view: View, search: ProjectSearch) -> lsp.Range | None:
            found = prepare_rename(search.project, view.analysis, view.position(params.position))
            return found and view.range(found)

        return await projects.ask(params.text_document.uri, question)
