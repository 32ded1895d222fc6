"""The patterns of `.gitignore` and of the `exclude` setting.

git itself is not asked: a repository's configuration can name programs for it to run.
Nor is `pathspec`, which lets a folder's pattern decide for all below it, and so loses files after a `!`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_ESCAPE_OR_NEGATED_SET = re.compile(r"\\(.)|\[\^")
# `**/**` means what `**` does, and each more of them would multiply the ways to try.
_REPEATED_STARS = re.compile(r"(?<![^/])\*\*/(?=\*\*(?:/|$))")
_LINE = re.compile(r"^(?!#)(!?+)((?:\\.|[^\\\r\n])+?) *\r?$", re.MULTILINE)


class _Pattern(NamedTuple):
    depth: int | None
    """The depth of the folder that the pattern is relative to, or None if it matches at any depth."""
    globs: list[str]
    folders_only: bool
    ignores: bool


class IgnorePatterns(NamedTuple):
    """The patterns that hold in a folder. The first that matches decides."""

    patterns: tuple[_Pattern, ...] = ()

    @staticmethod
    def of(lines: Sequence[str]) -> IgnorePatterns:
        """Return patterns for relative paths."""
        return IgnorePatterns(_parse("\n".join(lines), 0))

    @staticmethod
    def above(top: Path) -> IgnorePatterns:
        """Return the patterns of the repository around a folder, unless they ignore the folder itself."""
        root = next((folder for folder in top.parents if _is_repository(folder)), None)
        ignores = IgnorePatterns()
        for folder in reversed(top.parents):
            if root and folder.is_relative_to(root):
                ignores = ignores.within(folder)
                if ignores.match(top.parts[: len(folder.parts) + 1], is_folder=True):
                    return IgnorePatterns()
        return ignores

    def within(self, folder: Path) -> IgnorePatterns:
        outer = _read(folder, ".git/info/exclude") if _is_repository(folder) else self.patterns
        return IgnorePatterns(_read(folder, ".gitignore") + outer)

    def match(self, parts: Sequence[str], is_folder: bool) -> bool:
        for depth, globs, folders_only, ignores in self.patterns:
            if (is_folder or not folders_only) and _fits(globs, parts[-1 if depth is None else depth :]):
                return ignores
        return False

    def covers(self, parts: Sequence[str], is_folder: bool) -> bool:
        """Whether a path matches, or a folder on the way to it does."""
        return any(self.match(parts[:end], is_folder or end < len(parts)) for end in range(1, len(parts) + 1))


def is_pattern(line: str) -> bool:
    return _LINE.fullmatch(line) is not None


def _is_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _read(folder: Path, name: str) -> tuple[_Pattern, ...]:
    try:
        content = (folder / name).read_bytes() if (folder / name).is_file() else b""
    except OSError:
        return ()
    return _parse(content.decode("utf-8-sig", "surrogateescape"), len(folder.parts))


def _parse(text: str, depth: int) -> tuple[_Pattern, ...]:
    patterns = []
    for negated, written in _LINE.findall(text):
        glob = _ESCAPE_OR_NEGATED_SET.sub(_for_fnmatch, written.removesuffix("/"))
        globs = _REPEATED_STARS.sub("", glob.removeprefix("/")).split("/")
        patterns.append(_Pattern(depth if "/" in glob else None, globs, written.endswith("/"), not negated))
    return tuple(reversed(patterns))


def _for_fnmatch(found: re.Match[str]) -> str:
    return "[!" if found[1] is None else f"[{found[1]}]" if found[1] in "*?[" else found[1]


def _fits(globs: Sequence[str], names: Sequence[str]) -> bool:
    if not (globs and names):
        return not (globs or names)
    if globs[0] != "**":
        return fnmatchcase(names[0], globs[0]) and _fits(globs[1:], names[1:])
    return len(globs) == 1 or _fits(globs[1:], names) or _fits(globs, names[1:])
