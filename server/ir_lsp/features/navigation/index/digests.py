"""A cache of one small value for each saved file."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from ir_parser.queries.documents import file_stamp

Digest = TypeVar("Digest")


class Digests(Generic[Digest]):
    """Keeps a value until its file's stamp changes, or the editor reports a change."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, Digest]] = {}

    def known(self, path: Path) -> Digest | None:
        entry = self._known.get(path)
        return entry[1] if entry and entry[0] == _stamp(path) else None

    def get(self, path: Path, make: Callable[[Path], Digest]) -> Digest:
        stamp, entry = _stamp(path), self._known.get(path)
        if entry is None or entry[0] != stamp:
            entry = self._known[path] = stamp, make(path)
        return entry[1]

    def forget(self, path: Path) -> None:
        self._known.pop(path, None)


def _stamp(path: Path) -> object:
    try:
        return file_stamp(os.stat(path))  # noqa: PTH116 (it is called for every file, and is quicker)
    except OSError:
        return None
