"""Makes Python of the code blocks in another text. Every character keeps its line and column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ir_parser.syntax.ipython import as_python
from ir_parser.syntax.logical_lines import scan_line
from ir_parser.syntax.text import Text

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?P<mark>`{3,}(?=[^`]*$)|~{3,})\s*(?P<info>.*)")
_PYTHON = re.compile(r"(?:\{code(?:-cell|-block)?\}\s*|\{\.?)?(?:i?python3?|py3?)\b(?!-)", re.IGNORECASE)


class CodeBlock(NamedTuple):
    opening: int
    """The number of the line above the code, which holds the fence or the quote."""
    lines: Sequence[str]
    may_be_indented: bool = True


def excerpt(blocks: Iterable[CodeBlock]) -> Text:
    """Return a text that holds these blocks where they stand, and nothing else."""
    lines: list[str] = []
    for opening, code, may_be_indented in blocks:
        first = next((line for line in map(scan_line, code) if line.code), None)
        is_indented = may_be_indented and first and first.indent
        lines += ["\n"] * (opening - len(lines))
        if len(lines) == opening:
            lines.append("if True:\n" if is_indented else "pass\n")
        lines += (line.rstrip("\r\n") + "\n" for line in code)
    return Text("".join(lines))


def python_fences(markdown: Text) -> Iterator[CodeBlock]:
    """Yield the fenced blocks of Python in a Markdown text. As in a notebook, they may hold magics."""
    numbered = enumerate(markdown.lines)
    for opening, line in numbered:
        depth = line[: len(line) - len(line.lstrip("> \t"))].count(">")
        if fence := _FENCE.match(_unquoted(line, depth).removeprefix("\ufeff").rstrip()):
            code = []
            for inner in (_unquoted(inner, depth) for _, inner in numbered):
                if inner.strip().startswith(fence["mark"]) and not inner.strip().strip(fence["mark"][0]):
                    break
                code.append(inner)
            is_session = "".join(code).lstrip().startswith(">>>")
            if _PYTHON.match(fence["info"]) and not is_session:
                yield CodeBlock(opening, as_python(code))


def _unquoted(line: str, depth: int) -> str:
    """Put spaces for the signs of a block quote."""
    return line.replace(">", " ", depth) if line.lstrip().startswith(">") else line
