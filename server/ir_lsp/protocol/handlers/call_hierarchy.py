"""The call hierarchy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.handlers.outline import SYMBOL_KINDS
from ir_lsp.protocol.routes import Routes
from ir_lsp.protocol.session.projects import Projects, ProjectSearch, located

if TYPE_CHECKING:
    from ir_lsp.features.navigation.calls import Calls, Hierarchy, Routine
    from ir_parser.queries.names import FileRange

_Edges = list[tuple[lsp.CallHierarchyItem, list[lsp.Range]]]


def register(server: LanguageServer, routes: Routes, projects: Projects) -> None:
    @routes.request(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
    async def on_prepare(params: lsp.CallHierarchyPrepareParams) -> list[lsp.CallHierarchyItem] | None:
        def question(view: View, search: ProjectSearch) -> list[lsp.CallHierarchyItem]:
            source = search.project.add(view.analysis)
            found = _hierarchy(search).at(source, view.position(params.position))
            return [_item(search.widened(view), routine) for routine in found]

        return await projects.ask(params.text_document.uri, question) or None

    @server.feature(lsp.CALL_HIERARCHY_INCOMING_CALLS)
    async def on_incoming(
        params: lsp.CallHierarchyIncomingCallsParams,
    ) -> list[lsp.CallHierarchyIncomingCall]:
        return [
            lsp.CallHierarchyIncomingCall(*edge)
            for edge in await edges(params.item, lambda hierarchy: hierarchy.incoming)
        ]

    @server.feature(lsp.CALL_HIERARCHY_OUTGOING_CALLS)
    async def on_outgoing(
        params: lsp.CallHierarchyOutgoingCallsParams,
    ) -> list[lsp.CallHierarchyOutgoingCall]:
        return [
            lsp.CallHierarchyOutgoingCall(*edge)
            for edge in await edges(params.item, lambda hierarchy: hierarchy.outgoing)
        ]

    async def edges(
        item: lsp.CallHierarchyItem, follow: Callable[[Hierarchy], Callable[[Routine], Calls]]
    ) -> _Edges:
        def question(view: View, search: ProjectSearch) -> _Edges:
            hierarchy, source = _hierarchy(search), search.project.add(view.analysis)
            routine = hierarchy.named(source, item.name, view.position(item.selection_range.start).line)
            calls = follow(hierarchy)(routine) if routine else {}
            view = search.widened(view)
            return [
                (_item(view, other), [_location(view, use).range for use in uses])
                for other, uses in calls.items()
            ]

        return await projects.ask_anywhere(item.uri, question) or []


def _hierarchy(search: ProjectSearch) -> Hierarchy:
    from ir_lsp.features.navigation.calls import Hierarchy  # Not needed at start-up.

    return Hierarchy(search.project)


def _location(view: View, location: FileRange) -> lsp.Location:
    return view.location(located(view, location))


def _item(view: View, routine: Routine) -> lsp.CallHierarchyItem:
    from ir_parser.queries.names import FileRange

    item, whole = routine.item, _location(view, FileRange(routine.source.path, routine.item.range))
    return lsp.CallHierarchyItem(
        name=item.name,
        kind=SYMBOL_KINDS[item.kind],
        uri=whole.uri,
        range=whole.range,
        selection_range=_location(view, routine.location).range,
        detail=routine.container or None,
    )
