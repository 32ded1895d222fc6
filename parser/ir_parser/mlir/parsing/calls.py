"""Calls in an expression. MLIR has none today, but in 2018 it had `floordiv(e, n)` and `ceildiv(e, n)`."""

from __future__ import annotations

from ir_parser.diagnostics.model import Edit
from ir_parser.mlir.folding import DIVISIONS, PRODUCTS
from ir_parser.mlir.nodes import Expression
from ir_parser.mlir.parsing.reader import RecoveringReader, quoted
from ir_parser.mlir.parsing.tokens import MlirToken
from ir_parser.syntax.text import Range


def infix(
    reader: RecoveringReader,
    before: MlirToken,
    callee: MlirToken,
    separators: list[MlirToken],
    operands: list[Expression],
) -> tuple[Edit, ...]:
    """Return the edits that make a call infix. They change only punctuation, so comments survive."""
    opener, comma = separators
    outer = before.text in PRODUCTS or before.text == "-" or reader.peek().text in PRODUCTS
    left, right = (_needs_brackets(reader, operand) for operand in operands)
    start = operands[1].range.start
    gap = Range(comma.range.start, start) if start.line == comma.range.end.line else comma.range
    if opener.range.start.line == callee.range.start.line:
        head = [Edit(Range(callee.range.start, opener.range.end), "(" * (outer + left))]
    else:
        head = [Edit(callee.range, ""), Edit(opener.range, "(" * (outer + left))]
    middle = Edit(gap, f"{')' * left} {callee.text} {'(' * right}")
    return (*head, middle, Edit(reader.last.range, ")" * (right + outer)))


def _needs_brackets(reader: RecoveringReader, operand: Expression) -> bool:
    if len(operand.operands) != 2:
        return False
    start = operand.range.start
    return start == operand.operands[0].range.start or reader.line(start.line)[start.column] != "("


def why_not(name: str) -> str:
    if name in ("min", "max"):
        return (
            f"there is no `{name}` in an expression; give its operands to `affine.{name}` as a map's results"
        )
    if name == "symbol":
        return "`symbol(...)` belongs in subscripts; a map declares its symbols in `[...]`"
    if name in DIVISIONS:
        return f"`{name}` stands between its operands, as in `i {name} 4`"
    return f"{quoted(name)} cannot be called"
