"""Records what an analysis read from the disk, so that a later run can tell whether that has changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from ir_parser.files.folders import Folders, question
from ir_parser.files.words import file_stamp

Inputs = list[tuple[Sequence[str], object]]
"""Each question of an analysis, with its answer."""

_MOST_HASHED_BYTES = 50_000_000


class Snapshot(Folders):
    """The disk as one run over many documents sees it."""

    def __init__(self, roots: Sequence[Path]) -> None:
        super().__init__(roots)
        self._stamps: dict[str, object] = {}

    def will_read(self, path: Path) -> None:
        self.content(str(path))

    @question
    def content(self, path: str) -> str | None:
        """Return a hash of a file, or None if it cannot be read or is no regular file."""
        self._stamps[path] = _stamp(path)
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116
            if S_ISREG(status.st_mode):
                if status.st_size > _MOST_HASHED_BYTES:
                    return str(file_stamp(status))
                return hashlib.blake2b(Path(path).read_bytes(), digest_size=16).hexdigest()
        return None

    def inputs(self) -> Inputs | None:
        """Return what was asked, or None if a file has changed since it was hashed."""
        files = (arguments[0] for name, *arguments in self.asked if name == "content")
        return [*self.asked.items()] if all(_stamp(path) == self._stamps[path] for path in files) else None

    def agrees_with(self, inputs: Inputs) -> bool:
        """Whether every question of an earlier run has the same answer now."""
        return all(getattr(self, name)(*arguments) == answer for (name, *arguments), answer in inputs)


def _stamp(path: str) -> object:
    try:
        return file_stamp(os.stat(path))  # noqa: PTH116
    except (OSError, ValueError):
        return None
