"""Turns a notebook cell, which may hold IPython's magics and shell escapes, into Python, line for line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ir_parser.syntax.logical_lines import indentation, scan_line
from ir_parser.syntax.tokens import TRIPLE_QUOTES, tokenize

_CELL_MAGIC = re.compile(r"\s*%%(?P<name>\w*)")
_RUNS_PYTHON = frozenset({"capture", "debug", "prun", "time", "timeit"})
_TARGETS = r"""(?:[\w.,*()\[\] \t:+-]|"[^"]*"|'[^']*')+=[ \t]*"""
_CAPTURED_OUTPUT = re.compile(r"\s*%%capture(?:\s+--\S+)*\s+([^\W\d]\w*)\s*(?:--|$)")
_OWN_NAME = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[iod]h|In|Out|get_ipython|display")
_TIMED = re.compile(rf"%time[ \t]+(?={_TARGETS}[^=%!\s]|import |from )")
_CAPTURED = re.compile(rf"{_TARGETS}(?=!|%\w)")
_DEFINES_NAMES = re.compile(r"%(?:run|load|pylab|store[ \t]+-r)\b")
_ESCAPE_OR_HELP = re.compile(r"[%!?]|[\w.*]+\?\??\s*$")
_WITHOUT_ESCAPE = re.compile(r"(?:pip|conda|mamba|uv|cd|ls|cat|mkdir|rm|cp|mv|env|matplotlib) +[^\s=(]")


def is_predefined(name: str) -> bool:
    """Whether IPython itself binds a name, such as `_` for the latest result."""
    return bool(_OWN_NAME.fullmatch(name))


def as_python(lines: Sequence[str]) -> list[str]:
    """Return one line of Python, ending in LF, for each line. Plain Python keeps its columns."""
    lines = [line.rstrip("\r\n") + "\n" for line in lines]
    written = [line for line in lines if line.strip()]
    magic = _CELL_MAGIC.match(written[0]) if written else None
    if magic and magic["name"] not in _RUNS_PYTHON:
        return ["\n"] * len(lines)
    if magic or (len(written) == 1 and _WITHOUT_ESCAPE.match(written[0])):
        output = _CAPTURED_OUTPUT.match(written[0])
        lines[lines.index(written[0])] = f"{output[1]} = get_ipython()\n" if output else "\n"
    return _without_open_string(list(_without_magics(lines)))


def _without_magics(lines: Sequence[str]) -> Iterator[str]:
    # Inside a string or brackets, or after a backslash, `%` and `!=` are Python's.
    quote, depth, continued, in_magic = "", 0, False, False
    for line in lines:
        if in_magic:
            in_magic, line = line.endswith("\\\n"), "\n"
        elif not (quote or depth or continued):
            indent = indentation(line)
            statement = line[len(indent) :]
            if timed := _TIMED.match(statement):
                line = indent + "0;".ljust(timed.end()) + statement[timed.end() :]
            elif stand_in := _stand_in(statement):
                in_magic, line = line.endswith("\\\n"), f"{indent}{stand_in}\n"
        scanned = scan_line(line, quote)
        quote, depth = scanned.quote, max(depth + scanned.balance, 0)
        continued = scanned.code.endswith("\\")
        yield line


def _stand_in(statement: str) -> str | None:
    """Return Python that binds the same names as a magic, to values that cannot be known."""
    if _DEFINES_NAMES.match(statement):
        return "from __main__ import *"
    if captured := _CAPTURED.match(statement):
        return f"{captured[0]}get_ipython()"
    return "pass" if _ESCAPE_OR_HELP.match(statement) else None


def _without_open_string(lines: list[str]) -> list[str]:
    """Shorten an unclosed triple-quoted string, so that the quotes of a later cell cannot close it."""
    quote = ""
    for line in lines:
        quote = scan_line(line, quote).quote
    if quote not in TRIPLE_QUOTES:
        return lines
    source = "".join(lines)
    opening = source.index(quote, tokenize(source)[-1].start)
    kept = [f"{line}\n" for line in source[: opening + 1].split("\n")]
    return kept + ["\n"] * (len(lines) - len(kept))
