"""Markdown that shows other people's text as it is: no link, image or HTML in it takes effect."""

from __future__ import annotations

import re

_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&|~#!$]")
_BACKTICKS = re.compile(r"`+")


def prose(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def fenced(code: str, language: str) -> str:
    fence = _delimiter(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def span(code: str) -> str:
    """Return code within a line."""
    ticks, gap = _delimiter(code, 1), " " * ("`" in code)
    return f"{ticks}{gap}{' '.join(code.splitlines())}{gap}{ticks}"


def _delimiter(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(code))])
