"""`affine_map<...>` and `affine_set<...>`, and the bare form that they had in 2018."""

from __future__ import annotations

import re

from ir_parser.diagnostics.model import Edit, Fix, Severity
from ir_parser.mlir import rules
from ir_parser.mlir.folding import MapVariable
from ir_parser.mlir.nodes import Map, Name
from ir_parser.mlir.parsing.expressions import Expressions
from ir_parser.mlir.parsing.reader import RecoveringReader, quoted
from ir_parser.mlir.parsing.tokens import MlirToken, TokenKind
from ir_parser.syntax.text import Position, Range

KEYWORDS = ("affine_map", "affine_set")

_UNOPENED_SYMBOLS = re.compile(r"\s*(?:\([^()]*\)\s*(?:->|:)|[\w$., ]*\])")
_UP_TO_THE_CLOSER = re.compile(r"(?>(?:->|>=|[^>{}\"/#%])*)>")
_STRAY_ARROWHEAD = re.compile(r"\s*>\s*\((?!\s*[%)])")
_NO_SIZE = "today's maps have no `size`: take it out, and give the extents to the memref or loop"


def read_map(reader: RecoveringReader) -> Map:
    """Read a map or set from its keyword."""
    keyword, errors, known = reader.take(), reader.errors, len(reader.problems)
    found = Map(keyword.range, is_set=keyword.text == "affine_set")
    is_open = reader.expect("<", f"after `{keyword.text}`")
    expressions, size = _read_parts(reader, found, is_bare=False)
    if not reader.accept(">") and is_open:
        # After an earlier error, a list may only seem to have ended.
        rest = reader.sees(_UP_TO_THE_CLOSER)
        if not rest or reader.errors == errors:
            reader.expected(f"`>` to close the {found.kind}")
        if rest:
            reader.move(Position(reader.position.line, rest.end()))
    _finish(reader, found, errors)
    is_sound = _is_sound(reader, known)
    for callee, edits in expressions.calls:
        name = reader.source(callee)
        fix = Fix(f"Put `{name}` between its operands", edits) if is_sound else None
        message = f"`{name}(e, n)` is the 2018 form; today it is `e {name} n`"
        reader.report(rules.OLD_SYNTAX, message, callee, fix=fix)
    if size:
        reader.report(rules.OLD_SYNTAX, _NO_SIZE, size.range)
    return found


def read_bare_map(reader: RecoveringReader) -> Map:
    """Read `(i, j)[s0] -> (i + s0, j) size (10, min(20, s0))` from its first bracket."""
    opener, errors, known = reader.peek(), reader.errors, len(reader.problems)
    found = Map(opener.range, is_set=False)
    expressions, size = _read_parts(reader, found, is_bare=True)
    _finish(reader, found, errors)
    if size and found.is_whole and len(found.sizes) != len(found.results):
        counts = f"{len(found.sizes)} for {len(found.results)}"
        reader.report(rules.RESULTS, f"`size` has one extent for each result, not {counts}", size.range)
    keyword = f"affine_{found.kind}"
    message, fix = f"this is the 2018 form of a {found.kind}, which MLIR no longer reads; ", None
    if not size and _is_sound(reader, known):
        inner = (edit for _, edits in expressions.calls for edit in edits)
        edits = [Edit(opener.range, f"{keyword}<("), *inner, Edit(reader.last.range, ")>")]
        fix = Fix(f"Rewrite as `{keyword}<...>`", tuple(sorted(edits, key=lambda edit: edit.range)))
    # While there is a mistake inside, a line under the whole map would hide it.
    extent = found.range if fix else size.range if size else opener.range
    advice = _NO_SIZE if size else f"write `{keyword}<...>`"
    reader.report(rules.OLD_SYNTAX, message + advice, extent, fix=fix)
    return found


def _is_sound(reader: RecoveringReader, known: int) -> bool:
    return all(problem.severity is not Severity.ERROR for problem in reader.problems[known:])


def _finish(reader: RecoveringReader, found: Map, errors: int) -> None:
    found.range = reader.since(found.range.start)
    found.is_whole, reader.is_in_step = reader.errors == errors, True
    reader.maps.append(found)


def _read_parts(reader: RecoveringReader, found: Map, is_bare: bool) -> tuple[Expressions, MlirToken | None]:
    """Fill in the map. Return what read its expressions, and its `size` keyword if it has one."""
    names: dict[str, MapVariable] = {}
    _declare(reader, found, names, is_symbol=False)
    if reader.peek().text == "[" or reader.sees(_UNOPENED_SYMBOLS):
        _declare(reader, found, names, is_symbol=True)
    _read_arrow(reader, found, is_bare)

    expressions, start, size = Expressions(reader, names), reader.position, None
    if found.is_set:
        found.results = reader.items("()", "the constraints", expressions.constraint, expressions.starts)
    else:
        found.results = reader.items("()", "the results", expressions.expression, expressions.starts)
    if reader.peek().text == "size":
        size = reader.take()
        found.sizes = reader.items("()", "the sizes", expressions.size, expressions.starts)
    # A list that is still open reaches as far as the user may be typing.
    following, line = reader.peek(), reader.position.line
    is_last = not reader.is_on_this_line(following)
    end = Position(line, len(reader.line(line))) if is_last else following.range.start
    found.body = Range(start, end)
    found.uses = expressions.uses
    return expressions, size


def _read_arrow(reader: RecoveringReader, found: Map, is_bare: bool) -> None:
    token = reader.peek()
    if token.text in ("->", ":"):
        is_set = token.text == ":"
        if is_set != found.is_set and not is_bare:
            wanted = "`:` and constraints" if found.is_set else "`->` and results"
            reader.syntax_error(f"`affine_{found.kind}` takes {wanted}, not `{token.text}`", token.range)
        found.is_set, reader.is_in_step = is_set, True
        reader.take()
        return
    reader.expected("`:`" if found.is_set else "`->`")
    # Half an arrow, or one from another language.
    while (token := reader.peek()).text in ("-", "=") or token.kind is TokenKind.FOREIGN:
        reader.discard()
    if token.text == ">" and reader.sees(_STRAY_ARROWHEAD):
        reader.discard()


def _declare(reader: RecoveringReader, found: Map, names: dict[str, MapVariable], is_symbol: bool) -> None:
    declared = found.symbols if is_symbol else found.dimensions
    what = "symbol" if is_symbol else "dimension"

    def starts(token: MlirToken) -> bool:
        return token.kind in (TokenKind.NAME, TokenKind.VALUE, TokenKind.INTEGER, TokenKind.FOREIGN)

    def declaration() -> None:
        token = reader.peek()
        if token.kind is not TokenKind.NAME:
            reader.expected(f"the name of a {what}")
        if not starts(token):
            return
        name = Name(reader.take().range, MapVariable(is_symbol, len(declared), token.text))
        if token.text in names:
            first = names[token.text]
            place = (found.symbols if first.is_symbol else found.dimensions)[first.position].range
            message = f"{quoted(token.text)} is already a {'symbol' if first.is_symbol else 'dimension'}"
            reader.report(rules.REPEATED, f"{message} of this {found.kind}", token.range, (place, "here"))
        elif token.kind is not TokenKind.INTEGER:
            names[token.text] = name.variable
        declared.append(name)

    reader.items("[]" if is_symbol else "()", f"the {what}s", declaration, starts)
