"""Markdown that shows other people's text as it is: no link, image or HTML in it takes effect."""

from __future__ import annotations

import re

_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&|~#!$]")
_BACKTICKS = re.compile(r"`+")


def prose(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(code))])
    return f"{fence}{language}\n{code}\n{fence}"
