"""Pieces of text that move as one, and keep their identity while their text stays the same."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.syntax.repair import SyntaxProblem, parse_chunk
from ir_parser.syntax.statements import Scanner, scan_line
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.type_parameters import TypeParameter, read_type_parameters

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DIRECTIVE = re.compile(r"#\s*ir-lsp:[ \t]*((?:[^#\"']|\"[^\"]*\"|'[^']*'|[\"'])*)")


class Directive(NamedTuple):
    """The `<text>` of a comment `# ir-lsp: <text>`. It ends at the next comment."""

    range: Range
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Fragment:
    """A top-level statement or a function. Its nodes keep the line numbers that they were parsed with."""

    body: list[ast.stmt]
    """A chunk's statements, or a function's one `def`."""
    source: str
    """The original text: whole lines, decorators included."""
    lines: Sequence[str]
    first_lineno: int
    damaged: frozenset[int]
    """Every line of each logical line that was repaired or replaced."""
    rewritten: dict[int, str]
    """What the parser saw, for each line where that is not the original."""
    type_parameters: tuple[TypeParameter, ...] = ()
    children: dict[ast.AST, Fragment] = field(default_factory=dict)
    """For each outermost `def` inside, this fragment's node and the function's own fragment."""

    def line(self, lineno: int) -> str:
        """Return an original line without its terminator; nothing for a line outside the fragment."""
        index = lineno - self.first_lineno
        return self.lines[index].rstrip("\r\n") if 0 <= index < len(self.lines) else ""

    def content(self) -> Hashable:
        """Return a value that is equal for functions that can stand in for each other."""
        first = self.first_lineno
        rewritten = frozenset((lineno - first, line) for lineno, line in self.rewritten.items())
        return self.source, rewritten, frozenset(lineno - first for lineno in self.damaged)

    def walk(self, shift: int) -> Iterator[tuple[Fragment, int]]:
        """Yield this fragment and all inside it, each with its shift, given this one's."""
        pending = [(self, shift)]
        while pending:
            fragment, shift = pending.pop()
            yield fragment, shift
            for node, child in fragment.children.items():
                assert isinstance(node, ast.stmt)
                pending.append((child, shift + node.lineno - child.body[0].lineno))


class Chunk(NamedTuple):
    """A top-level fragment with what was found in it. Ranges count from its first line."""

    fragment: Fragment
    problems: Sequence[SyntaxProblem]
    directives: Sequence[Directive]


def read_chunk(lines: Sequence[str]) -> Chunk:
    """Parse a chunk. Its `children` are left for the caller to fill."""
    source = "".join(lines)
    parsed = parse_chunk(lines)
    fragment = Fragment(parsed.body, source, lines, 1, parsed.damaged, parsed.rewritten)
    return Chunk(fragment, parsed.problems, list(_directives(lines)) if "ir-lsp:" in source else ())


def read_function(parent: Fragment, node: Function) -> Fragment:
    """Cut a function out of its parent. Its `children` are left for the caller to fill."""
    first, base = node.lineno, parent.first_lineno
    if node.decorator_list:
        first = node.decorator_list[0].lineno
        while first > base and not scan_line(parent.line(first)).code.startswith("@"):
            first -= 1
    span = range(first, (node.end_lineno or first) + 1)
    lines = parent.lines[span.start - base : span.stop - base]
    header = lines[node.lineno - first : node.body[0].lineno - first + 1]
    return Fragment(
        body=[node],
        source="".join(lines),
        lines=lines,
        first_lineno=first,
        damaged=frozenset(lineno for lineno in parent.damaged if lineno in span),
        rewritten={lineno: line for lineno, line in parent.rewritten.items() if lineno in span},
        type_parameters=read_type_parameters(header, node.lineno),
    )


def outermost_functions(body: Sequence[ast.AST]) -> Iterator[Function]:
    """Yield, in order, the functions in `body` that no other function there encloses."""
    pending = list(reversed(body))
    while pending:
        node = pending.pop()
        if isinstance(node, Function):
            yield node
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            for block in ("finalbody", "orelse", "handlers", "cases", "body"):
                pending += reversed(getattr(node, block, ()))


def _directives(lines: Sequence[str]) -> Iterator[Directive]:
    ends = {statement.end for statement in Scanner(lines).statements()}
    quote = ""
    for number, line in enumerate(lines):
        scanned = scan_line(line, "" if number in ends else quote)
        quote = scanned.quote
        if scanned.comment is not None:
            for match in _DIRECTIVE.finditer(line, scanned.comment):
                text, column = match[1].rstrip(), match.start(1)
                yield Directive(Range(Position(number, column), Position(number, column + len(text))), text)
