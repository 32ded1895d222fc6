"""Finds the strings of host code that name a script's block, buffer or function, in this file and others."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.navigation.index.imports import saved_text
from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_parser import Analysis, Position
from ir_parser.queries.names import FileRange, covers


class HostString(NamedTuple):
    location: FileRange
    """The part of the string that the script spells too."""
    definition: FileRange
    is_block: bool


def _strings(source: ProjectFile) -> Iterator[HostString]:
    for own, defined, is_block in source.analysis.host.names() if source.analysis.uses_scripts else ():
        definition = FileRange(defined.path or source.path, defined.range)
        yield HostString(FileRange(source.path, own), definition, is_block)


def string_at(source: ProjectFile, position: Position) -> HostString | None:
    """Return the name under the cursor, in a string of host code or in the string that names a block."""
    if found := next((each for each in _strings(source) if covers(each.location.range, position)), None):
        return found
    line = source.tree.text.line(position.line)
    is_possible = "block" in line and {'"', "'"} & set(line[: position.column])
    own = source.analysis.host.block_name_at(position) if is_possible else None
    return HostString(FileRange(source.path, own), FileRange(source.path, own), True) if own else None


def _quoted(name: str) -> re.Pattern[str]:
    return re.compile(rf"""["']{re.escape(name)}["'_.]""")


def _readers(project: Project, name: str, homes: Collection[Path | None]) -> list[ProjectFile]:
    """Return the files that define a name or import its file, and that have it at the start of a string."""
    paths = [*homes, *(other for home in homes if home for other in project.importers(home))]
    quoted = _quoted(name)
    found: list[ProjectFile] = []
    for path in dict.fromkeys([*paths, *project.sources]):
        known = project.sources.get(path)
        text = known.tree.text if known else project.unsaved(path) if path else None
        if quoted.search(text.source if text else saved_text(path) if path else ""):
            found += filter(None, [project.source(path)])
    return found


def strings_naming(project: Project, name: str, definitions: Collection[FileRange]) -> list[FileRange]:
    """Return where host code spells a name that is defined at any of some places."""
    return [
        string.location
        for source in _readers(project, name, {definition.path for definition in definitions})
        for string in _strings(source)
        if string.definition in definitions
    ]


def string_references(project: Project, analysis: Analysis, position: Position) -> list[FileRange]:
    """Return the definition of the name in a string at a position, and then each string that names it."""
    source = project.add(analysis)
    if not (string := string_at(source, position)):
        return []
    line, (_, start), (_, end) = source.tree.text.line(position.line), *string.location.range
    return [string.definition, *strings_naming(project, line[start:end], [string.definition])]


def unfollowed(project: Project, name: str, definition: FileRange) -> Iterator[tuple[Path | None, int]]:
    """Yield the lines of host code that have a block's name in a string whose meaning is not known."""
    quoted = _quoted(name)
    for source in _readers(project, name, [definition.path]):
        known = {string.location.range.start.line for string in _strings(source)}
        scripts = source.analysis.script_ranges
        for number, line in enumerate(source.tree.text.lines):
            if number not in known and quoted.search(line):
                is_script = any(covers(each, Position(number, len(line) - 1)) for each in scripts)
                yield from () if is_script else [(source.path, number)]
