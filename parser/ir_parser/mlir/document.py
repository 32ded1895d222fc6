"""One version of an MLIR text: its pieces, the aliases that connect them, and what is wrong with it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from ir_parser.diagnostics.findings import Suggestion, closest
from ir_parser.diagnostics.model import Diagnostic, Edit, Fix, Location, Related
from ir_parser.ir.paths.object_path import ObjectPath
from ir_parser.mlir import paths, rules, uses
from ir_parser.mlir.aliases import Section
from ir_parser.mlir.nodes import AliasDefinition, Map, Mention, Name, Reference, holds, moved
from ir_parser.mlir.parsing.pieces import Piece, Placed, read_pieces
from ir_parser.mlir.parsing.reader import problem, quoted
from ir_parser.mlir.parsing.tokens import TokenStream
from ir_parser.script.rules import LIMIT
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.syntax.tree import Directive

MOST_LINES = 200_000
_MOST_SUGGESTIONS = 20


class MlirDocument:
    def __init__(self, text: Text, previous: MlirDocument | None = None) -> None:
        self.text = text
        self._lines = text.lines[:MOST_LINES]
        old = (previous._lines, previous.pieces) if previous else ([], [])
        self.pieces: list[Placed] = read_pieces(self._lines, *old)
        self.sections = [Section(range(len(text.lines)))]
        self.problems: list[Diagnostic] = []
        self.directives: list[Directive] = []
        self._undefined: dict[tuple[Section, str], Range] = {}
        attribute_of = self.sections[-1].attributes.get
        for line, piece in self.pieces:
            quiet = piece.quiet_while
            if not quiet or (quiet[0] and [*map(attribute_of, quiet[0])] != quiet[1]):
                self._follow(line, piece)
                attribute_of = self.sections[-1].attributes.get
        self.problems += self._undefined_aliases()
        if len(text.lines) > MOST_LINES:
            extent = Range(Position(MOST_LINES, 0), Position(MOST_LINES, len(text.line(MOST_LINES))))
            self.problems.append(problem(LIMIT, f"only the first {MOST_LINES:,} lines are checked", extent))

    def section_at(self, line: int) -> Section:
        return self.sections[bisect_right(self.sections, line, key=lambda section: section.lines.start) - 1]

    def piece_at(self, line: int) -> Placed | None:
        index = bisect_right(self.pieces, line, key=itemgetter(0)) - 1
        is_within = index >= 0 and line < self.pieces[index][0] + self.pieces[index][1].length
        return self.pieces[index] if is_within else None

    def source(self, extent: Range) -> str:
        return TokenStream(self.text.lines, 0).source(extent)

    def map_at(self, position: Position) -> tuple[int, Map] | None:
        """Return the map at a position, with the line that its ranges count from."""
        line, piece = self.piece_at(position.line) or (0, None)
        maps = piece.maps if piece else ()
        return next(((line, found) for found in maps if holds(moved(found.range, line), position)), None)

    def name_at(self, position: Position) -> tuple[tuple[int, Map], Name] | None:
        """Return the dimension or symbol at or just before a position, with its map."""
        if inside := self.map_at(position):
            line, owner = inside
            for name in (*owner.declared, *owner.uses):
                if holds(moved(name.range, line), position):
                    return inside, name
        return None

    def mention_at(self, position: Position) -> tuple[int, Mention] | None:
        """Return the name of an alias at or just before a position."""
        on_line = self.mentions(range(position.line, position.line + 1))
        return next((item for item in on_line if holds(moved(item[1].range, item[0]), position)), None)

    def mentions(self, lines: range) -> Iterator[tuple[int, Mention]]:
        """Yield the definitions and uses of aliases on these lines."""
        first, stop = (bisect_right(self.pieces, end, key=itemgetter(0)) for end in (lines.start, lines.stop))
        for line, piece in self.pieces[max(first - 1, 0) : stop]:
            for event in piece.events:
                if isinstance(event, Mention) and line + event.range.start.line in lines:
                    yield line, event

    def path_at(self, position: Position) -> ObjectPath | None:
        """Return the path of the smallest part of a map at a position."""
        if named := self.name_at(position):
            return paths.around([named[0][1]], named[1].range)
        line, found = self.map_at(position) or (0, None)
        return paths.around([found], moved(Range(position, position), -line)) if found else None

    def _follow(self, line: int, piece: Piece) -> None:
        section, known = self.sections[-1], len(self.problems)
        section.consulted = names = []
        is_quiet = not (piece.directives or piece.splits)
        for event in piece.events:
            if isinstance(event, AliasDefinition):
                self._define(event, line, section)
                is_quiet = False
            elif not isinstance(event, Reference):
                self.problems += uses.check(event, line, section)
            elif event.is_required:
                names.append(event.name)
                is_quiet = is_quiet and event.name in section.attributes
                if event.name not in section.aliases:
                    self._undefined.setdefault((section, event.name), moved(event.range, line))
        if piece.problems or piece.directives:
            self.problems += (_moved(found, line) for found in piece.problems)
            self.directives += (found._replace(range=moved(found.range, line)) for found in piece.directives)
        if is_quiet and len(self.problems) == known:
            piece.quiet_while = [*names], [*map(section.attributes.get, names)]
        if piece.splits:
            start, stop = line + piece.length, section.lines.stop
            section.lines = range(section.lines.start, start)
            self.sections.append(Section(range(start, stop)))

    def _define(self, definition: AliasDefinition, line: int, section: Section) -> None:
        if earlier := section.define(definition, line):
            message = f"{quoted(definition.name)} is already defined, on line {earlier.range.start.line + 1}"
            note = earlier.range, "the first definition"
            self.problems.append(problem(rules.REDEFINED_ALIAS, message, moved(definition.range, line), note))

    def _undefined_aliases(self) -> Iterator[Diagnostic]:
        """Report each undefined alias once, at its first use."""
        anywhere = (
            {n: alias for s in self.sections for n, alias in s.aliases.items()} if self._undefined else {}
        )
        for number, ((section, name), extent) in enumerate(self._undefined.items()):
            if alias := section.aliases.get(name) or anywhere.get(name):
                where = "below" if name in section.aliases else "in another `// -----` section"
                message = f"{quoted(name)} is not defined here, but {where}"
                yield problem(rules.UNDEFINED_ALIAS, message, extent, (alias.range, "its definition"))
            else:
                alike = (other for other in section.aliases if other[0] == name[0])
                suggestion = closest(name, alike) if number < _MOST_SUGGESTIONS else None
                hint = Suggestion(name, suggestion)
                yield problem(rules.UNDEFINED_ALIAS, (f"{quoted(name)} is not defined", hint), extent)


def _moved(found: Diagnostic, lines: int) -> Diagnostic:
    related = (Related(Location(moved(note.location.range, lines)), note.message) for note in found.related)
    fix = found.fix and Fix(
        found.fix.title, tuple(Edit(moved(e.range, lines), e.text) for e in found.fix.edits)
    )
    return replace(found, range=moved(found.range, lines), related=tuple(related), fix=fix)
