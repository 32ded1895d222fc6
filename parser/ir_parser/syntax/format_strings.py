"""Reads f-strings as Python 3.12 does, and t-strings. Their fields may hold any quote, comment or line."""

from __future__ import annotations

import re
from typing import NamedTuple

from ir_parser.syntax.tokens import string_tail

OPENING = re.compile(r"""(?<!\w)(?i:[ft]r?|r[ft])('''|\"\"\"|["'])""")
_PLAIN_STRING = "|".join(quote + string_tail(quote) for quote in ('"""', "'''", '"', "'"))
_IN_CODE = re.compile(rf"{OPENING.pattern}|#[^\n]*|{_PLAIN_STRING}|[!=<>]=|[^\s\w]")
_IN_TEXT = re.compile(r"""\\N\{[^{}]*\}|\\[^{}]|[{}"'\n]""")
_SPACE = r"(?:\s|#[^\n]*\n)*"
_ENDING = re.compile(rf"(?:={_SPACE})?(?:![rsa]{_SPACE})?[:}}]")
_DEEPEST = 20


class FormatString(NamedTuple):
    start: int
    end: int
    expressions: list[tuple[int, int]]
    """The offsets of each field's expression, those in format specifications included."""


class _Malformed(Exception):
    pass


def read_format_string(source: str, start: int) -> FormatString | None:
    """Return the f-string or t-string at an offset, or None if it is malformed or never closed."""
    try:
        return _string(source, start, 0)
    except _Malformed:
        return None


def format_strings(source: str) -> list[FormatString]:
    """Return the outermost f-strings and t-strings of some code, up to the first that is malformed."""
    found, position = [], 0
    while token := _IN_CODE.search(source, position):
        position = token.end()
        if token[1]:
            if (string := read_format_string(source, token.start())) is None:
                break
            found.append(string)
            position = string.end
    return found


def _string(source: str, start: int, depth: int) -> FormatString:
    opening = OPENING.match(source, start)
    assert opening
    expressions: list[tuple[int, int]] = []
    end = _text(source, opening.end(), opening[1], expressions, depth, is_specification=False)
    return FormatString(start, end, expressions)


def _text(
    source: str, position: int, quote: str, found: list[tuple[int, int]], depth: int, is_specification: bool
) -> int:
    """Skip literal text and its fields. Return the offset after the closing quote, or the field's brace."""
    while depth < _DEEPEST and (token := _IN_TEXT.search(source, position)):
        mark, position = token[0], token.end()
        if mark in ("{", "}") and not is_specification and source.startswith(mark, position):
            position += 1
        elif mark == "{":
            position = _field(source, position, quote, found, depth + 1)
        elif mark == "}" and is_specification:
            return position
        elif source.startswith(quote, token.start()) and not is_specification:
            return token.start() + len(quote)
        elif mark in ("}", quote) or (mark == "\n" and len(quote) == 1):
            break
    raise _Malformed


def _field(source: str, start: int, quote: str, found: list[tuple[int, int]], depth: int) -> int:
    """Record the expression of the field that opens before `start`, and return the offset after it."""
    position, brackets = start, 0
    while token := _IN_CODE.search(source, position):
        mark, position = token[0], token.end()
        if token[1]:
            position = _string(source, token.start(), depth).end
        elif brackets == 0 and mark in ("}", ":", "!", "="):
            found.append((start, token.start()))
            ending = _ENDING.match(source, token.start())
            if ending is None:
                break
            is_closed = ending[0].endswith("}")
            return ending.end() if is_closed else _text(source, ending.end(), quote, found, depth, True)
        elif mark in ("'", '"'):
            break
        else:
            brackets += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
    raise _Malformed
