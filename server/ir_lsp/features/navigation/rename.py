"""Renames a variable. It analyses the edited text first, and refuses if the meaning may change."""

from __future__ import annotations

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.navigation import host_names
from ir_lsp.features.navigation.obstacles import leftovers, obstacles, on_line, where
from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_lsp.features.navigation.references import variable_at
from ir_lsp.features.navigation.resolution.variables import (
    FileMention,
    Variable,
    distinct,
    mention_at,
    variable,
)
from ir_parser import Analysis, Diagnostic, Position, Range, Severity
from ir_parser.queries.names import FileRange, Mention, Suite, flow, normal, spelt
from ir_parser.queries.syntax import Text


class Refusal(Exception):
    """A rename is refused. The message tells the user why."""


class Renaming(NamedTuple):
    locations: list[FileRange]
    warnings: list[str]
    """Messages about places that may mean the old name, and that are not changed."""


def prepare_rename(project: Project, analysis: Analysis, position: Position) -> Range | None:
    """Return the name that would be renamed."""
    source = project.add(analysis)
    if string := host_names.string_at(source, position):
        return string.location.range
    found = mention_at(source, position)
    return found[1].range if found and _renamed(project, source, position) else None


def rename(project: Project, analysis: Analysis, position: Position, new: str) -> Renaming | None:
    source = project.add(analysis)
    string = host_names.string_at(source, position)
    if string and string.is_block:
        return _rename_block(project, source, string.location, string.definition, new)
    home = project.source(string.definition.path) if string else source
    old = _renamed(project, home, string.definition.range.start if string else position) if home else None
    if old is None:
        return None
    _check_identifier(new)
    if new == old.name:
        return Renaming([], [])
    if reason := next(obstacles(project, source, old), None):
        raise Refusal(f"`{old.name}` cannot be renamed: {reason}.")
    own = dict.fromkeys(site.location for site in old.sites)
    strings = [each for each in host_names.strings_naming(project, old.name, own) if each not in own]
    if reason := next(_conflicts(project, source, old, _Edits(project, [*own, *strings], new)), None):
        raise Refusal(f"`{old.name}` cannot be renamed to `{new}`: {reason}.")
    locations = [site.location for site in distinct(project, source, old.sites)]
    return Renaming([*locations, *strings], leftovers(project, source, old, strings))


def _rename_block(
    project: Project, source: ProjectFile, chosen: FileRange, definition: FileRange, new: str
) -> Renaming:
    """Rename a block in its script and in the schedules that ask for it, or for a name made from it."""
    old = spelt(source.tree.text, chosen.range)
    if not re.fullmatch(r"[\w.-]+", new):
        raise Refusal(f"{new!r} is not a plain name for a block. Use letters, digits and `_`.")
    if definition.path != source.path and definition.path and project.excludes(definition.path):
        raise Refusal(f'Block "{old}" cannot be renamed: it is defined in an excluded file.')
    locations = [definition, *host_names.strings_naming(project, old, [definition])]
    texts = _Edits(project, locations, new).texts
    if reason := next(_new_mistakes(project, source, project.edited(texts), texts), None):
        raise Refusal(f'Block "{old}" cannot be renamed to "{new}": {reason}.')
    lines = [on_line(source, *each) for each in host_names.unfollowed(project, old, definition)]
    warning = f'The string "{old}" was left as it is {", ".join(lines[:5])}. It may name the block.'
    return Renaming(locations, [warning] if lines else [])


def _renamed(project: Project, source: ProjectFile, position: Position) -> Variable | None:
    """Return the variable to rename. One that the workspace does not define is not ours to rename."""
    own = variable_at(project, source, position)
    return own if own and (own.unplaced or any(site.declares for site in own.sites)) else None


def _check_identifier(name: str) -> None:
    if not name.isidentifier():
        raise Refusal(f"{name!r} is not a valid name.")
    if keyword.iskeyword(name):
        raise Refusal(f"`{name}` is a keyword of Python.")
    if normal(name) != name:
        raise Refusal(f"Python would read `{name}` as `{normal(name)}`.")
    if name.startswith("__"):
        raise Refusal(f"`{name}` starts with two underscores, which Python treats specially.")


