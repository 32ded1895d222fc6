"""Splits pytest's output into its failures, so that each object path is tied to its test."""

import re
from pathlib import Path
from typing import NamedTuple

_HEADER = re.compile(r"^_+ (?:ERROR at \w+ of )?(\w[\w.]*)(?:\[.*\])? _+\r?$", re.MULTILINE)
_SECTION_END = re.compile(r"^={3,} ", re.MULTILINE)
_FRAME = re.compile(r'^(?:(\S.*?\.py):\d+:|\s*File "(.*?\.py)", line \d+, in (?=test))', re.MULTILINE)


class FailedTest(NamedTuple):
    name: str
    """The test's name after that of its class, as in `TestFuse.test_twice`. It has no parameters."""
    file: Path | None
    """The first file of the traceback, as pytest wrote it."""
    output: str

    def is_in(self, file: Path) -> bool:
        """Whether the test is in a file. The log may come from another folder or machine."""
        if self.file is None:
            return True
        parts = [part for part in self.file.parts if part != ".."]
        return all(a == b for a, b in zip(parts[::-1][:2], file.parts[::-1], strict=False))


def failed_tests(log: str) -> list[FailedTest]:
    _, *parts = _HEADER.split(log)
    found = []
    for name, section in zip(parts[::2], parts[1::2], strict=True):
        output = _SECTION_END.split(section, maxsplit=1)[0]
        frame = _FRAME.search(output)
        file = Path((frame[1] or frame[2]).replace("\\", "/")) if frame else None
        found.append(FailedTest(name, file, output))
    return found
