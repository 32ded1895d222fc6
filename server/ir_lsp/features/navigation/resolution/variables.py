"""A variable with all its mentions, in whichever files they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.navigation.index.imports import saved_text
from ir_lsp.features.navigation.project import MOST_FILES, Project, ProjectFile
from ir_lsp.features.navigation.resolution.links import Links
from ir_lsp.features.navigation.resolution.targets import Targets
from ir_parser import Position
from ir_parser.queries.names import (
    WORD,
    FileRange,
    Function,
    Key,
    Mention,
    MentionKind,
    PythonScope,
    covers,
    holds_word,
    normal,
)
from ir_parser.queries.values import Unknown, Value

MOST_IMPORTERS = 200
"""The most files that one search analyses."""

_TOO_MANY = "too many files may use it; `exclude` can narrow the search"
_FROM_OUTSIDE = frozenset(
    [MentionKind.IMPORT, MentionKind.ALIASED, MentionKind.ATTRIBUTE, MentionKind.KEYWORD, MentionKind.STRING]
)


class FileMention(NamedTuple):
    """A mention, with what is known of its file."""

    links: Links
    mention: Mention

    @property
    def source(self) -> ProjectFile:
        return self.links.source

    @property
    def location(self) -> FileRange:
        return FileRange(self.source.path, self.mention.range)

    @property
    def values(self) -> list[Value]:
        uses = self.links.uses.get(self.mention, ())
        return [use.value for use in uses if not isinstance(use.value, Unknown)]

    @property
    def start(self) -> tuple[Path | None, Position]:
        return self.source.path, self.mention.start

    @property
    def writes(self) -> bool:
        return self.mention.writes or self.declares

    @property
    def defines(self) -> bool:
        return self.mention.binds or self.declares

    @property
    def declares(self) -> bool:
        """Whether the variable starts here, rather than being stored to or imported."""
        uses = self.links.uses.get(self.mention, ())
        if definitions := [location for use in uses for location in use.definitions]:
            return all(
                path == self.source.path and covers(at, self.mention.start) for path, at in definitions
            )
        return self.mention.form in (MentionKind.BINDING, MentionKind.PARAMETER)


@dataclass
class Variable:
    name: str
    sites: list[FileMention]
    others: list[FileMention]
    """The mentions of the same spelling, in the files that were read, that are not of this variable."""
    unplaced: list[Key]
    """Where the parser read the name, though the text there does not spell it."""
    exported_by: set[Path]
    """The files through which other files could import the variable."""
    gaps: list[str]
    """The reasons why some mentions may be missing."""


def mention_at(source: ProjectFile, position: Position) -> tuple[str, Mention] | None:
    """Return the name at or just before a position, if that is in a script."""
    if not any(covers(script, position) for script in source.analysis.script_ranges):
        return None
    words = WORD.finditer(source.tree.text.line(position.line))
    word = next((word for word in words if word.start() <= position.column <= word.end()), None)
    if word is None or not word[0].isidentifier():
        return None
    name = normal(word[0])
    mention = source.mentions(name).at.get(Position(position.line, word.start()))
    return (name, mention) if mention else None


def distinct(project: Project, document: ProjectFile, sites: list[FileMention]) -> list[FileMention]:
    """Keep one name of each file: the document's own, or else an open one, or else one that is no link."""

    def preference(path: Path) -> tuple[bool, bool, bool]:
        return path != document.path, path not in project.opened, path != project.real_path(path)

    paths = sorted(dict.fromkeys(site.source.path for site in sites if site.source.path), key=preference)
    kept = {None, *{project.real_path(path): path for path in reversed(paths)}.values()}
    return [site for site in sites if site.source.path in kept]


def variable(project: Project, source: ProjectFile, name: str, start: Position) -> Variable:
    """Return the variable that is mentioned at a place."""
    return _Search(project, name).run(Key(source.path, start))


