"""Lists the files of a workspace. A folder is read again only if it, or what hides files in it, changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.navigation.index.digests import Digests
from ir_lsp.files import FolderContent, scan
from ir_lsp.gitignore import IgnorePatterns
from ir_lsp.settings import PYPROJECT, Configuration, Settings

_SUFFIXES = (".py", ".ipynb")


class ListedFile(NamedTuple):
    path: Path
    is_linked: bool
    """Whether it is a symbolic link, or is reached through one."""


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.has_ignores = any(os.path.lexists(path / name) for name in (".gitignore", ".git"))
        self.has_settings = os.path.lexists(path / PYPROJECT)
        self._latest: tuple[object, FolderContent] | None = None

    def content(self, ignores: IgnorePatterns, settings: Settings) -> FolderContent:
        filters = ignores, settings.exclude, settings.exclude_base
        if self._latest is None or self._latest[0] != filters:
            found = scan(self._path, ignores, _SUFFIXES)
            self._latest = filters, found._replace(files=[*filterfalse(settings.excludes, found.files)])
        return self._latest[1]


class Listing:
    def __init__(self) -> None:
        self.folders: Digests[_Folder] = Digests()

    def files(
        self, root: Path, configuration: Configuration, checkpoint: Callable[[], None]
    ) -> Iterator[ListedFile]:
        """Yield the files that `source_files` would and that are not excluded. Links to folders count too."""
        followed: set[Path] = set()
        pending = [(root, IgnorePatterns.above(root), configuration.settings(root), False)]
        while pending:
            checkpoint()
            path, ignores, settings, is_linked = pending.pop()
            folder = self.folders.get(path, _Folder)
            ignores = ignores.within(path) if folder.has_ignores else ignores
            if folder.has_settings or path in configuration.roots:
                settings = configuration.settings(path)
            if path != root and settings.excludes(path, is_folder=True):
                continue
            try:
                files, folders, links, is_environment = folder.content(ignores, settings)
            except OSError:
                continue
            if path == root or not is_environment:
                yield from (ListedFile(file, is_linked or (bool(links) and file in links)) for file in files)
                pending += (
                    (inner, ignores, settings, is_linked or inner in links)
                    for inner in reversed(folders)
                    if not (inner in links and _is_cycle(inner, followed))
                )


def _is_cycle(link: Path, followed: set[Path]) -> bool:
    """Whether a link to a folder leads upwards, or has been followed already."""
    location = link.parent.resolve() / link.name
    is_known = location in followed
    followed.add(location)
    return is_known or location.is_relative_to(link.resolve())
