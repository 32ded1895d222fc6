"""Searching the workspace for a name: how well one matches, and which saved files are worth analysing."""

from __future__ import annotations

import re
from pathlib import Path

from ir_lsp.features.navigation.index.digests import Digests
from ir_lsp.features.navigation.index.imports import saved_text
from ir_lsp.features.navigation.index.store import FileIndex
from ir_lsp.features.navigation.project import Project

_NAMED = re.compile(r"""\b(?:def|class)[ \t]+(\w+)|\bwith [\w.]+\((?:name=)?(f?["'][^"'\n]*)""")
_DECORATED = re.compile(r"^[ \t]*@", re.MULTILINE)


class Query:
    """A query matches a name that has its letters in order. The part before a dot is the container."""

    def __init__(self, text: str) -> None:
        self._container, _, self._name = "".join(text.lower().split()).rpartition(".")

    def rank(self, name: str, container: str | None = None) -> int | None:
        """Return how well a name matches, where lower is better, or None if it does not match."""
        name = name.lower()
        if not _spread(self._name, name) or not (
            container is None or _spread(self._container, container.lower())
        ):
            return None
        return (name == self._name, name.startswith(self._name), self._name in name, True).index(True)


def _spread(letters: str, text: str) -> bool:
    remaining = iter(text)
    return all(letter in remaining for letter in letters)


class Candidates:
    def __init__(self, index: FileIndex) -> None:
        self._names: Digests[frozenset[str]] = index.renews(Digests())

    def of(self, project: Project, query: Query) -> list[Path]:
        """Return the saved files whose text suggests a match, the best first."""
        ranks: dict[str, int | None] = {}
        best = {}
        for path in project.reporting(project.paths):
            names = self._names.get(path, _names)
            if not names or path in project.opened:
                continue
            ranks |= {name: query.rank(name) for name in names - ranks.keys()}
            if found := [rank for name in names if (rank := ranks[name]) is not None]:
                best[path] = min(found)
        return sorted(best, key=best.__getitem__)


def _names(path: Path) -> frozenset[str]:
    source = saved_text(path)
    found = _NAMED.findall(source) if _DECORATED.search(source) else []
    return frozenset(name or block.lstrip("\"'") for name, block in found)
