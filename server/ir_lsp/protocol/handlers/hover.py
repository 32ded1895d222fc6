"""Hover and definition. Handlers are coroutines, since only those can be cancelled."""

from lsprotocol import types as lsp

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.state import Session


def register(routes: Routes, session: Session) -> None:
    @routes.request(lsp.TEXT_DOCUMENT_HOVER)
    async def on_hover(params: lsp.HoverParams) -> lsp.Hover | None:
        from ir_lsp.features.assistance.coverage import with_coverage
        from ir_lsp.features.assistance.hover import hover

        def question(view: View) -> lsp.Hover | None:
            position = view.position(params.position)
            analysis = view.analysis.embedded_at(position.line)
            found = with_coverage(analysis, position, hover(analysis, position, view.installation))
            if view.compilations:
                from ir_lsp.features.compiler import in_source

                found = in_source.hover(
                    view.analysis, view.compilations, view.position(params.position), found
                )
            return view.hover(found) if found else None

        return await session.ask(params.text_document.uri, question)

    @routes.request(lsp.TEXT_DOCUMENT_DEFINITION)
    async def on_definition(params: lsp.DefinitionParams) -> list[lsp.Location] | None:
        from ir_lsp.features.navigation.definition import definition

        def question(view: View) -> list[lsp.Location]:
            position = view.position(params.position)
            found = definition(view.analysis.embedded_at(position.line), position, view.installation)
            return [view.location(location) for location in found]

        return await session.ask(params.text_document.uri, question)
