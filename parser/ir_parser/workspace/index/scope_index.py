"""Finds in the recorded frames which names are visible at a cursor, and which names some lines define."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ir_parser.ir.node import Node
from ir_parser.ir.span import Span, TextExtent
from ir_parser.ir.stmt import IRModule
from ir_parser.script.assistance.cursor_scope import CursorScope, Level, entry_of
from ir_parser.script.assistance.guide import BoundName
from ir_parser.script.frames import Binding, Frame, Globals, ScopeKind
from ir_parser.script.incremental.units import Record
from ir_parser.script.run import Run
from ir_parser.script.state import PYTHON
from ir_parser.script.values import Unknown
from ir_parser.syntax.cursor import Cursor, Slot, header_above, read_cursor, source_of, statement_from
from ir_parser.syntax.logical_lines import Statement, scan_line
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.syntax.tokens import code_tokens
from ir_parser.workspace.language import MODULE_TOKEN
from ir_parser.workspace.positions import locate

_ANNOTATION = re.compile(r"\s*:\s*(?:([\w.]+)(?=\s*=))?")


class _Extent(NamedTuple):
    """A frame with its lines, which for a function start at its decorators."""

    frame: Frame
    first: int
    last: int


class DefinedName(NamedTuple):
    definition: BoundName
    token: str
    name: Range
    end: Position
    """Where a type would be written: after the name, a bare annotation, or a function's parameters."""
    is_result: bool = False