class _Edits:
    """The renaming, applied to copies of the texts."""

    def __init__(self, project: Project, locations: list[FileRange], new: str) -> None:
        self.new = new
        self._lines: defaultdict[tuple[Path | None, int], list[Range]] = defaultdict(list)
        self.texts: dict[Path | None, Text] = {}
        for path, span in sorted(locations, key=lambda location: location.range, reverse=True):
            if source := project.source(path):
                self._lines[path, span.start.line].append(span)
                self.texts[path] = self.texts.get(path, source.tree.text).replace(span, new)

    def moved(self, location: FileRange) -> tuple[Path | None, Position]:
        path, (line, column) = location.path, location.range.start
        earlier = (span for span in self._lines[path, line] if span.start.column < column)
        growth = sum(len(self.new) - (span.end.column - span.start.column) for span in earlier)
        return path, Position(line, column + growth)


def _conflicts(project: Project, source: ProjectFile, old: Variable, edits: _Edits) -> Iterator[str]:
    """Yield the ways in which the renamed variable would gain or lose mentions, or cause mistakes."""
    new, edited = edits.new, project.edited(edits.texts)

    def variable_from(site: FileMention) -> Variable:
        path, start = edits.moved(site.location)
        return variable(edited, edited.sources[path], new, start)

    after = variable_from(next(site for site in old.sites if site.declares))
    expected = {edits.moved(site.location): site for site in old.sites}
    own = [site for site in after.sites if site.start in expected]
    kept = {site.start for site in own}
    joined = [site for site in after.sites if site.start not in expected]

    for other in (*joined, *after.others):
        if other.defines and any(_clash(site, other) for site in own if site.defines):
            yield f"`{new}` is already defined in the same scope, {where(source, other)}"
    for other in (site for site in joined if site.declares):
        yield f"it would become one with the `{new}` that is defined {where(source, other)}"
    for other in joined:
        yield f"it would capture the `{new}` {where(source, other)}"
    for lost in (expected[start] for start in expected if start not in kept):
        for captor in (
            site for site in variable_from(lost).sites if site.start not in expected and site.defines
        ):
            use = f"the use {where(source, lost)}"
            yield f"the `{new}` that is defined {where(source, captor)} would capture {use}"
        yield f"the use {where(source, lost)} would no longer mean it"
    for site in own if new.startswith("_") else ():
        if site.mention in site.links.from_host and not site.mention.scope.owner().bindings:
            yield f"`import *` would not bring it to the use {where(source, site)}"
    yield from _hidden_from_host(source, after)
    yield from _new_mistakes(project, source, edited, edits.texts)


def _new_mistakes(
    project: Project, source: ProjectFile, edited: Project, paths: Iterable[Path | None]
) -> Iterator[str]:
    for path in paths:
        before, changed = project.sources[path], edited.sources[path].analysis
        if _new_problems(before.analysis, changed):
            # The first analysis may have had rules or checks switched off, so compare like with like.
            unchanged = project.edited({path: before.tree.text}).sources[path].analysis
            for problem in _new_problems(unchanged, changed):
                line = on_line(source, path, problem.range.start.line)
                yield f"it would cause a mistake {line}: {problem.message}"


def _clash(site: FileMention, other: FileMention) -> bool:
    """Whether two bindings share a scope. Only the branches of one `if` count as separate."""
    first, second = site.mention, other.mention
    if first.binding_scope is not second.binding_scope:
        return False
    if not site.links.is_script(first.binding_scope):
        return True
    return _blocks(first) == _blocks(second) and not flow.exclusive(first.arms, second.arms)


def _blocks(mention: Mention) -> list[Suite]:
    return [arm for arm in mention.arms if not arm.is_branch]


def _hidden_from_host(source: ProjectFile, after: Variable) -> Iterator[str]:
    """Yield the uses of an outer name that Python would hide behind a new local of that name."""
    for bound, used in ((after.sites, after.others), (after.others, after.sites)):
        scopes = {site.mention.scope for site in bound if site.mention.binds}
        for site in used:
            scope = site.mention.scope.owner()
            if site.mention in site.links.from_host and scope in scopes and site.links.is_script(scope):
                yield f"a local `{after.name}` would hide the outer one that is used {where(source, site)}"


def _new_problems(before: Analysis, after: Analysis) -> list[Diagnostic]:
    def kind(diagnostic: Diagnostic) -> tuple[str, int]:
        return diagnostic.code, diagnostic.range.start.line

    grave = [each for each in after.diagnostics_so_far if each.severity in (Severity.ERROR, Severity.WARNING)]
    added = Counter(map(kind, grave)) - Counter(map(kind, before.diagnostics_so_far))
    return [each for each in grave if kind(each) in added]
