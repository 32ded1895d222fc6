"""Readers of the arguments that are not expressions. They accept what TVM's FFI converts."""

from __future__ import annotations

from collections.abc import Callable

from ir_parser.affine.polynomial import Integer, unknown
from ir_parser.diagnostics.findings import Fault, Rule, count, did_you_mean
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.tensor import Extents
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.ir.expr import Expr, FloatImm, IntImm
from ir_parser.ir.relax import RelaxExpr
from ir_parser.ir.types import COMMON_DTYPES, VOID, DType, parse_dtype
from ir_parser.script.describe import noun
from ir_parser.script.values import SCALARS, Argument

Reader = Callable[[OperatorCall, Argument], object]
"""A reader returns None for an Unknown argument, and raises a fault for one that TVM rejects."""


def refuse(
    site: OperatorCall, argument: Argument, wanted: str, rule: Rule = rules.OPERATOR_ATTRIBUTE
) -> None:
    """Raise a fault for an argument of the wrong kind, if it is known well enough."""
    value, span = argument
    if isinstance(value, RelaxExpr) and value.ty is not None:
        found = f"a {value.ty} scalar" if isinstance(value.ty, DType) else f"of type {value.ty}"
    elif is_understood(value):
        found = noun(site.call.parser, value)
    else:
        return
    is_literal = isinstance(value, SCALARS) and span.text().strip("\"'") == str(value)
    ending = f"not {found}" if is_literal else f"but `{span.text()}` is {found}"
    raise Fault(rule, f"expected {wanted}, {ending}", span)


def optional(reader: Reader) -> Reader:
    return lambda site, argument: None if argument.value is None else reader(site, argument)


def unchecked(site: OperatorCall, argument: Argument) -> object:
    return argument.value


def integer(site: OperatorCall, argument: Argument) -> int | None:
    if isinstance(argument.value, int):
        return int(argument.value)
    refuse(site, argument, "a Python integer")
    return None


def amount(site: OperatorCall, argument: Argument) -> Integer:
    """Read an integer that is used in an extent. If it is unknown, only that extent is unknown."""
    value = integer(site, argument)
    return unknown() if value is None else value


def flag(site: OperatorCall, argument: Argument) -> bool | None:
    if isinstance(argument.value, int):
        return bool(argument.value)
    refuse(site, argument, "`True` or `False`")
    return None


def number(site: OperatorCall, argument: Argument) -> float | None:
    if isinstance(argument.value, int | float):
        return argument.value
    refuse(site, argument, "a Python number")
    return None


def immediate(site: OperatorCall, argument: Argument) -> float | None:
    """Read a number that may also be one of TIR's constants."""
    value = argument.value
    if isinstance(value, IntImm | FloatImm):
        return value.value
    return None if isinstance(value, Expr) else number(site, argument)


def text(site: OperatorCall, argument: Argument) -> str | None:
    if isinstance(argument.value, str):
        return argument.value
    if not isinstance(argument.value, bytes):
        refuse(site, argument, "a string")
    return None


def dtype(site: OperatorCall, argument: Argument) -> DType | None:
    value, span = argument
    if isinstance(value, DType):
        return None if value == VOID else value
    if not isinstance(value, str):
        refuse(site, argument, 'a dtype such as "float32"')
        return None
    found = parse_dtype(value)
    if found is None and value and not value.startswith(("custom[", "handle")):
        hint = did_you_mean(value, COMMON_DTYPES)
        raise Fault(rules.OPERATOR_ATTRIBUTE, (f"`{value[:60]}` is not a dtype", hint), span)
    return None if found == VOID else found


def integer_list(site: OperatorCall, argument: Argument) -> Extents | None:
    if isinstance(argument.value, tuple | list):
        return tuple([amount(site, item) for item in argument.items()])
    refuse(site, argument, "a list of Python integers")
    return None


def integers(site: OperatorCall, argument: Argument) -> Extents | None:
    """Read a list, or one integer that stands for a list of one."""
    return (int(argument.value),) if isinstance(argument.value, int) else integer_list(site, argument)


def _filled(site: OperatorCall, argument: Argument, length: int, shorter: tuple[int, ...]) -> Extents:
    values = integers(site, argument)
    if values is None:
        return tuple(unknown() for _ in range(length))
    if len(values) not in (*shorter, length):
        *others, last = sorted({*shorter, length})
        wanted = " or ".join(filter(None, [", ".join(map(str, others)), count(last, "value")]))
        message = f"expected {wanted}, but `{argument.span.text()}` has {len(values)}"
        raise Fault(rules.OPERATOR_ATTRIBUTE, message, argument.span)
    return values * (length // len(values))


def per_axis(rank: int) -> Reader:
    """Read a value for each spatial axis, or a single value for all of them."""
    return lambda site, argument: _filled(site, argument, rank, (1,))


def per_side(rank: int) -> Reader:
    """Read a padding as all the leading sides, then all the trailing ones."""
    return lambda site, argument: _filled(site, argument, 2 * rank, (1, rank))


def like_default(name: str, default: object) -> Reader:
    """Choose a reader, by its default, for a setting that the operator's family does not declare."""
    if name.endswith("dtype"):
        return optional(dtype) if default is None else dtype
    if name.endswith("layout") and default is None:
        return optional(text)
    readers: dict[type, Reader] = {bool: flag, int: integer, float: number, str: text}
    return readers.get(type(default), unchecked)
