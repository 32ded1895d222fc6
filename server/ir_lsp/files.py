"""Find the source files under a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ir_lsp.gitignore import IgnorePatterns


def source_files(
    top: Path,
    suffixes: tuple[str, ...] = (".py",),
    skip: Callable[[Path, bool], bool] = lambda path, is_folder: False,
    on_error: Callable[[OSError], None] | None = None,
    follows_links: bool = False,
) -> Iterator[Path]:
    """Yield files in order, but none that is hidden, ignored or in an environment.

    Links to folders are entered only with `follows_links`, each once, and never if they lead upwards.
    """
    followed: set[Path] = set()
    inherited = {top: IgnorePatterns.above(top)}

    def is_wanted(path: Path, ignores: IgnorePatterns, is_folder: bool) -> bool:
        # Hidden files include editors' locks, such as `.#kernel.py`.
        return not (
            path.name.startswith(".") or ignores.match(path.parts, is_folder) or skip(path, is_folder)
        )

    for name, folders, files in os.walk(top, onerror=on_error, followlinks=follows_links):
        folder = Path(name)
        ignores = inherited.pop(folder).within(folder)
        if folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = sorted(inner for inner in folders if is_wanted(folder / inner, ignores, True))
        if follows_links:
            folders[:] = [inner for inner in folders if not _is_cycle(folder / inner, followed)]
        inherited.update((folder / inner, ignores) for inner in folders)
        paths = (folder / file for file in sorted(files) if file.lower().endswith(suffixes))
        yield from (path for path in paths if is_wanted(path, ignores, False) and not _is_special(path))


def _is_cycle(folder: Path, followed: set[Path]) -> bool:
    if not folder.is_symlink():
        return False
    link = folder.parent.resolve() / folder.name
    is_known = link in followed
    followed.add(link)
    return is_known or link.is_relative_to(folder.resolve())


def _is_special(path: Path) -> bool:
    """Whether it is a pipe or a device, which may never end. A broken link is left for its reader to tell."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (these never raise)
