"""Writes to a terminal, with colour if it is wanted, and without a file's control characters."""

import io
import os
import sys
from typing import TextIO

_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "information": "1;36",
    "hint": "1;36",
    "note": "1;32",
    "margin": "1;34",
    "strong": "1",
}


def harmless(text: str) -> str:
    """Return one printable line: a tab as four spaces, and any other control character as its escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.replace("\t", "    "))


def tolerate_any_character() -> None:
    """Make standard output escape the characters that its encoding lacks, and not raise."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def columns(text: str) -> int:
    """Return the width of printable text in terminal cells."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # Slow to import, and seldom needed.

    return wcswidth(text)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str, stream: TextIO) -> str:
    coloured = is_terminal(stream) and not os.environ.get("NO_COLOR")
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured else text


def complain(level: str, message: str, details: str = "") -> None:
    """Tell of a problem with the run itself, on standard error."""
    sys.stdout.flush()  # Keeps the order where both streams go to one log.
    headline = f"{paint(level, level, sys.stderr)}: {harmless(message)}"
    print(headline, *map(harmless, details.splitlines()), sep="\n", file=sys.stderr)


def write_patch(patch: bytes) -> None:
    """Write a patch to standard output. A pipe gets the exact bytes, so that the patch applies."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    tolerate_any_character()
    for line in patch.splitlines():
        print(harmless(line.decode(errors="backslashreplace")))
