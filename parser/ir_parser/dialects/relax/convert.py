"""Turning arguments into Relax's expressions."""

from __future__ import annotations

from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.tir.convert import STRING, is_understood
from ir_parser.ir.expr import Expr, FloatImm, IntImm, StringImm
from ir_parser.ir.relax import GlobalVar, Operand, RelaxExpr, RelaxOpaque, Tuple
from ir_parser.ir.relax_types import TupleType
from ir_parser.ir.span import Span
from ir_parser.ir.types import BOOL, INT64, DType
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.registry import Dialect
from ir_parser.script.values import Argument, nodes_in

dialect = Dialect("relax")

FLOAT64 = DType("float", 64)
_DEEPEST_TUPLE = 20


def to_operand(parser: Parser, argument: Argument, depth: int = 0) -> Operand:
    """Return an expression, converting Python's numbers, strings and tuples as TVM's `convert_to_expr` does.

    Anything else gives a `RelaxOpaque` of unknown type, after a report if it is surely no expression.
    """
    value, span = argument
    if isinstance(value, RelaxExpr | Expr):
        return value
    if isinstance(value, Callee):
        return GlobalVar(span, value.type, value.name)
    if isinstance(value, int):
        return IntImm(span, BOOL if isinstance(value, bool) else INT64, int(value))
    if isinstance(value, float):
        return FloatImm(span, FLOAT64, value)
    if isinstance(value, str):
        return StringImm(span, STRING, value)
    if isinstance(value, tuple | list) and depth < _DEEPEST_TUPLE and parser.spend(len(value), span):
        fields = tuple(to_operand(parser, item, depth + 1) for item in argument.items())
        return tuple_of(parser, fields, span)
    if is_understood(value) and not isinstance(value, tuple | list):
        message = f"expected a Relax expression, but `{span.text()}` is {noun(parser, value)}"
        parser.report(rules.OPERAND_KIND, message, span)
    parser.gap(span)
    return RelaxOpaque(span, None, nodes_in(value))


def tuple_of(parser: Parser, fields: tuple[RelaxExpr | Expr, ...], span: Span) -> Tuple:
    """Make a tuple. Past a size limit its fields have no types, since nesting can double the type."""
    ty = TupleType(tuple(field.ty for field in fields))
    return Tuple(
        span, ty if parser.spend_on_items(ty.size, span) else TupleType((None,) * len(fields)), fields
    )
