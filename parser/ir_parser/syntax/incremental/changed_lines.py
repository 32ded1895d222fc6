"""Finds the lines in which two versions of a text differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class ChangedLines(NamedTuple):
    """A range of lines in the new text. Outside this range, the new text equals the old one."""

    start: int
    end: int
    growth: int

    @staticmethod
    def between(old: Sequence[str], new: Sequence[str]) -> ChangedLines:
        start = _common_prefix(old, new)
        kept = _common_prefix(old[start:][::-1], new[start:][::-1])
        return ChangedLines(start, len(new) - kept, len(new) - len(old))

    def old_line(self, line: int) -> int:
        return line - self.growth if line >= self.end else line

    def touches(self, line: int) -> bool:
        return self.start <= line < self.end

    def splits(self, start: int, end: int) -> bool:
        """Whether the edit changes some of these lines of the old text, but not all of them."""
        return start < self.start < end or start < self.end - self.growth < end

    def leaves(self, first: int, last: int) -> bool:
        """Whether these lines of the old text have the same content and numbers in the new."""
        return last < self.start or (first >= self.end and not self.growth)


def _common_prefix(old: Sequence[str], new: Sequence[str]) -> int:
    # Comparing slices runs in C, and costs a pointer test for each line that the texts share.
    length, limit = 0, min(len(old), len(new))
    for step in (512, 16, 1):
        while length + step <= limit and old[length : length + step] == new[length : length + step]:
            length += step
    return length
