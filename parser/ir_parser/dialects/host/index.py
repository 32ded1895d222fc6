"""What the editor can say about the host code that uses a script: its strings, handles and steps."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_parser.diagnostics.model import Location
from ir_parser.dialects.host.values import KeywordChoices, NameArgument, ScheduleHandle, StepResult
from ir_parser.dialects.schedule.nest import NestBlock, NestLoop
from ir_parser.dialects.schedule.outline import block_notes, outline, show_extent
from ir_parser.dialects.schedule.reader import name_literal
from ir_parser.ir.node import Node, walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import SBlock
from ir_parser.script.run import Run
from ir_parser.script.values import Value
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.tree import Tree


class HostHover(NamedTuple):
    range: Range
    code: str
    notes: tuple[str, ...] = ()


class NameInString(NamedTuple):
    """A string of host code that names a block, buffer or function of a script."""

    range: Range
    """The part that the script spells too. A primitive may have added a suffix, as in "C_init"."""
    definition: Location
    """For a block, this is the text between the quotes of its name."""
    is_block: bool


class ScheduleStep(NamedTuple):
    range: Range
    """The name of the primitive in the call."""
    primitive: str


class HostIndex:
    def __init__(
        self, tree: Tree, host: Run | None, scripts: Sequence[Node], locate: Callable[[Span], Location | None]
    ) -> None:
        self._locate = locate
        self._scripts = scripts
        self._records = [record for record, _ in host.flattened] if host else []
        self._tree = tree

    def _noted(self, lines: range) -> dict[Range, list[tuple[Span, Value]]]:
        """Return what was recorded on some lines. A helper has a value for each unit that calls it."""
        found: dict[Range, list[tuple[Span, Value]]] = {}
        for record in self._records:
            for fragment, noted in record.occurrences.items():
                shift = self._tree.shift(fragment)
                for span, value, *_ in noted.values() if shift is not None else ():
                    first, last = span.node.lineno + (shift or 0), span.last_line + (shift or 0)
                    if first < lines.stop and last >= lines.start and (where := self._locate(span)):
                        found.setdefault(where.range, []).append((span, value))
        return found

    def _at(self, position: Position) -> Iterator[tuple[Range, Value]]:
        """Yield what was recorded around a position, the innermost first."""
        noted = self._noted(range(position.line, position.line + 1))
        for where in sorted(noted, reverse=True):
            if where.start <= position <= where.end:
                yield from ((where, value) for _, value in noted[where])

    def steps(self, lines: range) -> list[ScheduleStep]:
        """Return the calls on some lines that change a schedule, in order."""
        return [
            ScheduleStep(where, value.primitive)
            for where, [(_, value), *_] in sorted(self._noted(lines).items())
            if isinstance(value, StepResult) and not value.is_query
        ]

    def extents(self, lines: range) -> Iterator[tuple[Position, str]]:
        """Yield the end of each name that is bound to a loop, with the extent if it is always the same."""
        for where, values in sorted(self._noted(lines).items()):
            targets = (value.target for _, value in values if isinstance(value, ScheduleHandle))
            shown = {show_extent(loop.extent) if isinstance(loop, NestLoop) else "?" for loop in targets}
            if len(shown - {"?"}) == 1 and self._text(where) != "_" and _is_target(values[0][0]):
                yield where.end, (shown - {"?"}).pop()

    def _text(self, where: Range) -> str:
        return self._tree.text.line(where.start.line)[where.start.column : where.end.column]

    def hover(self, position: Position) -> HostHover | None:
        return next(filter(None, (self._hover(*found) for found in self._at(position))), None)

    def _hover(self, where: Range, value: Value) -> HostHover | None:
        match value:
            case StepResult(nest=nest) if nest.has_loops and (value.focus or not value.is_query):
                note = "The loops at this step." if value.is_query else "The loops after this step."
                return HostHover(where, "\n".join(outline(nest, value.focus)), (note,))
            case ScheduleHandle(target=NestLoop() as loop):
                code = f"(loop) {self._text(where)}: {show_extent(loop.extent)}"
                return HostHover(where, code, (f"TVM names this loop `{loop.name}`.",))
            case ScheduleHandle(target=NestBlock() as block) | NameArgument(block=NestBlock() as block):
                made = block.made_by and self._locate(block.made_by)
                line = self._tree.text.name_line(made.range.start.line) if made and not made.path else None
                notes = (*block_notes(block), *([f"The step on {line} gave it this name."] if line else []))
                return HostHover(where, f'(block) "{block.name.text}"', notes)
        return None

    def definitions(self, position: Position) -> list[Location]:
        """Return where the script defines what a string names, and the step that derived the name."""
        for _, value in self._at(position):
            if isinstance(value, NameArgument) and value.name:
                step = self._locate(value.block.made_by) if value.block and value.block.made_by else None
                return [*filter(None, (self._defined(value.name.definition), step))]
        return []

    def _defined(self, span: Span | None) -> Location | None:
        where = span and self._locate(span)
        if not (span and where):
            return None
        is_string = isinstance(span.node, ast.Constant)
        inside = _between_quotes(span, where.range) if is_string else where.range
        return inside and Location(inside, where.path)

    def names(self) -> list[NameInString]:
        """Return each string that surely names one thing of a script."""
        found = []
        for where, values in self._noted(range(len(self._tree.text.lines))).items():
            names = {value.name for _, value in values if isinstance(value, NameArgument) and value.name}
            meanings = {(name.stem, name.definition, self._defined(name.definition)) for name in names}
            if len({each[2] for each in meanings}) == 1 and (inside := _between_quotes(values[0][0], where)):
                stem, span, definition = meanings.pop()
                own = Range(inside.start, Position(inside.start.line, inside.start.column + len(stem)))
                if span and definition:
                    found.append(NameInString(own, definition, isinstance(span.node, ast.Constant)))
        return sorted(found, key=lambda each: each.range)

    def block_name_at(self, position: Position) -> Range | None:
        """Return the name that a script gives to a block, if the position is in it."""
        chunk = self._tree.chunk_at(position.line)
        own = {fragment.lineage for fragment, _ in chunk.walk(0)} if chunk else set()
        for node in walk(script for script in self._scripts if script.span.origin.lineage in own):
            members = walk(getattr(node, "functions", {}).values())
            for block in (each for each in (node, *members) if isinstance(each, SBlock)):
                where = self._defined(name_literal(block))
                if where and not where.path and where.range.start <= position <= where.range.end:
                    return where.range
        return None

    def strings(self, position: Position) -> NameArgument | None:
        """Return what the string at a position should name."""
        found = (value for _, value in self._at(position) if isinstance(value, NameArgument))
        return max(found, key=lambda each: len(each.choices), default=None)

    def keywords(self, position: Position) -> Sequence[str]:
        """Return the constants that the call around a position has yet to be given."""
        return next((value.names for _, value in self._at(position) if isinstance(value, KeywordChoices)), ())


def _is_target(span: Span) -> bool:
    return isinstance(span.node, ast.Name) and isinstance(span.node.ctx, ast.Store)


def _between_quotes(literal: Span, where: Range) -> Range | None:
    """Return the content of a string, unless it is spelt with escapes, a prefix or several parts."""
    (line, start), (last, end) = where
    value = getattr(literal.node, "value", "")
    is_plain = line == last and end - start == len(value) + 2
    return Range(Position(line, start + 1), Position(line, end - 1)) if is_plain else None
