"""Parses the operations that use maps, from after the name and only as far as the checks need."""

from __future__ import annotations

from collections.abc import Callable

from ir_parser.diagnostics.findings import Suggestion
from ir_parser.mlir import rules
from ir_parser.mlir.nodes import Application, Attribute, Dictionary, Generic, Map, Reference, Subscripts
from ir_parser.mlir.parsing.attributes import read_attribute, read_item, skip_to
from ir_parser.mlir.parsing.expressions import Expressions
from ir_parser.mlir.parsing.reader import RecoveringReader
from ir_parser.mlir.parsing.tokens import TokenKind


def _values(reader: RecoveringReader, closer: str) -> int | None:
    """Count a list of values and take its closer, or give None for anything else."""
    count = 0
    while not reader.accept(closer):
        if (count and not reader.accept(",")) or reader.peek().kind is not TokenKind.VALUE:
            return None
        reader.take()
        count += 1
    return count


def _application(reader: RecoveringReader, operation: str, lacks: str = "") -> bool:
    """Read `#map(%i, %j)[%n]`, and tell whether that is what was there."""
    applied = read_attribute(reader)
    if not isinstance(applied, Reference) and not (isinstance(applied, Map) and applied.is_whole):
        return False
    start = reader.peek().range.start
    if not reader.accept("("):
        reader.events.append(Application(operation, applied, applied.range, None))
        return True
    dimensions = _values(reader, ")")
    symbols = _values(reader, "]") if dimensions is not None and reader.accept("[") else 0
    if dimensions is None or symbols is None:
        return False
    bracketed = None if operation in ("affine.min", "affine.max") else symbols
    extent = reader.since(start)
    reader.events.append(Application(operation, applied, extent, dimensions + symbols, bracketed, lacks))
    return True


def _apply(reader: RecoveringReader, operation: str) -> None:
    if reader.peek().kind in (TokenKind.ALIAS, TokenKind.NAME):
        _application(reader, operation)


def _bound(reader: RecoveringReader, which: str, keyword: str) -> bool:
    written = reader.take() if reader.peek().text in ("max", "min") else None
    if written and written.text != keyword:
        message = f"{which} bound takes `{keyword}`, not `{written.text}`"
        reader.report(rules.SYNTAX, (message, Suggestion(written.text, keyword)), written.range)
    reader.accept("-")
    if reader.peek().kind in (TokenKind.VALUE, TokenKind.INTEGER):
        reader.take()
        return True
    return _application(reader, "affine.for", "" if written else keyword)


def _for(reader: RecoveringReader, _: str) -> None:
    if reader.peek().kind is TokenKind.VALUE:
        reader.take()
        if reader.accept("=") and _bound(reader, "a lower", "max") and reader.accept("to"):
            _bound(reader, "an upper", "min")


def _access(reader: RecoveringReader, _: str) -> None:
    while reader.peek().kind is TokenKind.VALUE:
        reader.take()
        reader.accept(",")
    if reader.last.kind is not TokenKind.VALUE or reader.peek().text != "[":
        return
    start, errors, expressions = reader.peek().range.start, reader.errors, Expressions(reader, None)
    subscripts = reader.items("[]", "the subscripts", expressions.expression, expressions.starts)
    extent = reader.since(start)
    if reader.errors == errors:
        skip_to(reader, ":")
        if reader.accept(":"):
            reader.events.append(Subscripts(extent, len(subscripts), _type(reader, read_attribute(reader))))


def _type(reader: RecoveringReader, found: Attribute) -> Attribute:
    """Mark a type's alias as required, because a check needs the type."""
    if isinstance(found, Reference):
        reader.events[-1] = found._replace(is_required=True)
    return found


def _operand_types(reader: RecoveringReader, keyword: str) -> list[Attribute] | None:
    """Read `ins(%a, %b : A, B)`, which may be absent."""
    if not reader.accept(keyword):
        return []
    if not reader.accept("("):
        return None
    if reader.accept(")"):
        return []
    count = _values(reader, ":")
    types: list[Attribute] = []
    while count and (not types or reader.accept(",")):
        types.append(_type(reader, read_item(reader, ",")))
    return types if count == len(types) and reader.accept(")") else None


def _generic(reader: RecoveringReader, _: str) -> None:
    if reader.peek().text == "{" or reader.peek().kind is TokenKind.ALIAS:
        attributes = read_attribute(reader)
        # Properties and further attributes may stand before the operands.
        if reader.accept("<"):
            skip_to(reader, ">")
            reader.accept(">")
        if reader.peek().text == "{" and not isinstance(read_attribute(reader), Dictionary):
            reader.events.append(Generic(attributes, None))
            return
        inputs, outputs = _operand_types(reader, "ins"), _operand_types(reader, "outs")
        # Only the region or `attrs` shows that no operand is still to come.
        if inputs is None or outputs is None or reader.peek().text not in ("{", "attrs"):
            reader.events.append(Generic(attributes, None))
        else:
            reader.events.append(Generic(attributes, (*inputs, *outputs)))


def read_generic_form(reader: RecoveringReader, operation: str) -> None:
    """Read `(%i, %n) <{map = #map}> : (index, index)`, which follows a name in quotes."""
    start = reader.take().range.start
    operands = _values(reader, ")")
    extent, is_bracketed = reader.since(start), reader.accept("<")
    if operands is None or reader.peek().text != "{":
        return
    attributes = read_attribute(reader)
    if not isinstance(attributes, Dictionary) or (is_bracketed and not reader.accept(">")):
        return
    if operation == "linalg.generic":
        reader.events.append(Generic(attributes, None))
    applied = attributes.entries.get("condition" if operation == "affine.if" else "map")
    # These come before the map's operands: the value that is stored, and the memref.
    leading = 2 if operation in _STORES else 1 if operation in _LOADS else 0
    if applied is None or operands < leading:
        return
    reader.events.append(Application(operation, applied, extent, operands - leading))
    if leading and reader.accept(":") and reader.accept("("):
        types = [read_item(reader, ",") for index in range(leading) if not index or reader.accept(",")]
        if len(types) == leading:
            reader.events.append(Subscripts(applied.range, applied, types[-1]))


_LOADS = ("affine.load", "affine.vector_load", "affine.prefetch")
_STORES = ("affine.store", "affine.vector_store")
OPERATIONS: dict[str, Callable[[RecoveringReader, str], None]] = {
    **dict.fromkeys(("affine.apply", "affine.min", "affine.max", "affine.if"), _apply),
    **dict.fromkeys((*_LOADS, *_STORES), _access),
    "affine.for": _for,
    "linalg.generic": _generic,
}
