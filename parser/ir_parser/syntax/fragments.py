"""Fragments are top-level statements and functions. Each keeps its identity until it is edited."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

from ir_parser.syntax.incremental.changed_lines import ChangedLines
from ir_parser.syntax.incremental.renumber import BLOCKS, renumber
from ir_parser.syntax.logical_lines import Scanned, Scanner, scan_line
from ir_parser.syntax.repair.chunk import Basis, ParsedChunk, SyntaxProblem, parse_chunk
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.type_parameters import TypeParameter, read_type_parameters

LONG = 60
"""A function of this many lines is prepared for incremental edits as soon as it is opened."""

T = TypeVar("T")
Function = ast.FunctionDef | ast.AsyncFunctionDef
_COMPOUND = frozenset(kind for kind in vars(ast).values() if set(BLOCKS) & set(getattr(kind, "_fields", ())))
_DIRECTIVE = re.compile(r"#\s*ir-lsp:[ \t]*((?:[^#\"']|\"[^\"]*\"|'[^']*'|[\"'])*)")


class Directive(NamedTuple):
    """The `<text>` of a comment `# ir-lsp: <text>`. It ends at the next comment."""

    range: Range
    text: str


class Lineage:
    """The identity of a function across edits that keep its first line number. Spans refer to it."""

    current: Fragment
    is_edited = False
    renumberings = 0


@dataclass(eq=False, repr=False)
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
    """Maps the node of each outermost `def` inside this fragment to that function's own fragment."""
    lineage: Lineage = field(default_factory=Lineage)
    derived: dict[object, Any] = field(default_factory=dict)
    """The results that `per_fragment` caches on this fragment."""
    is_spent: bool = False
    """Whether a later version has taken over some of its nodes, and may renumber them."""

    def __post_init__(self) -> None:
        self.lineage.current = self

    def line(self, lineno: int) -> str:
        """Return an original line without its terminator; nothing for a line outside the fragment."""
        index = lineno - self.first_lineno
        return self.lines[index].rstrip("\r\n") if 0 <= index < len(self.lines) else ""

    @cached_property
    def content(self) -> Hashable:
        """A key that is equal for two functions if one can be reused in place of the other."""
        first = self.first_lineno
        rewritten = frozenset((lineno - first, line) for lineno, line in self.rewritten.items())
        # Where a repaired function ends can depend on the lines below it.
        end = self.body[0].end_col_offset
        return self.source, rewritten, frozenset(lineno - first for lineno in self.damaged), end

    @cached_property
    def layout(self) -> list[tuple[Lineage, int]]:
        """The line offset of each fragment in this chunk, if the chunk starts at line 0."""
        return [(fragment.lineage, shift) for fragment, shift in self.walk(-1)]

    def walk(self, shift: int) -> Iterator[tuple[Fragment, int]]:
        """Yield this fragment and those inside it, each with its line offset. `shift` is this one's."""
        pending = [(self, shift)]
        while pending:
            fragment, shift = pending.pop()
            yield fragment, shift
            for node, child in fragment.children.items():
                assert isinstance(node, ast.stmt)
                pending.append((child, shift + node.lineno - child.body[0].lineno))


def per_fragment(derive: Callable[[Fragment], T]) -> Callable[[Fragment], T]:
    """Cache a function's result on the fragment, since it is needed again after every edit."""

    @wraps(derive)
    def remembered(fragment: Fragment) -> T:
        if derive not in fragment.derived:
            fragment.derived[derive] = derive(fragment)
        result: T = fragment.derived[derive]
        return result

    return remembered


class Chunk(NamedTuple):
    """A top-level statement with its syntax problems. Ranges count from its first line."""

    fragment: Fragment
    problems: Sequence[SyntaxProblem]
    directives: Sequence[Directive]
    scanned: Scanned
    """The logical lines that were found while a long chunk was repaired, for the next edit."""


def read_chunk(lines: Sequence[str], earlier: Chunk | None = None) -> Chunk:
    """Parse a chunk, which may be an edit of an earlier one. The caller fills its `children`."""
    source = "".join(lines)
    basis = None
    if earlier and not earlier.fragment.is_spent:
        old, edit = earlier.fragment, ChangedLines.between(earlier.fragment.lines, lines)
        parsed = ParsedChunk(old.body, earlier.problems, old.damaged, old.rewritten, earlier.scanned)
        basis = Basis(parsed, edit, renumber(old.body, edit))
        for fragment, shift in old.walk(0):
            above = fragment.first_lineno + shift - 1
            fragment.is_spent = fragment is old or edit.splits(above, above + len(fragment.lines))
    parsed = parse_chunk(lines, basis)
    fragment = Fragment(parsed.body, source, lines, 1, parsed.damaged, parsed.rewritten)
    directives = list(_directives(lines)) if "ir-lsp:" in source else ()
    return Chunk(fragment, parsed.problems, directives, parsed.scanned if len(lines) >= LONG else {})


def read_function(parent: Fragment, node: Function) -> Fragment:
    """Cut a function out of its parent. Its `children` are left for the caller to fill."""
    first, base = node.lineno, parent.first_lineno
    if node.decorator_list:
        first = node.decorator_list[0].lineno
        while first > base and not scan_line(
            parent.rewritten.get(first) or parent.line(first)
        ).code.startswith("@"):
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
        elif type(node) in _COMPOUND:
            for block in reversed(BLOCKS):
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
