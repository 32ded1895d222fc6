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
) -> Iterator[Path]:
    """Yield files in order, but none that is hidden, ignored, in an environment or behind a folder's link."""
    inherited = {top: IgnorePatterns.above(top)}

    def is_wanted(path: Path, ignores: IgnorePatterns, is_folder: bool) -> bool:
        # Hidden files include editors' locks, such as `.#kernel.py`.
        return not (
            path.name.startswith(".") or ignores.match(path.parts, is_folder) or skip(path, is_folder)
        )

    for name, folders, files in os.walk(top, onerror=on_error):
        folder = Path(name)
        ignores = inherited.pop(folder).within(folder)
        if folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = sorted(inner for inner in folders if is_wanted(folder / inner, ignores, True))
        inherited.update((folder / inner, ignores) for inner in folders)
        paths = (folder / file for file in sorted(files) if file.lower().endswith(suffixes))
        yield from (path for path in paths if is_wanted(path, ignores, False) and not _is_special(path))


def _is_special(path: Path) -> bool:
    """Whether it is a pipe or a device, which may never end. A broken link is left for its reader to tell."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (these never raise)
