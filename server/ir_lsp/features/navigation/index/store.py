"""Holds the parts of the index together."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ir_lsp.features.navigation.index.digests import Digests
from ir_lsp.features.navigation.index.listing import Listing
from ir_parser.queries.documents import Workspace
from ir_parser.queries.names import Mentions
from ir_parser.queries.syntax import Tree

Digest = TypeVar("Digest")


class FileIndex:
    """The workspace's files, and small facts about each. Searches may share it."""

    def __init__(self) -> None:
        self.listing = Listing()
        self._all: list[Digests[Any]] = []
        self.imported_words: Digests[tuple[str, ...]] = self.renews(Digests())

    def renews(self, digests: Digests[Digest]) -> Digests[Digest]:
        """Have `changed` apply to another cache too, and return that cache."""
        self._all.append(digests)
        return digests

    def changed(self, path: Path) -> None:
        """Take the editor's word that a file changed, since on some file systems its stamp may not."""
        self.listing.folders.forget(path.parent)
        for digests in self._all:
            digests.forget(path)


@dataclass
class AnalysedFiles:
    """The files that searches have parsed and analysed. Only one search at a time may use them."""

    workspace: Workspace = field(default_factory=lambda: Workspace(expects_edits=False))
    mentions: dict[Path, tuple[Tree, dict[str, Mentions]]] = field(default_factory=dict)

    @property
    def lines(self) -> int:
        return sum(len(tree.text.lines) for tree, _ in self.mentions.values())

    def mentions_in(self, path: Path, tree: Tree) -> dict[str, Mentions]:
        if path not in self.mentions or self.mentions[path][0] is not tree:
            self.mentions[path] = tree, {}
        return self.mentions[path][1]
