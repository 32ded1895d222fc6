"""Lists the Python files around a document, and remembers the words in each."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ir_parser.syntax.pauses import pause

_MOST_ENTRIES = 6000
"""The search stops after this many files and folders, so that a huge workspace costs no more."""
_MOST_BYTES = 200_000
_IMPORTED = re.compile(rb"^[ \t]*(?:from|import) (?:[^(\n]*\([^)]*\)|.*)|\w\.\w+(?=\()", re.MULTILINE)
_WORD = re.compile(rb"\w+")


def python_files(document: Path, roots: Sequence[Path]) -> list[Path]:
    """Return the Python files in the document's workspace folder, nearest first. Outside one, return none."""
    found: list[Path] = []
    root = next((root for root in roots if root in document.parents), None)
    folders = [folder for folder in document.parents if root and folder.is_relative_to(root)]
    pending, entries = folders[::-1], 0
    while pending and entries < _MOST_ENTRIES:
        pause()
        try:
            inside = sorted(os.scandir(pending.pop()), key=lambda entry: entry.name)
        except OSError:
            continue
        if any(entry.name == "pyvenv.cfg" for entry in inside):
            continue
        entries += len(inside)
        for entry in inside:
            if entry.name.endswith(".py"):
                found.append(Path(entry))
            elif (
                entry.name.isidentifier()
                and entry.is_dir(follow_symlinks=False)
                and Path(entry) not in folders
            ):
                pending.append(Path(entry))
    return [path for path in found if path != document]


def imported_words(path: Path) -> frozenset[bytes]:
    """Return the words in a file's imports, and the members that it calls. A large file has none."""
    try:
        text = path.read_bytes() if path.is_file() and path.stat().st_size <= _MOST_BYTES else b""
    except OSError:
        text = b""
    return frozenset(_WORD.findall(b" ".join(_IMPORTED.findall(text))))


def named_after(document: Path, files: Sequence[Path]) -> list[Path]:
    """Return the tests whose names share words with the document's name or folder, best first."""
    own, folder = set(document.stem.split("_")), set(document.parent.name.split("_"))

    def likeness(path: Path) -> tuple[int, int]:
        words = set(path.stem.split("_"))
        return 2 * len(words & own) + len(words & folder), -len(words)

    tests = [path for path in files if path.name.startswith("test_") and likeness(path)[0]]
    return sorted(tests, key=likeness, reverse=True)
