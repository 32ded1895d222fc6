"""What the parser recorded of the names in a document's scripts, in the form that navigation needs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ir_parser.catalog.model import Entry
from ir_parser.ir.expr import Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Reach, Span, TextExtent
from ir_parser.ir.stmt import IRModule
from ir_parser.script.incremental.units import Moves, Occurrence, Record, moved
from ir_parser.script.parser import Category
from ir_parser.script.run import Run
from ir_parser.script.values import Function, Macro, Partial, Value, name_piece
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.tree import Fragment
from ir_parser.workspace.positions import locate


class FileRange(NamedTuple):
    """A range in a file. Only a document that is not a file has no path."""

    path: Path | None
    range: Range


class DefinitionKind(Enum):
    MODULE = "module"
    FUNCTION = "function"
    MACRO = "macro"
    BLOCK = "block"


class NameUse(NamedTuple):
    """One evaluation of a name. A name in a macro is evaluated once for each script that calls it."""

    location: FileRange
    value: Value
    definitions: tuple[FileRange, ...]
    certain: bool
    """Whether the real parser surely reaches this use."""


def function_of(value: Value) -> Function | None:
    """Return the workspace function that calling a value runs."""
    value = value.callee if isinstance(value, Partial) else value
    value = value.function if isinstance(value, Macro) else value
    return value if isinstance(value, Function) else None


def is_dimension(value: Value) -> bool:
    return isinstance(value, Var) and value.role.kind is NameKind.DIMENSION


class NameIndex:
    def __init__(self, run: Run, records: Sequence[tuple[Record, Moves]]) -> None:
        self._run = run
        self._records = records
        self.tree = run.document.tree
        self.path = run.document.globals.path
        self.language = run.language

    def occurrences(self) -> Iterator[Occurrence]:
        """Yield every recorded occurrence of a name, in no order. Its definition may have moved since."""
        groups = (group for record, _ in self._records for group in record.occurrences.values())
        return chain.from_iterable(group.values() for group in groups)

    def by_fragment(self, lines: range) -> Iterator[tuple[int, Iterable[Occurrence]]]:
        """Yield the line offset and the occurrences of each fragment that overlaps some lines."""
        for record, _ in self._records:
            for fragment, group in record.occurrences.items():
                if (shift := self.tree.shift(fragment)) is not None:
                    first = fragment.first_lineno + shift
                    if first < lines.stop and lines.start < first + len(fragment.lines):
                        yield shift, group.values()

    def locate(self, span: Span) -> FileRange | None:
        found = locate(self._run, span)
        return FileRange(found.path or self.path, found.range) if found else None

    def of(self, name: str) -> Iterator[NameUse]:
        """Yield the uses of one spelling, each with those of its definitions that are spelt the same."""
        named, unnamed = self._by_name.get(name, []), self._by_name.get(len(name.encode()), [])
        for (span, value, definition, _), moves in (
            *named,
            *(each for each in unnamed if _spells(each[0].span, name)),
        ):
            definitions = _definitions(span, value, definition and moved(definition, moves))
            locations = (self.locate(each) for each in definitions if _spells(each, name))
            if location := self.locate(span):
                yield NameUse(
                    location, value, tuple(filter(None, locations)), span.origin.reach is Reach.CERTAIN
                )

    @cached_property
    def calls(self) -> list[tuple[Range, FileRange]]:
        """Each use of a name that a `def` binds, in order, with the place of that `def`'s name."""
        found = set()
        for (span, value, recorded, _), moves in chain.from_iterable(self._by_name.values()):
            is_plain = isinstance(value, Entry | Function)
            for definition in (
                () if is_plain else _definitions(span, value, recorded and moved(recorded, moves))
            ):
                node = definition.node
                if isinstance(node, TextExtent) and span.node != node == _own_name(
                    definition.origin.fragment
                ):
                    use, callee = self.locate(span), self.locate(definition)
                    found |= {(use.range, callee)} if use and callee and use.path == self.path else set()
        return sorted(found, key=lambda call: call[0])

    @cached_property
    def named_scopes(self) -> set[Position]:
        """The end position of each builtin that opens a named scope, such as a block."""
        used = [(span, value) for span, value, _, _ in self.occurrences() if type(value) is Entry]
        wanted = {entry for entry in {entry for _, entry in used} if self._is_named_scope(entry)}
        locations = (self.locate(span) for span, entry in used if entry in wanted)
        return {location.range.end for location in locations if location and location.path == self.path}

    def _is_named_scope(self, entry: Entry) -> bool:
        first = [parameter.name for parameter in entry.signature.parameters[:1]] if entry.signature else []
        builtin = self.language.builtin(entry) if first == ["name"] else None
        return builtin is not None and builtin.category is Category.WITH

    @cached_property
    def _by_name(self) -> dict[str | int, list[tuple[Occurrence, Moves]]]:
        """The occurrences by name. For speed, an attribute or a parameter is keyed by its length."""
        index: dict[str | int, list[tuple[Occurrence, Moves]]] = defaultdict(list)
        for record, moves in self._records:
            for group in record.occurrences.values():
                for node, occurrence in group.items():
                    key = node.id if type(node) is ast.Name else (node.end_col_offset or 0) - node.col_offset
                    index[key].append((occurrence, moves))
        return index

    @cached_property
    def unhygienic(self) -> dict[FileRange, Macro]:
        """The macros that read their callers' names, by every place that names one, its `def` included."""
        found = {}
        for span, value, _, _ in self.occurrences():
            macro = value.callee if type(value) is Partial else value
            if type(macro) is Macro and not macro.kind.hygienic and (location := self.locate(span)):
                found[location] = macro
        return found

    @cached_property
    def decorated(self) -> set[Position]:
        """The start of each name whose definition has a dialect's decorator, be it a script or a factory."""
        locations = (self.locate(span) for record, _ in self._records for span in record.decorated)
        return {location.range.start for location in locations if location}

    @cached_property
    def definitions(self) -> dict[Position, DefinitionKind]:
        """The document's modules, functions and macros, by the start of their names."""
        spans = [(span, DefinitionKind.MACRO) for span in self._macro_names()]
        for root in (root for record, _ in self._records for root in record.scripts):
            members = root.functions.values() if isinstance(root, IRModule) else [root]
            spans += [
                (root.span, DefinitionKind.MODULE),
                *((member.span, DefinitionKind.FUNCTION) for member in members),
            ]
        locations = ((self.locate(span), kind) for span, kind in spans)
        return {
            location.range.start: kind
            for location, kind in locations
            if location and location.path == self.path
        }

    def _macro_names(self) -> Iterator[Span]:
        for record, _ in self._records:
            for fragment, group in record.occurrences.items():
                name = _own_name(fragment)
                if name and (occurrence := group.get(name)) and isinstance(occurrence.value, Macro):
                    yield occurrence.span


def _definitions(span: Span, value: Value, definition: Span | None) -> list[Span]:
    if definition is None:
        function = function_of(value)
        return [function.span] if function else []
    if definition == span and not span.origin.call and isinstance(value, Var) and is_dimension(value):
        return [definition, value.span]  # Declared again, it is still the signature's.
    return [definition]


def _own_name(fragment: Fragment) -> TextExtent | None:
    """Return the name after `def`, if the fragment is a function."""
    first = next(iter(fragment.body), None)
    return name_piece(fragment, first) if isinstance(first, ast.FunctionDef) else None


def _spells(span: Span, name: str) -> bool:
    node = span.node
    if isinstance(node, ast.Name):
        return node.id == name
    return (node.end_col_offset or 0) - node.col_offset == len(name.encode()) and span.text(len(name)) == name
