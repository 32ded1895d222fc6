"""Builds the call hierarchy. Naming a function, as `R.call_tir` does, counts as a call."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from ir_lsp.features.navigation.outline import OutlineItem, flattened, outline
from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_lsp.features.navigation.references import with_aliases
from ir_lsp.features.navigation.resolution.variables import variable
from ir_parser import Position, Range
from ir_parser.queries.names import DefinitionKind, FileRange, covers, normal


class Routine(NamedTuple):
    source: ProjectFile
    item: OutlineItem
    container: str

    @property
    def location(self) -> FileRange:
        return FileRange(self.source.path, self.item.selection)


Calls = dict[Routine, list[FileRange]]
"""Maps the other end of some calls to their places, which are always in the caller."""


class Hierarchy:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._routines: dict[ProjectFile, list[Routine]] = {}

    def at(self, source: ProjectFile, position: Position) -> list[Routine]:
        """Return what is defined or called at a position."""
        defined = [each for each in self._of(source) if covers(each.item.selection, position)]
        called = (callee for use, callee in source.names.calls if covers(use, position))
        return defined or list(dict.fromkeys(filter(None, map(self._defined_at, called))))

    def named(self, source: ProjectFile, name: str, line: int) -> Routine | None:
        """Find a routine again, though edits may have moved it."""
        namesakes = (each for each in self._of(source) if each.item.name == name)
        return min(namesakes, key=lambda each: abs(each.item.selection.start.line - line), default=None)

    def outgoing(self, caller: Routine) -> Calls:
        found = defaultdict(list)
        for use, location in caller.source.names.calls:
            if self._around(caller.source, use) is caller and (callee := self._defined_at(location)):
                found[callee].append(FileRange(caller.source.path, use))
        return found

    def incoming(self, callee: Routine) -> Calls:
        own = variable(self._project, callee.source, normal(callee.item.name), callee.item.selection.start)
        found = defaultdict(list)
        for source in dict.fromkeys(site.source for site in with_aliases(self._project, own)):
            for use, location in source.names.calls:
                if location == callee.location and (caller := self._around(source, use)):
                    found[caller].append(FileRange(source.path, use))
        return found

    def _of(self, source: ProjectFile) -> list[Routine]:
        if source not in self._routines:
            self._routines[source] = [
                Routine(source, item, container)
                for item, container in flattened(outline(source.analysis))
                if item.kind in (DefinitionKind.FUNCTION, DefinitionKind.MACRO)
            ]
        return self._routines[source]

    def _defined_at(self, location: FileRange) -> Routine | None:
        source = self._project.source(location.path)
        return (
            next((each for each in self._of(source) if each.location == location), None) if source else None
        )

    def _around(self, source: ProjectFile, use: Range) -> Routine | None:
        return next((each for each in reversed(self._of(source)) if covers(each.item.range, use.start)), None)
