"""The workspace's files for the length of one request: open ones as edited, the others as saved."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from ir_lsp.features.navigation.index.imports import ImportGraph, imported_words, saved_text
from ir_lsp.features.navigation.index.store import AnalysedFiles, FileIndex
from ir_lsp.settings import Configuration, Settings
from ir_parser import Analysis, Position
from ir_parser.queries.documents import (
    DEFAULT_OPTIONS,
    Cancelled,
    ImportResolver,
    InstalledCatalogs,
)
from ir_parser.queries.names import Mentions, NameIndex, last_name
from ir_parser.queries.syntax import Text, Tree, pause, syntax_facts
from ir_parser.queries.values import STAR, UNKNOWN, Globals, Imported, Unknown, Value

MOST_FILES = 20_000
"""A search lists at most this many files of a workspace."""
_FILES_PER_REPORT = 1000


class ProjectFile:
    """One file. It is analysed only if its analysis is asked for."""

    def __init__(
        self, path: Path | None, tree: Tree, analyze: Callable[[], Analysis], is_too_large: bool = False
    ) -> None:
        self.is_too_large = is_too_large
        """If it is, the tree is empty."""
        self.path = path
        self.tree = tree
        self.globals = Globals(path)
        self._analyze = analyze
        self.known_mentions: dict[str, Mentions] = {}
        self._values: dict[str, dict[Position, Value]] = {}

    @staticmethod
    def of(analysis: Analysis) -> ProjectFile:
        return ProjectFile(analysis.names.path, analysis.names.tree, lambda: analysis)

    @cached_property
    def analysis(self) -> Analysis:
        return self._analyze()

    @property
    def names(self) -> NameIndex:
        return self.analysis.names

    def mentions(self, name: str) -> Mentions:
        if name not in self.known_mentions:
            self.known_mentions[name] = Mentions(self.tree, name)
        return self.known_mentions[name]

    def values(self, name: str) -> dict[Position, Value]:
        """Return what a name is, wherever the parser could tell."""
        if name not in self._values:
            known = (each for each in self.names.of(name) if not isinstance(each.value, Unknown))
            self._values[name] = {at.start: value for (path, at), value, *_ in known if path == self.path}
        return self._values[name]

    def value(self, node: ast.expr) -> Value:
        """Return what the parser made of a name or attribute."""
        name = last_name(node)
        mention = self.mentions(name).of_node(node) if name else None
        return self.values(name).get(mention.start, UNKNOWN) if name and mention else UNKNOWN

    def module(self, statement: ast.ImportFrom) -> Imported:
        return Imported(self.globals, statement.level, statement.module or "")

    @cached_property
    def stars(self) -> list[Imported]:
        """The modules of `from ... import *`."""
        bodies = (
            chunk.body for chunk in self.tree.chunks if "import" in chunk.source and STAR in chunk.source
        )
        return [
            self.module(statement)
            for body in bodies
            for statement in syntax_facts.statements(body)
            if isinstance(statement, ast.ImportFrom) and statement.names[0].name == STAR
        ]


@dataclass
class Project:
    """The files that a search may read. By default there are none but the document where it starts."""

    configuration: Configuration | None = None
    opened: Mapping[Path, Text] = field(default_factory=dict)
    installed: InstalledCatalogs = DEFAULT_OPTIONS.installed
    cancelled: Callable[[], bool] = lambda: False
    progress: Callable[[str], None] = lambda step: None
    index: FileIndex = field(default_factory=FileIndex)
    analysed: AnalysedFiles = field(default_factory=AnalysedFiles)
    runs_checks: bool = False

    def __post_init__(self) -> None:
        self.roots = list(self.configuration.roots) if self.configuration else []
        self.sources: dict[Path | None, ProjectFile] = {}
        """The files that have been read."""
        self.edited_lines = 0
        """How many lines were analysed in edited copies of the project."""
        self._linked: list[Path] = []
        self._neighboured: set[Path] = set()
        self._real_folders: dict[Path, Path] = {}
        self._settings: dict[Path | None, Settings] = {}
        self._workspace = self.analysed.workspace
        self._workspace.roots = self.roots
        self._workspace.sources.overlay_only(self.opened)
        self._search = ImportResolver(self._workspace.sources, self.roots)

    def add(self, analysis: Analysis) -> ProjectFile:
        source = ProjectFile.of(analysis)
        self.sources[source.path] = source
        return source

    def edited(self, texts: Mapping[Path | None, Text]) -> Project:
        """Return the project as it would be with other texts. Its analyses also find mistakes."""
        opened = {**self.opened, **{path: texts[path] for path in texts if path}}
        project = replace(self, opened=opened, analysed=AnalysedFiles(), runs_checks=True)
        for path, text in texts.items():
            self.progress(f"Checking {path.name if path else 'the document'}")
            self.edited_lines += len(text.lines)
            project.add(project._analyze(path, text))
        return project

    def source(self, path: Path | None) -> ProjectFile | None:
        self.checkpoint()
        if path not in self.sources and self.configuration and path:
            if (file := self._workspace.sources.read(path)) is None:
                return None
            self.progress(f"Reading {path.name}")
            source = ProjectFile(path, file.tree, partial(self._analyze, path, file.tree), file.is_too_large)
            source.known_mentions = self.analysed.mentions_in(path, file.tree)
            self.sources[path] = source
        return self.sources.get(path)

    def imported(self, module: Imported) -> ProjectFile | None:
        file = self._search.find(module) if self.configuration else None
        return self.source(file.globals.path) if file and file.globals.path else None

    @cached_property
    def files(self) -> list[Path]:
        """The open files and those of the workspace. The list is one too long if it was cut short."""
        found = dict.fromkeys(path for path in self.opened if not self.excludes(path))
        if self.configuration is None:
            return list(found)
        for root in self.roots:
            listed = self.index.listing.files(root, self.configuration, self.checkpoint)
            for path, is_linked in islice(listed, MOST_FILES + 1):
                found[path] = None
                if is_linked:
                    self._linked.append(path)
        return list(found)[: MOST_FILES + 1]

    @cached_property
    def paths(self) -> list[Path]:
        """The Python files of the workspace, without the notebooks."""
        return [path for path in self.files if path.name.lower().endswith(".py")]

    def importers(self, path: Path) -> list[Path]:
        """Return the files that may import one, directly or not."""
        # A file outside the workspace's folders can still be imported by its neighbours.
        is_apart = self.configuration and not any(map(path.is_relative_to, self.roots))
        if is_apart and path.parent not in self._neighboured:
            self._neighboured.add(path.parent)
            beside = sorted(set(islice(path.parent.glob("*.py"), MOST_FILES)).difference(self.paths))
            self._add_imports(self._imports, [other for other in beside if not self.excludes(other)])
        return self._imports.importers(path)

    @cached_property
    def _imports(self) -> ImportGraph:
        graph = ImportGraph(self.names_of)
        self._add_imports(graph, self.paths)
        return graph

    def _add_imports(self, graph: ImportGraph, paths: list[Path]) -> None:
        for path in self.reporting(paths):
            if text := self.unsaved(path):
                graph.add(path, imported_words(path, text.source))
            else:
                graph.add(path, self.index.imported_words.get(path, _saved_imports))

    def reporting(self, paths: list[Path]) -> Iterator[Path]:
        """Yield many paths. Between them, let other work through and say how far the search has got."""
        for count, path in enumerate(paths):
            self.checkpoint()
            if count % _FILES_PER_REPORT == 0:
                self.progress(f"{count:,} of {len(paths):,} files")
            yield path

    def real_path(self, path: Path) -> Path:
        """Return a path without symbolic links. It is the same for all the names of one file."""
        if os.path.islink(path):  # noqa: PTH114 (it never raises)
            return Path(os.path.realpath(path))
        if path.parent not in self._real_folders:
            self._real_folders[path.parent] = Path(os.path.realpath(path.parent))
        return self._real_folders[path.parent] / path.name

    def names_of(self, path: Path) -> list[Path]:
        """Return a path, and the other paths of the workspace that symbolic links lead to the same file."""
        return list(dict.fromkeys([path, *self._names.get(self.real_path(path), ())]))

    @cached_property
    def _names(self) -> dict[Path, list[Path]]:
        """The listed paths of each file that may have several, by its real path."""
        listed, names = set(self.paths), defaultdict[Path, list[Path]](list)
        real_roots = [(root, Path(os.path.realpath(root))) for root in self.roots]
        # Two folders of the workspace may be one, too.
        is_plain = len(self.roots) < 2 or all(root == real for root, real in real_roots)
        for path in (*self.opened, *(self._linked if is_plain else self.paths)):
            target = self.real_path(path)
            direct = (
                root / target.relative_to(real) for root, real in real_roots if target.is_relative_to(real)
            )
            names[target] += (name for name in (path, *direct) if name in listed or name in self.opened)
        return names

    def unsaved(self, path: Path) -> Text | None:
        """Return the editor's text of a file, under whichever name it is open."""
        return self._unsaved.get(path)

    @cached_property
    def _unsaved(self) -> dict[Path, Text]:
        return {name: text for path, text in self.opened.items() for name in self.names_of(path)} | {
            **self.opened
        }

    @property
    def lines_read(self) -> int:
        return sum(len(source.tree.text.lines) for source in self.sources.values())

    def excludes(self, path: Path, is_folder: bool = False) -> bool:
        settings = self._settings_in(path if is_folder else path.parent)
        return settings is not None and settings.excludes(path, is_folder)

    def checkpoint(self) -> None:
        pause()
        if self.cancelled():
            raise Cancelled

    def _settings_in(self, folder: Path | None) -> Settings | None:
        if self.configuration and folder not in self._settings:
            self._settings[folder] = self.configuration.settings(folder)
        return self._settings.get(folder)

    def _analyze(self, path: Path | None, text: Text | Tree) -> Analysis:
        settings = self._settings_in(path and path.parent)
        options = settings.analysis_options(self.installed) if settings else DEFAULT_OPTIONS
        options = replace(options, runs_checks=self.runs_checks)
        return self._workspace.analyze(path, text, path=path, options=options, cancelled=self.cancelled)


def _saved_imports(path: Path) -> tuple[str, ...]:
    return imported_words(path, saved_text(path))
