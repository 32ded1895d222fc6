"""One of TVM's docstrings, cut to fit a hover."""

from __future__ import annotations

import re
from typing import NamedTuple

from ir_lsp.features import markdown

_MOST_LINES = 40
_MOST_CHARACTERS = 2000
_UNDERLINE = re.compile(r"^\s*-{3,}\s*$", re.MULTILINE)
# reStructuredText's ``literal``, `name` and :role:`name`.
_LITERAL = re.compile(r"(?:(?::\w+){1,2}:)?`+([^`]+)`+(?!`)")


class Docstring(NamedTuple):
    summary: str
    details: str
    """The rest of the docstring, whose indentation matters, as in parameter lists and examples."""

    @staticmethod
    def of(text: str) -> Docstring:
        text = _shortened(text.strip())
        summary, _, details = text.partition("\n\n")
        return Docstring("", text) if _UNDERLINE.search(summary) else Docstring(summary, details.strip("\n"))

    def plain(self) -> str:
        return "\n\n".join(filter(None, self))

    def markdown(self) -> str:
        details = self.details and markdown.fenced(self.details, "text")
        return "\n\n".join(filter(None, (markdown.prose(_LITERAL.sub(r"\1", self.summary)), details)))


def _shortened(text: str) -> str:
    kept = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    if kept == text:
        return text
    whole_paragraphs = kept.rpartition("\n\n")[0]
    return f"{whole_paragraphs if len(whole_paragraphs) > len(kept) // 2 else kept}\n…"
