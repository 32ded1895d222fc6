"""The workspace's files for the length of one request: open ones as edited, the others as saved."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from ir_lsp.features.navigation.resolution.imports import Imports
from ir_lsp.files import source_files
from ir_lsp.settings import Configuration, Settings
from ir_parser import Analysis, Position
from ir_parser.queries.documents import (
    DEFAULT_OPTIONS,
    Cancelled,
    ImportResolver,
    InstalledCatalogs,
    Sources,
    Workspace,
)
from ir_parser.queries.names import Mentions, NameIndex, last_name
from ir_parser.queries.syntax import Text, Tree, pause, syntax_facts
from ir_parser.queries.values import STAR, UNKNOWN, Globals, Imported, Unknown, Value

MOST_FILES = 20_000
"""A search lists at most this many files of a workspace."""

_SUFFIXES = (".py", ".ipynb")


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
        self._mentions: dict[str, Mentions] = {}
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
        if name not in self._mentions:
            self._mentions[name] = Mentions(self.tree, name)
        return self._mentions[name]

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
    imports: Imports = field(default_factory=Imports)

    def __post_init__(self) -> None:
        self.roots = list(self.configuration.roots) if self.configuration else []
        self.sources: dict[Path | None, ProjectFile] = {}
        """The files that have been read."""
        self._importers: dict[Path, list[Path]] = {}
        self._real_folders: dict[Path, Path] = {}
        self._settings: dict[Path | None, Settings] = {}
        self._files, self._workspace = Sources(), Workspace(self.roots, expects_edits=False)
        self._search = ImportResolver(self._files, self.roots)
        for path, text in self.opened.items():
            self._files.overlay(path, text)
            self._workspace.overlay(path, text)

    def add(self, analysis: Analysis) -> ProjectFile:
        source = ProjectFile.of(analysis)
        self.sources[source.path] = source
        return source

    def edited(self, texts: Mapping[Path | None, Text]) -> Project:
        """Return the project as it would be with other texts."""
        project = replace(self, opened={**self.opened, **{path: texts[path] for path in texts if path}})
        for path, text in texts.items():
            project.add(project._analyze(path, text))
        return project

    def source(self, path: Path | None) -> ProjectFile | None:
        self.checkpoint()
        if path not in self.sources and self.configuration and path and (file := self._files.read(path)):
            text = file.tree.text
            self.sources[path] = ProjectFile(
                path, file.tree, lambda: self._analyze(path, text), file.is_too_large
            )
        return self.sources.get(path)

    def imported(self, module: Imported) -> ProjectFile | None:
        file = self._search.find(module) if self.configuration else None
        return self.source(file.globals.path) if file and file.globals.path else None

    @cached_property
    def files(self) -> list[Path]:
        """The open files and those of the workspace. The list is one too long if it was cut short."""
        found = dict.fromkeys(path for path in self.opened if not self.excludes(path))
        for root in self.roots:
            listed = source_files(root, _SUFFIXES, self._skips, follows_links=True)
            found |= dict.fromkeys(islice(listed, MOST_FILES + 1))
        return list(found)[: MOST_FILES + 1]

    @cached_property
    def paths(self) -> list[Path]:
        """The Python files of the workspace, without the notebooks."""
        return [path for path in self.files if path.suffix.lower() == ".py"]

    def importers(self, path: Path) -> list[Path]:
        """Return the files that may import one, directly or not."""
        if path not in self._importers:
            # A file outside the workspace's folders can still be imported by its neighbours.
            is_apart = self.configuration and not any(map(path.is_relative_to, self.roots))
            beside = sorted(islice(path.parent.glob("*.py"), MOST_FILES)) if is_apart else []
            candidates = [*self.paths, *(other for other in beside if not self.excludes(other))]
            self._importers[path] = self.imports.importers(path, candidates, self.unsaved, self.names_of)
        return self._importers[path]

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
        names: dict[Path, list[Path]] = {}
        for path in self.paths:
            names.setdefault(self.real_path(path), []).append(path)
        return names

    def unsaved(self, path: Path) -> Text | None:
        """Return the editor's text of a file, under whichever name it is open."""
        return next((self.opened[name] for name in self.names_of(path) if name in self.opened), None)

    def _skips(self, path: Path, is_folder: bool) -> bool:
        self.checkpoint()
        return self.excludes(path, is_folder)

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

    def _analyze(self, path: Path | None, text: Text) -> Analysis:
        settings = self._settings_in(path and path.parent)
        options = settings.analysis_options(self.installed) if settings else DEFAULT_OPTIONS
        return self._workspace.analyze(path, text, path=path, options=options, cancelled=self.cancelled)
