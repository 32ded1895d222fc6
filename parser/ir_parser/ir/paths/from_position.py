"""Finds the object path of the node that is written at a place in the source."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

from ir_parser.ir.expr import Buffer
from ir_parser.ir.fields import Variable
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import DefRegion, Node
from ir_parser.ir.outline import nested, nested_fields
from ir_parser.ir.paths.object_path import ObjectPath, Step, StepKind
from ir_parser.ir.paths.to_source import (
    annotation_of,
    end_of,
    is_definition,
    named_variable,
    own_source,
    source_in_type,
    source_of,
    start_of,
    statements_around,
)
from ir_parser.ir.relax import BindingBlock, If, RelaxFunction, SeqExpr, VarBinding
from ir_parser.ir.span import Extent, Span
from ir_parser.ir.stmt import PrimFunc, SeqStmt, Stmt
from ir_parser.ir.visit import Outcome, Visit, Visitor, Walk, below
from ir_parser.syntax.fragments import Lineage

Function = PrimFunc | RelaxFunction
_Line = tuple[Lineage, int]

_MOST_WORK = 100_000
"""After searches have tested this many statements, it is cheaper to build an index of all lines."""
_BRANCH_WORK = 50
_OUTLINE = (Stmt, PrimFunc, RelaxFunction, SeqExpr, BindingBlock, VarBinding, If)

# A cached function outlives many edits, and so do the paths of its diagnostics.
_answers: WeakKeyDictionary[Function, dict[Span, ObjectPath]] = WeakKeyDictionary()


class PathFinder:
    """Searches one function. It looks inside only the statements at the place."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._root = _Branch(
            Visit(function, DefRegion.NONE, None, ()), function.span.origin.lineage.renumberings
        )
        self._parts: dict[tuple[Lineage, tuple[Visit, ...]], _Parts] = {}
        self._paths: dict[Visit, ObjectPath] = {}

    def path_at(self, target: Span) -> ObjectPath:
        """Return the path of the smallest node around a place. In a macro, `target` may name the call."""
        answers = _answers.setdefault(self._function, {})
        if target not in answers:
            answers[target] = self._search(target)
        return answers[target]

    def _search(self, target: Span) -> ObjectPath:
        fragment = target.origin.fragment
        for statement in reversed(statements_around(fragment, target.node)):
            suite = getattr(statement, "body", None)
            last = max(suite[0].lineno - 1, statement.lineno) if suite else statement.end_lineno
            lines = range(statement.lineno, (last or statement.lineno) + 1)
            listed = [visit for line in lines for visit in self._root.at((fragment.lineage, line))]
            if found := [visit for visit in listed if _is_expansion(visit.node.span, target)]:
                key = fragment.lineage, tuple(found)
                if key not in self._parts:
                    self._parts[key] = _Parts(found, fragment.lineage)
                return self._path_of(self._parts[key].smallest_around(target.node) or _whole(found))
        return self._search(target.origin.call) if target.origin.call else ObjectPath()

    def _path_of(self, visit: Visit) -> ObjectPath:
        """Return a visit's path. The paths along a chain of `elif` or `+` share their beginnings."""
        unknown: list[Visit] = []
        known: Visit | None = visit
        while known and known not in self._paths:
            unknown.append(known)
            known = known.parent
        path = self._paths[known] if known else ObjectPath()
        for each in reversed(unknown):
            path = self._paths[each] = path.extended(each.steps)
        return path


def _lines(node: Node, numbering: int) -> Set[_Line]:
    """Return the lines on which a node, or a statement under it, starts."""
    if not nested_fields(node):
        return {(node.span.origin.lineage, node.span.node.lineno)}
    return _lines_of_statement(node, numbering) if isinstance(node, Stmt) else _gather_lines(node, numbering)


def _gather_lines(node: Node, numbering: int) -> Set[_Line]:
    # Only a last child can nest beyond Python's own limit, as an `elif` does, so that one is not recursed on.
    lines: set[_Line] = set()
    last = [node]
    while last:
        origin, extent = last[0].span
        lines.add((origin.lineage, extent.lineno))
        inner = list(nested(last[0]))
        lines.update(*(_lines(other, numbering) for other in inner[:-1]))
        last = inner[-1:]
    return lines


_lines_of_statement = per_statement(cast("Callable[[Stmt, int], Set[_Line]]", _gather_lines))


