"""Finds which files may import a file, from the words in import statements. Parsing all is slow."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path

from ir_parser.queries.names import WORD

_IMPORT = re.compile(
    r"\b(?:from[ \t]+(\.*)[\w. \t]*?(?:\\\s+)?)?import\b(?:[ \t]*\((?:#.*|[^)])*|(?:\\\s+|.)*)"
)


def saved_text(path: Path) -> str:
    """Return a file's source, or nothing if Python could not read it either."""
    try:
        # A first search reads every file, and buffering and Python's own decoder would double the time.
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read()
        is_plain = content.isascii() and b"\r" not in content and b"coding" not in content
        return content.decode() if is_plain else decode_source(content)
    except (OSError, SyntaxError, ValueError):
        return ""


def module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


class ImportGraph:
    """The files of one search, by the words that their import statements hold."""

    def __init__(self, names_of: Callable[[Path], list[Path]]) -> None:
        self._names_of = names_of
        self._by_word: defaultdict[str, list[Path]] = defaultdict(list)

    def add(self, path: Path, words: Iterable[str]) -> None:
        for word in words:
            self._by_word[word].append(path)

    def importers(self, path: Path) -> list[Path]:
        """Return the files that may import a file under any of its names, directly or not."""
        found, seen, followed = [path], {path}, set[str]()
        for file in found:
            for word in sorted({*map(module_name, self._names_of(file))} - followed):
                followed.add(word)
                new = [importer for importer in self._by_word.get(word, ()) if importer not in seen]
                found += new
                seen.update(new)
        return found[1:]


def imported_words(path: Path, source: str) -> tuple[str, ...]:
    """Return the words of a file's import statements, and the names of the packages that its dots mean."""
    words: set[str] = set()
    for statement in _import_statements(source):
        words.update(WORD.findall(statement[0]))
        if dots := statement[1]:
            words.update(package.name for package in path.parents[: len(dots)])
    return tuple(map(sys.intern, words - {"from", "import", "as"}))


def _import_statements(source: str) -> Iterator[re.Match[str]]:
    # The pattern is slow to fail, so it starts only at the lines that hold the word.
    end = 0
    while (word := source.find("import", end)) >= 0:
        start = source.rfind("\n", end, word) + 1 or end
        while source.endswith("\\\n", end, start):
            start = source.rfind("\n", end, start - 1) + 1 or end
        line_end = source.find("\n", word) % (len(source) + 1)
        head = _IMPORT.search(source, start, line_end)
        statement = head and _IMPORT.match(source, head.start())
        yield from [statement] if statement else ()
        end = statement.end() if statement else line_end
