"""The kinds of file, the paths that the user gives, and those that the output shows."""

import os
from pathlib import Path

MLIR, IPYNB = ".mlir", ".ipynb"
MARKDOWN = (".md", ".markdown")
"""Such a file is read only if it is named, as the code in most of them is not meant to be run."""
SUFFIXES = (".py", IPYNB, MLIR)


def absolute(path: Path) -> Path:
    """Return the path without `..` but with its links, which is how an editor would name it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def display(path: Path) -> str:
    """Return an absolute path as it is shown: relative, if it lies in the current folder."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def in_checkout(path: Path) -> str | None:
    """Return a path as a code host knows it: from the top of the checkout, with forward slashes."""
    top = absolute(Path(os.environ.get("GITHUB_WORKSPACE", ".")))
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else None