class _Search:
    """Collects the linked mentions. It reads a file that a link enters, or that may import the name."""

    def __init__(self, project: Project, name: str) -> None:
        self._project, self._name = project, name
        self._targets = Targets(project)
        self._files: dict[Path | None, Links | None] = {}
        self._linked: defaultdict[Key, list[Key]] = defaultdict(list)
        self._first_read: dict[Path, Links] = {}
        self._searched: set[Path] = set()
        self._gaps: list[str] = []

    def run(self, start: Key) -> Variable:
        while True:
            known, keys = len(self._files), self._connected(start)
            for path in dict.fromkeys(key.path for key in keys):
                self._read(path)
            sites = [
                FileMention(links, mention)
                for links in self._files.values()
                if links
                for mention in links.mentions
            ]
            own = [site for site in sites if site.links.key(site.mention) in keys]
            for site in own:
                if site.source.path and site.source.path not in self._searched and _is_exposed(site):
                    self._read_importers(site.source.path, _is_open(site))
            if len(self._files) == known:
                break
        spelt = {site.links.key(site.mention) for site in own}
        unplaced = [key for key in keys - spelt if not key.is_scope and self._files[key.path]]
        others = [site for site in sites if site.links.key(site.mention) not in keys]
        return Variable(self._name, own, others, unplaced, self._searched, self._gaps)

    def _connected(self, start: Key) -> set[Key]:
        found, pending = {start}, [start]
        while pending:
            new = set(self._linked[pending.pop()]) - found
            found |= new
            pending += new
        return found

    def _read(self, path: Path | None) -> None:
        if path not in self._files:
            source = self._project.source(path)
            links = self._files[path] = Links(source, self._name, self._targets) if source else None
            for first, second in chain(links, self._same_text(links)) if links else ():
                self._linked[first].append(second)
                self._linked[second].append(first)
                # An import may name a file that was read by a path that no listing of the workspace has.
                for other in {first.path, second.path} - self._files.keys():
                    if other and self._project.real_path(other) in self._first_read:
                        self._read(other)

    def _same_text(self, links: Links) -> Iterator[tuple[Key, Key]]:
        """Pair a file's mentions with those that were read under its other names, through symbolic links."""
        path = links.source.path
        first = self._first_read.setdefault(self._project.real_path(path), links) if path else links
        if path is None or first is links:
            return
        if first.source.tree.text.source == links.source.tree.text.source:
            yield from zip(map(first.key, first.mentions), map(links.key, links.mentions), strict=True)
        else:
            self._gaps.append(f"{path.name} is open under two names, with different text")

    def _read_importers(self, path: Path, is_open: bool) -> None:
        project = self._project
        self._searched.add(path)
        if len(project.files) > MOST_FILES:
            self._gaps.append(_TOO_MANY)
        for name in project.names_of(path):
            self._read(name)
        for importer in project.importers(path):
            text = project.unsaved(importer)
            if importer in self._files or not holds_word(
                text.source if text else saved_text(importer), self._name
            ):
                continue
            if len(project.sources) > MOST_IMPORTERS:
                self._gaps.append(_TOO_MANY)
                return
            source = project.source(importer)
            if source and source.is_too_large:
                self._gaps.append(
                    f"{importer.name} may use it, and is too large to be read unless it is open"
                )
            if source and (is_open or source.stars or any(map(_reaches_out, source.mentions(self._name)))):
                self._read(importer)


def _reaches_out(mention: Mention) -> bool:
    """Whether a mention could refer to something in another file, or override it."""
    return mention.form in _FROM_OUTSIDE or mention.scope.is_class


def _is_exposed(site: FileMention) -> bool:
    """Whether another file could name what is mentioned here."""
    mention = site.mention
    if mention.form is MentionKind.PARAMETER:
        return isinstance(mention.scope.node, Function) and _is_importable(mention.scope.parent)
    return (mention.binds and _is_importable(mention.scope.owner())) or _is_open(site)


def _is_importable(scope: PythonScope | None) -> bool:
    return scope is None or (scope.node is None) or (scope.is_class and _is_importable(scope.parent))


def _is_open(site: FileMention) -> bool:
    """Whether the mention is in a macro that reads its callers' names."""
    scope = site.mention.scope
    is_free = site.mention.form is MentionKind.USE and not scope.bindings
    return is_free and any(location.range.start == scope.key for location in site.source.names.unhygienic)
