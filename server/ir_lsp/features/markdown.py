"""Markdown that shows other people's text as it is: no link, image or HTML in it takes effect."""

from __future__ import annotations

import re

_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&|~#!$]")
_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_BACKTICKS = re.compile(r"`+")


def prose(text: str) -> str:
    """Return text that shows as it is, except that a part between two backticks shows as code."""
    parts = _CODE.split(" ".join(text.split()))
    return "".join(
        span(part) if at % 2 else _PUNCTUATION.sub(r"\\\g<0>", part) for at, part in enumerate(parts)
    )


def fenced(code: str, language: str) -> str:
    fence = _delimiter(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def span(code: str) -> str:
    """Return code within a line."""
    ticks, gap = _delimiter(code, 1), " " * ("`" in code)
    return f"{ticks}{gap}{' '.join(code.splitlines())}{gap}{ticks}"


def _delimiter(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(code))])
