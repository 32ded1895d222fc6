"""Splits a text into pieces: the fewest whole lines that can be parsed alone. Edits reuse the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from operator import ne

from ir_parser.diagnostics.model import Diagnostic
from ir_parser.mlir import paths, rules
from ir_parser.mlir.nodes import AliasDefinition, Attribute, Event, Map, OtherAttribute, Reference
from ir_parser.mlir.parsing.attributes import read_attribute
from ir_parser.mlir.parsing.operations import OPERATIONS, read_generic_form
from ir_parser.mlir.parsing.reader import RecoveringReader, TooLarge
from ir_parser.mlir.parsing.tokens import SPLIT, STRING, SUFFIX, TokenKind, end_of_code
from ir_parser.script.rules import LIMIT
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.tree import Directive

_OPERATION = "|".join(map(re.escape, OPERATIONS))
# The lookahead lets the search pass over most characters at once.
_OF_INTEREST = re.compile(
    rf'(?=["/#!alm])(?:"(?P<quoted>{_OPERATION})"(?=\s*\()|{STRING}|'
    rf"(?P<comment>//)|(?P<alias>(?!#-\}})(?!(?<=[\w$.-])#\d)[#!]{SUFFIX})"
    rf"|(?<![\w$.@%^])(?:(?P<operation>{_OPERATION})(?![\w$.])|loc\s*\(\s*(?P<location>#{SUFFIX})\s*\)"
    r"|(?P<attribute>affine_(?:map|set)\s*<|(?<== )affine_(?:map|set)\s*\(|memref<(?![^<>,]*>))))",
    re.ASCII,
)
_SPLIT = re.compile(SPLIT)
_DIRECTIVE = re.compile(r"//\s*ir-lsp:\s*(.*)")
_VALUE_WITHOUT_EQUALS = re.compile(r"\s+(?:affine_(?:map|set)\b|\(\s*[A-Za-z_][\w$., ]*\)\s*(?:\[|->))")


@dataclass(slots=True, eq=False)
class Piece:
    length: int
    reach: int
    """The number of lines that were looked at to parse the piece."""
    maps: Sequence[Map]
    events: Sequence[Event]
    problems: Sequence[Diagnostic]
    directives: Sequence[Directive]
    splits: bool
    """Whether a new section, with no aliases, starts after this piece."""
    quiet_while: tuple[list[str], list[Attribute | None]] | None = None
    """The piece gives no diagnostics for as long as these aliases keep these values."""


Placed = tuple[int, Piece]
"""A piece and its first line."""


def read_pieces(lines: list[str], old_lines: list[str], old: list[Placed]) -> list[Placed]:
    """Return the pieces that hold anything, keeping those of an earlier text that an edit did not touch."""
    head = _shared(lines, old_lines)
    tail = _shared(lines[head:][::-1], old_lines[head:][::-1])
    shift = len(lines) - len(old_lines)
    # The end of the text counts as one more line, which a piece may have looked at.
    index = next((at for at, (start, piece) in enumerate(old) if start + piece.reach > head), len(old))
    pieces = old[:index]
    line = min(head, old[index][0]) if index < len(old) else head
    while line < len(lines):
        if line >= len(lines) - tail:
            while index < len(old) and old[index][0] + old[index][1].length <= line - shift:
                index += 1
            if index == len(old) or old[index][0] >= line - shift:
                rest = old[index:]
                return pieces + ([(start + shift, piece) for start, piece in rest] if shift else rest)
        if piece := _read_piece(lines, line):
            pieces.append((line, piece))
        line += piece.length if piece else 1
    return pieces


def _shared(new: list[str], old: list[str]) -> int:
    return next(compress(count(), map(ne, new, old)), min(len(new), len(old)))


def _read_piece(lines: list[str], first: int) -> Piece | None:
    if not _OF_INTEREST.search(lines[first]):
        return None
    reader = RecoveringReader(lines, first)
    try:
        _scan(reader)
    except TooLarge as excess:
        reader.report(LIMIT, f"{excess.message}, so the rest of the line is unchecked", excess.range)
    length, directives, splits = reader.position.line + 1, [], False
    for number in range(length):
        line = reader.line(number)
        comment = end_of_code(line, len(line)) if "//" in line else len(line)
        splits = splits or bool(_SPLIT.match(line, comment))
        if found := _DIRECTIVE.search(line, comment):
            text, column = found[1].rstrip(), found.start(1)
            extent = Range(Position(number, column), Position(number, column + len(text)))
            directives.append(Directive(extent, text))
    if not (reader.maps or reader.events or reader.problems or directives or splits or reader.reach > 1):
        return None
    problems = [replace(item, object_path=paths.around(reader.maps, item.range)) for item in reader.problems]
    return Piece(length, reader.reach, reader.maps, reader.events, problems, directives, splits)


def _scan(reader: RecoveringReader) -> None:
    """Parse the maps, aliases and known operations, up to the first line end outside all of them."""
    while True:
        line, column = reader.position
        found = _OF_INTEREST.search(reader.line(line), column)
        if found is None or found["comment"]:
            return
        start, end = Position(line, found.start()), Position(line, found.end())
        reader.is_in_step = True
        reader.move(start if found.lastgroup in ("alias", "attribute", "operation") else end)
        if found["operation"]:
            OPERATIONS[reader.take().text](reader, found["operation"])
        elif found["quoted"]:
            read_generic_form(reader, found["quoted"])
        elif found["alias"]:
            _alias(reader)
        elif found["attribute"]:
            read_attribute(reader)
        elif (name := found["location"]) and "." not in name:
            # Only here may an alias be used above its definition.
            extent = Range(Position(line, found.start("location")), Position(line, found.end("location")))
            reader.events.append(Reference(extent, name, is_required=False))


def _alias(reader: RecoveringReader) -> None:
    """Read the definition or the use of an alias."""
    is_first = reader.position.column == reader.margin(reader.position.line)
    with reader.looking_ahead():
        name = reader.take()
        lacks_equals = is_first and reader.sees(_VALUE_WITHOUT_EQUALS)
        # Operations have `: !type = 0` and `#variable = %value` in them.
        may_define = is_first or (name.text[0] == "#" and reader.line(0)[reader.margin(0)] in "#!")
        is_defined = may_define and reader.accept("=") and reader.peek().kind is not TokenKind.VALUE
    if "." in name.text and is_first and is_defined:
        reader.report(rules.SYNTAX, "an alias cannot have a `.` in its name", name.range)
    if "." in name.text or not (is_defined or lacks_equals):
        read_attribute(reader)
        return
    reader.take()
    reader.expect("=", "after the alias's name")
    reader.is_in_step = True
    definition = AliasDefinition(name.range, name.text, OtherAttribute(name.range))
    try:
        if reader.peek().kind is not TokenKind.END:
            definition.value = read_attribute(reader)
    finally:
        reader.events.append(definition)
