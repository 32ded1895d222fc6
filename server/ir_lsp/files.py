"""Finds the source files under a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lsp.gitignore import IgnorePatterns


class FolderContent(NamedTuple):
    """The entries of one folder, in order, without those that are hidden or ignored."""

    files: list[Path]
    folders: list[Path]
    links: frozenset[Path]
    """The files and folders among them that are symbolic links."""
    is_environment: bool


def scan(folder: Path, ignores: IgnorePatterns, suffixes: tuple[str, ...]) -> FolderContent:
    """Read a folder, given the patterns that hold in it. Raise `OSError` if it cannot be listed."""
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    files, folders, links = [], [], set()
    for name, entry in sorted(entries.items()):
        # These functions of `os.path` never raise, unlike the entry's own.
        is_link = entry.is_symlink()
        is_folder = os.path.isdir(entry) if is_link else entry.is_dir()  # noqa: PTH112
        # Hidden files include editors' locks, such as `.#kernel.py`.
        if name.startswith(".") or not (is_folder or name.lower().endswith(suffixes)):
            continue
        if ignores.patterns and ignores.match((*folder.parts, name), is_folder):
            continue
        path = folder / name
        if is_link:
            links.add(path)
        if is_folder:
            folders.append(path)
        # A pipe or a device may never end. A broken link is kept, so that its reader reports it.
        elif (os.path.isfile(entry) or not os.path.exists(entry)) if is_link else entry.is_file():  # noqa: PTH110, PTH113
            files.append(path)
    return FolderContent(files, folders, frozenset(links), "pyvenv.cfg" in entries or "conda-meta" in entries)


def source_files(
    top: Path, suffixes: tuple[str, ...] = (".py",), on_error: Callable[[OSError], None] = lambda error: None
) -> Iterator[Path]:
    """Yield files in order, but none that is hidden, ignored, in an environment or behind a folder's link."""
    pending = [(top, IgnorePatterns.above(top))]
    while pending:
        folder, inherited = pending.pop()
        ignores = inherited.within(folder)
        try:
            content = scan(folder, ignores, suffixes)
        except OSError as error:
            on_error(error)
            continue
        if folder == top or not content.is_environment:
            yield from content.files
            pending += ((inner, ignores) for inner in reversed(content.folders) if inner not in content.links)
