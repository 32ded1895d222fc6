"""Answers an analysis's questions about the folders around a document, and remembers what was asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from ir_parser.files.words import ImportedWords
from ir_parser.syntax.pauses import pause

Question = tuple[str, ...]
"""The name of a method of `Folders`, and its arguments. Each answer is a value that JSON can hold."""
_Method = TypeVar("_Method", bound=Callable[..., object])

_MOST_ENTRIES = 6000
"""The search for neighbours stops after this many entries, so that a huge workspace costs no more."""
_MOST_FOUND = 12


def question(method: _Method) -> _Method:
    @wraps(method)
    def ask(folders: Folders, *arguments: str) -> object:
        key = method.__name__, *arguments
        if key not in folders.answers:
            folders.answers[key] = method(folders, *arguments)
        folders.asked[key] = answer = folders.answers[key]
        return answer

    return cast("_Method", ask)


class _FolderScan(NamedTuple):
    size: int
    python_files: list[str]
    folders: list[str]


class Folders:
    """One state of the folders. Paths are strings here, since a search handles thousands."""

    def __init__(
        self,
        roots: Sequence[Path],
        words: ImportedWords | None = None,
        unsaved: Mapping[str, Set[str]] | None = None,
    ) -> None:
        self.answers: dict[Question, Any] = {}
        self.asked: dict[Question, object] = {}
        """The questions so far, with their answers. A caller may clear it between two documents."""
        self._roots = roots
        self._words = words or ImportedWords()
        self._unsaved = unsaved or {}
        """The names of the editor's documents, which may not be on the disk yet, by folder."""
        self._listings: dict[str, set[str]] = {}
        self._scans: dict[str, _FolderScan] = {}
        self._words_now: dict[str, frozenset[bytes]] = {}
        self._around: tuple[str, list[str]] = "", []

    def will_read(self, path: Path) -> None:
        """Hear that the analysis depends on a file's content, or on its absence."""

    @question
    def has(self, folder: str, *names: str) -> bool:
        """Whether a folder has any of these entries."""
        return not self._listing(folder).isdisjoint(names)

    @question
    def has_entries(self, folder: str) -> bool:
        return bool(self._listing(folder))

    @question
    def importers(self, document: str, module: str, name: str) -> list[str]:
        """Return the nearest files around a document that may import a name from a module."""
        path = Path(module)
        packages = (folder.name for folder in path.parents[:3] if "__init__.py" in self._listing(str(folder)))
        wanted, modules = os.fsencode(name), set(map(os.fsencode, (path.stem, *packages)))
        found = []
        for file in self._neighbours(document):
            if file not in self._words_now:
                self._words_now[file] = self._words.of(file)
            words = self._words_now[file]
            if wanted in words and modules & words and file != module:
                found.append(file)
        return found[:_MOST_FOUND]

    @question
    def tests(self, document: str, module: str) -> list[str]:
        """Return the tests around a document that are named after a module or its folder, best first."""
        path = Path(module)
        own, folder = set(path.stem.split("_")), set(path.parent.name.split("_"))
        likeness = {}
        for file in self._neighbours(document):
            name = file.rpartition(os.sep)[2]
            words = set(name.removesuffix(".py").split("_")) if name.startswith("test_") else set()
            if shared := 2 * len(words & own) + len(words & folder):
                likeness[file] = shared, -len(words)
        return sorted(likeness, key=likeness.__getitem__, reverse=True)[:_MOST_FOUND]

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            names = self._listings[folder] = {*self._unsaved.get(folder, ())}
            with suppress(OSError, ValueError):
                names.update(os.listdir(folder))  # noqa: PTH208 (a Path for each name is slow)
        return self._listings[folder]

    def _neighbours(self, document: str) -> list[str]:
        """Return the Python files in a document's workspace folder, if it has one, nearest first."""
        if self._around[0] != document:
            parents = Path(document).parents
            root = next((root for root in self._roots if root in parents), None)
            above = [str(folder) for folder in parents if root and folder.is_relative_to(root)]
            found: list[str] = []
            pending, entries = above[::-1], 0
            while pending and entries < _MOST_ENTRIES:
                pause()
                folder = pending.pop()
                if folder not in self._scans:
                    self._scans[folder] = _scan(folder)
                size, files, folders = self._scans[folder]
                entries += size
                found += files
                pending += (inner for inner in folders if inner not in above)
            self._around = document, [file for file in found if file != document]
        return self._around[1]


def _scan(folder: str) -> _FolderScan:
    with suppress(OSError), os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
        if "pyvenv.cfg" not in entries:
            names = sorted(entries)
            inner = (entries[name] for name in names if name.isidentifier())
            return _FolderScan(
                len(names),
                [entries[name].path for name in names if name.endswith(".py")],
                [entry.path for entry in inner if entry.is_dir(follow_symlinks=False)],
            )
    return _FolderScan(0, [], [])
