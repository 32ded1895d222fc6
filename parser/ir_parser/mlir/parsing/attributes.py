"""Parses the maps, aliases and ranks in attributes and types, and skips the rest."""

from __future__ import annotations

import re

from ir_parser.mlir.nodes import Array, Attribute, Dictionary, MemrefLayout, OtherAttribute, Ranked, Reference
from ir_parser.mlir.parsing import maps
from ir_parser.mlir.parsing.reader import RecoveringReader
from ir_parser.mlir.parsing.tokens import MlirToken, TokenKind
from ir_parser.syntax.text import Position

_SCALAR = re.compile(r"index|none|[su]?i\d+|(?:b|t)?f\d+(?:E\d+M\d+\w*)?")
_SHAPE = re.compile(r"\s*<\s*(?:(\*\s*x)|((?:(?:\d+|\?)\s*x\s*)*))\s*(?=[A-Za-z!])")
_BODY = re.compile("<")
_OPENERS, _CLOSERS = frozenset("([{<"), frozenset(")]}>")


def read_attribute(reader: RecoveringReader) -> Attribute:
    """Read an attribute or type of a kind that we know. Consume nothing if it is another kind."""
    token = reader.peek()
    if token.text in maps.KEYWORDS:
        return maps.read_map(reader)
    if token.kind is TokenKind.ALIAS:
        return read_alias(reader)
    if token.text in ("memref", "tensor"):
        return _shaped(reader)
    if token.text == "[":
        return _array(reader)
    if token.text == "{":
        return _dictionary(reader)
    if token.text == "(" and not _is_function_type(reader):
        return maps.read_bare_map(reader)
    if token.kind is TokenKind.NAME and _SCALAR.fullmatch(token.text):
        return Ranked(reader.take().range, "scalar", 0)
    return OtherAttribute(token.range)


def read_alias(reader: RecoveringReader) -> Reference | OtherAttribute:
    """Read what starts with `#` or `!`: an alias, unless a dot or `<` makes it a dialect's own."""
    token = reader.take()
    if reader.sees(_BODY):
        outer, reader.in_dialect = reader.in_dialect, True
        with reader.nested():
            reader.take()
            skip_to(reader, ">")
            reader.accept(">")
        reader.in_dialect = outer
    elif "." not in token.text:
        # A type is other people's business until a check needs it. `#1` may pick one of a value's results.
        is_required = token.text[0] == "#" and not token.text[1].isdigit() and not reader.in_dialect
        reference = Reference(token.range, token.text, is_required)
        reader.events.append(reference)
        return reference
    return OtherAttribute(reader.since(token.range.start))


def read_item(reader: RecoveringReader, *ends: str) -> Attribute:
    """Read everything before one of `ends`. The result is `OtherAttribute` if any of it is unknown."""
    start, found = reader.peek().range.start, read_attribute(reader)
    before = reader.position
    skip_to(reader, *ends)
    return (
        found
        if reader.position == before or reader.maps[-1:] == [found]
        else OtherAttribute(reader.since(start))
    )


def skip_to(reader: RecoveringReader, *ends: str) -> None:
    """Skip to one of `ends` or a closing bracket, but read the maps and aliases on the way."""
    depth = 0
    while (token := reader.peek()).kind is not TokenKind.END:
        if depth == 0 and (token.text in ends or token.text in _CLOSERS):
            return
        if token.kind is TokenKind.ALIAS or _opens_known(reader, token):
            read_attribute(reader)
            continue
        depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
        reader.take()


def _opens_known(reader: RecoveringReader, token: MlirToken) -> bool:
    line, column = token.range.end
    return token.text in (*maps.KEYWORDS, "memref") and reader.line(line).startswith("<", column)


def _shaped(reader: RecoveringReader) -> Attribute:
    keyword = reader.take()
    shape = reader.sees(_SHAPE)
    if shape is None:
        return OtherAttribute(keyword.range)
    rank = None if shape[1] else shape[2].count("x")
    reader.move(Position(reader.position.line, shape.end()))
    with reader.nested():
        skip_to(reader, ",")
        extras = []
        while reader.accept(","):
            extras.append(read_item(reader, ","))
    is_closed = reader.accept(">")
    if is_closed and keyword.text == "memref" and extras:
        reader.events.append(MemrefLayout(tuple(extras), rank))
    extent = reader.since(keyword.range.start)
    return Ranked(extent, keyword.text, rank) if is_closed and rank is not None else OtherAttribute(extent)


def _array(reader: RecoveringReader) -> Attribute:
    opener, errors = reader.take(), reader.errors
    elements: list[Attribute] = []
    with reader.nested():
        while reader.peek().text != "]" and (not elements or reader.accept(",")):
            elements.append(read_item(reader, ","))
    is_whole = reader.accept("]") and reader.errors == errors
    extent = reader.since(opener.range.start)
    return Array(extent, tuple(elements)) if is_whole else OtherAttribute(extent)


def _dictionary(reader: RecoveringReader) -> Attribute:
    opener, entries = reader.take(), {}
    with reader.nested():
        while reader.peek().kind in (TokenKind.NAME, TokenKind.STRING):
            key = reader.take().text.strip('"')
            if reader.accept("="):
                entries[key] = read_item(reader, ",")
            if not reader.accept(","):
                break
    is_whole = reader.accept("}")
    extent = reader.since(opener.range.start)
    return Dictionary(extent, entries) if is_whole else OtherAttribute(extent)


def _is_function_type(reader: RecoveringReader) -> bool:
    """Tell `(i32) -> (f32)` from a map of the 2018 form. If it could be either, MLIR takes it for a type."""
    with reader.looking_ahead():
        depth, has_arrow = 0, False
        while True:
            token = reader.take()
            if token.text.startswith("!") or (token.kind is TokenKind.NAME and reader.peek().text == "<"):
                return True
            if token.text not in ("(", ")", ",", "->") and not _SCALAR.fullmatch(token.text):
                return token.kind is TokenKind.END
            depth += (token.text == "(") - (token.text == ")")
            has_arrow = has_arrow or token.text == "->"
            if depth < 0 or (depth == 0 and has_arrow and token.text != "->"):
                return True