class _Branch:
    """The tree of a function's statements. A branch is expanded only when it is searched."""

    def __init__(self, visit: Visit, numbering: int) -> None:
        self._visit = visit
        self._numbering = numbering
        self._opened: dict[int, _Branch] = {}
        self._work = 0

    def at(self, line: _Line) -> list[Visit]:
        """Return the statements that start on a line."""
        if self._work > _MOST_WORK:
            return self._index.get(line, [])
        found, pending = [], [self]
        while pending:
            branch = pending.pop()
            if branch._line == line:
                found.append(branch._visit)
            self._work += _BRANCH_WORK + len(branch._children)
            pending += map(branch._open, reversed(branch._holders(line)))
        return found

    def _holders(self, line: _Line) -> list[int]:
        """Return the children that may hold a line. The last one always counts, which keeps memory linear."""
        found = [index for index, lines in enumerate(self._lines) if line in lines]
        return [*found, len(self._lines)] if self._children else []

    @property
    def _line(self) -> _Line:
        origin, extent = self._visit.node.span
        return origin.lineage, extent.lineno

    @cached_property
    def _children(self) -> list[Node]:
        return list(nested(self._visit.node))

    @cached_property
    def _lines(self) -> list[Set[_Line]]:
        return [_lines(child, self._numbering) for child in self._children[:-1]]

    @cached_property
    def _index(self) -> dict[_Line, list[Visit]]:
        visits: dict[_Line, list[Visit]] = {}
        pending = [self]
        while pending:
            branch = pending.pop()
            visits.setdefault(branch._line, []).append(branch._visit)
            pending += map(branch._open, reversed(range(len(branch._children))))
        return visits

    def _open(self, index: int) -> _Branch:
        if index not in self._opened:
            visit, fields = self._visit, nested_fields(self._visit.node)
            if isinstance(getattr(visit.node, fields[0]), tuple):
                steps = Step(StepKind.ATTRIBUTE, fields[0]), Step(StepKind.ARRAY_INDEX, index)
                inner = Visit(self._children[index], visit.region, visit, steps)
            else:
                inner = below(visit, fields)[index]
            self._opened[index] = _Branch(inner, self._numbering)
        return self._opened[index]


def _is_expansion(span: Span, target: Span) -> bool:
    """Whether a span belongs to the expansion that `target` is in, if it names one."""
    mine, wanted = span.origin.call, target.origin.call
    while wanted and mine and mine.node is wanted.node:
        mine, wanted = mine.origin.call, wanted.origin.call
    return wanted is None


def _is_group(node: Node) -> bool:
    """Whether a node only gathers others, and borrows its span from one of them."""
    return isinstance(node, SeqStmt | SeqExpr) or type(node) is BindingBlock


def _whole(visits: list[Visit]) -> Visit:
    return next((visit for visit in visits if not _is_group(visit.node)), visits[0])


class _Part(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]
    visit: Visit
    outer: _Part | None
    """The smallest other part that holds this one."""


class _Parts:
    """The nodes of some statements that are written in one fragment, ordered for a search by place."""

    def __init__(self, statements: Sequence[Visit], lineage: Lineage) -> None:
        search = _Search(lineage)
        for statement in statements:
            search.within(statement)
        self._parts: list[_Part] = []
        outer = None
        by_size = sorted(search.found, key=itemgetter(1), reverse=True)
        for start, end in sorted(by_size, key=itemgetter(0)):
            while outer and outer.end < end:
                outer = outer.outer
            outer = _Part(start, end, search.found[start, end], outer)
            self._parts.append(outer)

    def smallest_around(self, target: Extent) -> Visit | None:
        index = bisect_right(self._parts, start_of(target), key=attrgetter("start"))
        part, end = self._parts[index - 1] if index else None, end_of(target)
        while part and part.end < end:
            part = part.outer
        return part.visit if part else None


class _Search(Visitor):
    """Looks through the parts of a statement, but not those of the statements inside it."""

    def __init__(self, lineage: Lineage) -> None:
        self.found: dict[tuple[tuple[int, int], tuple[int, int]], Visit] = {}
        """The node at each start and end. Of several, the outermost is met first."""
        self._lineage = lineage
        self._statement: Visit | None = None
        self._sources: dict[Visit, tuple[Span, Span | None]] = {}
        """Maps a visit to its span (or its nearest ancestor's) and to the annotation that contains it."""
        self._seen: set[Node] = set()

    def within(self, statement: Visit) -> None:
        self._statement = statement
        self.visit(statement.node)

    def fields(self, node: Node) -> tuple[str, ...] | None:
        return () if isinstance(node, SeqStmt | BindingBlock) else None

    def enter(self, visit: Visit) -> Outcome:
        node, parent = visit.node, visit.parent
        if parent is None:
            visit.parent = self._statement  # Its path goes on from the statement's.
            self._sources[visit] = own_source(node), None
            self._consider(visit, None if _is_group(node) else self._sources[visit][0])
            return None
        variable = named_variable(node)
        if isinstance(node, _OUTLINE) or (node in self._seen and variable is None):
            return Walk.SKIP
        self._seen.add(node)
        around, annotation = self._sources[parent]
        if visit.steps[0].key in ("ty", "ret_ty", "ty_args") and not isinstance(parent.node, Buffer):
            annotation = annotation_of(parent.node, visit.steps[0].key)
            if annotation is None:
                return Walk.SKIP
        if annotation:
            span: Span | None = source_in_type(node, annotation)
        else:
            span = source_of(node, parent.node, visit.steps, around)
        self._sources[visit] = span or around, annotation
        is_defined = isinstance(node, Variable) and is_definition(parent.node, visit.steps)
        # A branch's result is not written again: it shares the span of its definition.
        is_borrowed = span == annotation or (isinstance(parent.node, SeqExpr) and span == node.span)
        self._consider(visit, None if is_borrowed else span)
        return Walk.SKIP if variable and not is_defined else None

    def _consider(self, visit: Visit, span: Span | None) -> None:
        if span and span.origin.lineage is self._lineage:
            self.found.setdefault((start_of(span.node), end_of(span.node)), visit)
