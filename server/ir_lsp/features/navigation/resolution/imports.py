"""Finds which files may import a file, from the words in import statements. Parsing all is slow."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib.util import decode_source
from pathlib import Path
from typing import Generic, TypeVar

from ir_parser.queries.documents import file_stamp
from ir_parser.queries.names import WORD
from ir_parser.queries.syntax import Text

_IMPORT = re.compile(
    r"\b(?:from[ \t]+(\.*)[\w. \t]*?(?:\\\s+)?)?import\b(?:[ \t]*\((?:#.*|[^)])*|(?:\\\s+|.)*)"
)

Digest = TypeVar("Digest")


def saved_text(path: Path) -> str:
    """Return a file's source, or nothing if Python could not read it either."""
    try:
        return decode_source(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""


def module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


class Digests(Generic[Digest]):
    """Caches a small value for each saved file, until the file changes."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, Digest]] = {}

    def known(self, path: Path) -> Digest | None:
        stamp, digest = self._known.get(path, (None, None))
        return digest if stamp == _stamp(path) else None

    def get(self, path: Path, make: Callable[[Path], Digest]) -> Digest:
        stamp = _stamp(path)
        if path not in self._known or self._known[path][0] != stamp:
            self._known[path] = stamp, make(path)
        return self._known[path][1]


def _stamp(path: Path) -> object:
    try:
        return file_stamp(path.stat())
    except OSError:
        return None


class Imports:
    def __init__(self) -> None:
        self._saved: Digests[frozenset[str]] = Digests()

    def importers(
        self,
        path: Path,
        candidates: Iterable[Path],
        unsaved: Callable[[Path], Text | None],
        names_of: Callable[[Path], list[Path]],
    ) -> list[Path]:
        """Return the candidates that may import a file under any of its names, directly or not."""
        by_word = defaultdict(list)
        for candidate in candidates:
            for word in self._imported(candidate, unsaved(candidate)):
                by_word[word].append(candidate)
        found, seen = [path], {path}
        for file in found:
            for importer in (each for name in names_of(file) for each in by_word.pop(module_name(name), ())):
                if importer not in seen:
                    seen.add(importer)
                    found.append(importer)
        return found[1:]

    def _imported(self, path: Path, text: Text | None) -> frozenset[str]:
        return (
            _words(path, text.source)
            if text
            else self._saved.get(path, lambda path: _words(path, saved_text(path)))
        )


def _words(path: Path, source: str) -> frozenset[str]:
    words: set[str] = set()
    for statement in _IMPORT.finditer(source):
        words.update(WORD.findall(statement[0]))
        words.update(package.name for package in path.parents[: len(statement[1] or "")])
    return frozenset(words)
