"""Find the files to check, and name them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def absolute(path: Path) -> Path:
    """Return the path without `..` but with its links, which is how an editor would name it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def display(path: Path) -> str:
    """Return an absolute path as it is shown: relative, if it lies in the current folder."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def python_files(top: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield the `.py` files under a folder, outside hidden folders, environments and links to folders."""
    for name, folders, files in os.walk(top, onerror=on_error):
        folder = Path(name)
        if folder != top and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = sorted(inner for inner in folders if not inner.startswith("."))
        # Hidden files include editors' locks, such as `.#kernel.py`.
        yield from (folder / file for file in files if file.endswith(".py") and not file.startswith("."))
