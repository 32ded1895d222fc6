"""Finds the words that a saved file may import. This is far cheaper than parsing it."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from contextlib import suppress
from stat import S_ISREG

from ir_parser.syntax.pauses import pause

_MOST_BYTES = 200_000
# Each pattern starts with a fixed character, for which `re` searches many times faster.
_IMPORT = re.compile(rb"\n[ \t]*+((?:from|import) (?:[^(\n]*+\([^)]*+\)|.*))")
_CALLED_MEMBER = re.compile(rb"\.(?<=\w\.)(\w++)\(")
_WORD = re.compile(rb"\w+")


def file_stamp(status: os.stat_result) -> object:
    """Return a value that changes with a file. A copy can keep the size and the time, but not the rest."""
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns, status.st_ino


class ImportedWords:
    """Reads each file again only when it changes."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, frozenset[bytes]]] = {}

    def of(self, path: str) -> frozenset[bytes]:
        """Return the words in a file's imports, and the members that it calls. A large file has none."""
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            if S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES:
                if self._known.get(path, (None,))[0] != file_stamp(status):
                    pause()
                    with open(path, "rb") as file:  # noqa: PTH123
                        self._known[path] = file_stamp(status), _words(file.read())
                return self._known[path][1]
        return frozenset()


def _words(content: bytes) -> frozenset[bytes]:
    text = b"\n" + content.removeprefix(BOM_UTF8)
    return frozenset([*_WORD.findall(b" ".join(_IMPORT.findall(text))), *_CALLED_MEMBER.findall(text)])
