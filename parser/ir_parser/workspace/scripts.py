"""Finds a document's scripts by name or by position, and converts between object paths and source."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ir_parser.diagnostics.model import Location
from ir_parser.ir.node import Node
from ir_parser.ir.paths.object_path import GlobalName, ObjectPath
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.relax import RelaxFunction
from ir_parser.ir.span import Origin, Span, TextExtent
from ir_parser.ir.stmt import IRModule, PrimFunc
from ir_parser.script.run import Run
from ir_parser.syntax.text import Encoding, Position, Range
from ir_parser.syntax.tree import Fragment
from ir_parser.workspace.positions import locate

if TYPE_CHECKING:
    from ir_parser.ir.paths.from_position import Function, PathFinder

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, slots=True)
class Located:
    """The source that a path leads to. If the path's end has none, its deepest ancestor with one is used."""

    node: Node
    """The last node on the path, with or without a source."""
    range: Range
    reached: ObjectPath
    """The path of what `range` covers."""
    reason: str
    """Why the rest of the path has no source, or why the place is in doubt. Empty if it is exact."""

    @property
    def exact(self) -> bool:
        return not self.reason


@dataclass(frozen=True, eq=False)
class Script:
    """A module or a function, as the root of object paths."""

    name: str
    """The script's name, after those of the functions and classes around it, as in `test_fuse.Before`."""
    root: Node = field(repr=False)
    range: Range
    """The range of the whole script, including its decorators."""
    _run: Run = field(repr=False)

    @cached_property
    def functions(self) -> tuple[Script, ...]:
        """A module's functions, each as a root of its own."""
        members = self.root.functions.values() if isinstance(self.root, IRModule) else ()
        return tuple(sorted(placed(self._run, [*members]), key=lambda script: script.range))

    def locate(self, path: ObjectPath | str) -> Located:
        """Return the source that a path leads to.

        Raise `ValueError` if the path is malformed, and `LookupError` if this script has no such part.
        """
        from ir_parser.ir.paths.naming import resolve_released

        found = resolve_released(self.root, ObjectPath.parse(path) if isinstance(path, str) else path)
        span, reason = found.span, found.reason
        place = locate(self._run, span)
        if place is None or place.path:
            reason = reason or "it is written in another file"
            place = locate(self._run, span.outermost)
        here = place if place and not place.path else Location(self.range)
        return Located(found.node, here.range, found.reached, reason)


def _spans_at(run: Run, extent: Range) -> Iterator[Span]:
    """Yield a range as a span of each fragment that holds its start, outermost first."""
    tree, (start, end) = run.document.tree, extent
    fragment, columns = tree.chunk_at(start.line), [tree.text.units(at, Encoding.UTF8) for at in extent]
    while fragment and (shift := tree.shift(fragment)) is not None:
        piece = TextExtent(start.line - shift, columns[0], end.line - shift, columns[1])
        yield Span(Origin(fragment), piece)
        inner = (fragment.children.get(statement) for statement in statements_around(fragment, piece))
        fragment = next(filter(None, inner), None)


def definition_at(run: Run, span: Span) -> tuple[str, Range] | None:
    """Return the dotted name and the whole range of the definition whose own name is at `span`."""
    name = locate(run, span)
    if name is None or name.path:
        return None
    chunk = next(_spans_at(run, name.range))
    # A body on the line of its `def`, written or left out, counts among the statements around the name.
    around = statements_around(chunk.origin.fragment, chunk.node)
    definitions = [statement for statement in around if isinstance(statement, _DEFINITIONS)]
    if not definitions:
        return None
    names, own = [definition.name for definition in definitions], definitions[-1]
    first = min(node.lineno for node in (own, *own.decorator_list))
    whole = TextExtent(first, own.col_offset, own.end_lineno or first, own.end_col_offset or 0)
    return ".".join(names), (locate(run, Span(chunk.origin, whole)) or name).range


def placed(run: Run, roots: Sequence[Node]) -> Iterator[Script]:
    for root in roots:
        if found := definition_at(run, root.span):
            name, whole = found
            yield Script(name, root, whole, run)


class PathIndex:
    """Finds the object path of a position or a span. It walks only the function that holds it."""

    def __init__(self, run: Run, roots: Sequence[Node]) -> None:
        self._run = run
        self._functions: dict[Fragment, tuple[Function, str | None]] = {}
        """Each function by its fragment, with its name if it is in a module."""
        self._finders: dict[Function, PathFinder] = {}
        for root in roots:
            members = root.functions.items() if isinstance(root, IRModule) else [(None, root)]
            for name, function in members:
                if isinstance(function, PrimFunc | RelaxFunction):
                    self._functions[function.span.origin.fragment] = function, name

    def of_position(self, position: Position) -> ObjectPath | None:
        spans = list(_spans_at(self._run, Range(position, position)))
        owner = next((span for span in spans if span.origin.fragment in self._functions), None)
        return owner and self._within(owner.origin.fragment, spans[-1])

    def of_span(self, span: Span) -> ObjectPath | None:
        fragment = span.outermost.origin.fragment
        if fragment not in self._functions and (place := locate(self._run, span.outermost)):
            # A local function is part of the script around it.
            around = (inner.origin.fragment for inner in _spans_at(self._run, place.range))
            fragment = next((outer for outer in around if outer in self._functions), fragment)
        return self._within(fragment, span) if fragment in self._functions else None

    def _within(self, fragment: Fragment, place: Span) -> ObjectPath:
        # A file without mistakes needs no path.
        from ir_parser.ir.paths.from_position import PathFinder
        from ir_parser.ir.paths.naming import released

        function, name = self._functions[fragment]
        inner = released(function, self._finders.setdefault(function, PathFinder(function)).path_at(place))
        if name is None:
            return inner
        return ObjectPath().attribute("functions").map_value(GlobalName(name)).extended(inner.steps[1:])