class ScopeIndex:
    def __init__(self, run: Run, records: Sequence[Record]) -> None:
        self._run = run
        self._records = records
        self._tree = run.document.tree
        self._text = self._tree.text
        self._scripts = [script for record in records for script in record.scripts]

    def at(self, position: Position) -> tuple[Cursor, CursorScope] | None:
        """Return what is being typed and what it can see. Outside scripts, only a decorator has a place."""
        chunk = self._tree.chunk_at(position.line)
        if chunk is None:
            return None
        top = chunk.first_lineno + (self._tree.shift(chunk) or 0)
        extents = list(self._extents(range(top, position.line + 1)))
        first = max((extent.first for extent in extents if extent.first < position.line), default=top)
        cursor = read_cursor(self._text, position, first)
        if cursor is None:
            return None
        line = cursor.statement.start
        if frames := _enclosing(self._text, extents, cursor):
            levels = [Level(frame.kind, self._bound_before(frame, line)) for frame in frames]
            return cursor, CursorScope(self._run, frames[-1].token, self._host_names(frames[0], line), levels)
        modules = {self._line(script.span) for script in self._scripts if isinstance(script, IRModule)}
        token = MODULE_TOKEN if header_above(self._text, cursor.statement) in modules else PYTHON
        scope = CursorScope(self._run, token, self._run.top_level_names(), ())
        if token != PYTHON or cursor.slot is Slot.DECORATOR:
            return cursor, scope
        # The arguments of a script's decorator are typed before there is a function below it.
        is_in_decorator = cursor.brackets and self._text.line(line).lstrip().startswith("@")
        entry = entry_of(scope.evaluate(cursor.brackets[0].owner)) if is_in_decorator else None
        return (cursor, scope) if entry in scope.language.decorators else None

    def over(self, records: list[Record]) -> ScopeIndex:
        """Return an index of other records of the same text, such as those of a run with example values."""
        return ScopeIndex(self._run, records)

    def definitions(self, lines: range) -> list[DefinedName]:
        """Return, in order, the names that scripts bind on some lines and the results of their functions."""
        found: dict[Range, DefinedName] = {}
        functions = {
            function.span.origin.fragment: function
            for script in self._scripts
            for function in (script.functions.values() if isinstance(script, IRModule) else [script])
        }
        for frame, first, _ in self._extents(lines):
            assert frame.span
            is_function = isinstance(frame.span.node, ast.FunctionDef)
            header = statement_from(self._text, self._line(frame.span) if is_function else first)
            items = [
                self._name(item, frame, header) for item in frame.history if self._line(item.span) in lines
            ]
            if is_function and header.end > lines.start and frame.span.origin.fragment in functions:
                items.append(self._result(functions[frame.span.origin.fragment], frame, header))
            for item in filter(None, items):
                found.setdefault(item.name, item)
        return sorted(found.values(), key=lambda item: item.end)

    def _shift(self, span: Span | None) -> int | None:
        """Return a span's line offset, or None if the span is in an expansion or in another file."""
        return None if span is None or span.origin.call else self._tree.shift(span.origin.fragment)

    def _line(self, span: Span | None) -> int:
        """Return a span's line. A span outside the text gets -1, so that it sorts first."""
        shift = self._shift(span)
        return -1 if span is None or shift is None else span.node.lineno + shift

    def _extents(self, lines: range) -> Iterator[_Extent]:
        """Yield the frames that touch some lines, each after those inside it."""
        for record in self._records:
            for frame in record.frames:
                span = frame.span
                if span and (shift := self._shift(span)) is not None:
                    is_function = isinstance(span.node, ast.FunctionDef)
                    first = (span.origin.fragment.first_lineno if is_function else span.node.lineno) + shift
                    if first < lines.stop and span.last_line + shift >= lines.start:
                        yield _Extent(frame, first, span.last_line + shift)

    def _bound_before(self, frame: Frame, line: int) -> list[Binding]:
        """Return the bindings that a line can see. A signature sees all its own, in any order."""
        if frame.span and isinstance(frame.span.node, ast.FunctionDef):
            line = max(line, statement_from(self._text, self._line(frame.span)).end)
        bindings = [binding for binding in frame.history if self._line(binding.span) < line]
        return (
            [self._as_called(binding) for binding in bindings] if frame.kind is ScopeKind.MACRO else bindings
        )

    def _as_called(self, binding: Binding) -> Binding:
        """Give a macro's name the value that it has at some call, as hover does."""
        if binding.span is None or not isinstance(binding.value, Unknown):
            return binding
        fragment, node = binding.span.origin.fragment, binding.span.node
        uses = (record.occurrences.get(fragment, {}).get(node) for record in self._records)
        values = (use.value for use in uses if use and not isinstance(use.value, Unknown))
        return replace(binding, value=next(values, binding.value))

    def _host_names(self, script: Frame, line: int) -> dict[str, Binding]:
        # What a function captures is read when it is called, and may be bound further down.
        is_late, groups = script.captured, []
        frame = script.parent
        while frame and not isinstance(frame, Globals):
            groups.append(
                [
                    item
                    for item in frame.history
                    if is_late or "." in item.name or self._line(item.span) < line
                ]
            )
            is_late, frame = is_late or frame.captured, frame.parent
        names = self._run.top_level_names(None if is_late else self._tree.chunk_at(line))
        return names | {binding.name: binding for group in reversed(groups) for binding in group}

    def _name(self, binding: Binding, frame: Frame, header: Statement) -> DefinedName | None:
        span, text = binding.span, self._text
        where = locate(self._run, span) if span and isinstance(span.node, ast.Name) else None
        if where is None:
            return None
        end, annotation = where.range.end, ""
        statement = header if header.start <= end.line < header.end else statement_from(text, end.line)
        if statement.word != "with" and (annotated := _ANNOTATION.match(text.line(end.line), end.column)):
            if annotated[1] is None:
                return None
            end, annotation = Position(end.line, annotated.end()), annotated[1]
        definition = BoundName(binding.value, source_of(text, statement), annotation)
        return DefinedName(definition, frame.token, where.range, end)

    def _result(self, function: Node, frame: Frame, header: Statement) -> DefinedName | None:
        where, source = locate(self._run, function.span), source_of(self._text, header)
        tokens = code_tokens(source) if header.ends_in_colon and not function.span.damaged else ()
        if where is None or len(tokens) < 2 or any(token.text == "->" for token in tokens):
            return None
        *above, last = source[: tokens[-2].end].split("\n")
        end = Position(header.start + len(above), len(last))
        return DefinedName(BoundName(function, ""), frame.token, where.range, end, is_result=True)


def _enclosing(text: Text, extents: Sequence[_Extent], cursor: Cursor) -> list[Frame]:
    """Return the frames around a cursor, by indentation, as it may be past a frame's last statement."""
    line, indent = cursor.statement.start, cursor.statement.indent
    reached = line if cursor.previous is None else cursor.previous
    frames, starts = [], set()
    for frame, first, last in reversed(extents):
        if first > line or last < reached:
            continue
        margin = scan_line(text.lines[first]).indent
        if frame.span and isinstance(frame.span.node, ast.FunctionDef):
            is_inside = line <= last or indent > margin
        elif (
            frame.span
            and isinstance(frame.span.node, TextExtent)
            and first not in starts
            and _follows_else(text, first)
        ):
            is_inside = indent >= margin
        else:
            is_inside = first < line and indent > margin
        starts.add(first)
        frames += [frame] if is_inside else []
    return frames


def _follows_else(text: Text, line: int) -> bool:
    """Whether a line opens the body of an `else`, whose frame does not start at its header as others do."""
    above = (scan_line(text.lines[number]).code for number in reversed(range(line)))
    return next(filter(None, above), "").replace(" ", "") == "else:"
