"""Find the source files under a folder, leaving out what git ignores.

git itself is not asked: a repository's configuration can name programs for it to run.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from ir_lsp.settings import is_pattern

_Ignores = tuple[tuple[Path, GitIgnoreSpec], ...]
"""Patterns with the folder that they are relative to. The first that has a say decides."""


def source_files(
    top: Path,
    suffixes: tuple[str, ...] = (".py",),
    skip: Callable[[Path], bool] = lambda path: False,
    on_error: Callable[[OSError], None] | None = None,
) -> Iterator[Path]:
    """Yield files in order, but none that is hidden, ignored, in an environment or behind a folder's link."""
    inherited = {top: _above(top)}
    for name, folders, files in os.walk(top, onerror=on_error):
        folder = Path(name)
        ignores = _within(folder, inherited.pop(folder))
        if folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue

        def is_wanted(entry: str, folder: Path = folder, ignores: _Ignores = ignores) -> bool:
            # Hidden files include editors' locks, such as `.#kernel.py`.
            return not (entry.startswith(".") or _is_ignored(folder, entry, ignores) or skip(folder / entry))

        folders[:] = sorted(inner for inner in folders if is_wanted(f"{inner}/"))
        inherited.update((folder / inner, ignores) for inner in folders)
        paths = (folder / file for file in sorted(files) if file.endswith(suffixes) and is_wanted(file))
        yield from (path for path in paths if not _is_special(path))


def _is_special(path: Path) -> bool:
    """Whether it is a pipe or a device, which may never end. A broken link is left for its reader to tell."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (these never raise)


def _above(top: Path) -> _Ignores:
    """Return the patterns of the repository around a folder, unless they ignore that very folder."""
    root = next((folder for folder in top.parents if _is_repository(folder)), None)
    ignores: _Ignores = ()
    for folder in reversed(top.parents):
        if root and folder.is_relative_to(root):
            ignores = _within(folder, ignores)
            if _is_ignored(folder, f"{top.relative_to(folder).parts[0]}/", ignores):
                return ()
    return ignores


def _within(folder: Path, outer: _Ignores) -> _Ignores:
    if _is_repository(folder):
        outer = _read(folder, ".git/info/exclude")
    return _read(folder, ".gitignore") + outer


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _read(folder: Path, name: str) -> _Ignores:
    try:
        content = b"" if _is_special(folder / name) else (folder / name).read_bytes()
    except OSError:
        return ()
    lines = content.decode("utf-8-sig", "surrogateescape").splitlines()
    return ((folder, GitIgnoreSpec.from_lines(filter(is_pattern, lines))),)


def _is_ignored(folder: Path, entry: str, ignores: _Ignores) -> bool:
    """A folder's `entry` ends in a slash."""
    for base, patterns in ignores:
        verdict = patterns.check_file("/".join((*folder.parts[len(base.parts) :], entry))).include
        if verdict is not None:
            return verdict
    return False
