"""Reductions that start from nothing, or from the wrong value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ir_parser.affine.polynomial import variables
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.events import Access
from ir_parser.ir.expr import Binary, Broadcast, Buffer, Call, Cast, Expr, FloatImm, IntImm, TensorLoad
from ir_parser.script.findings import Finding

_EXTREMES = {"T.min_value": -math.inf, "T.max_value": math.inf, "T.infinity": math.inf}


def missing_init(accesses: Sequence[Access]) -> Finding | None:
    first = next((access for access in accesses if access.value), None)
    if first is None or not (first.scope.reduced and first.element is not None and first.is_update):
        return None
    is_reduction = isinstance(first.value, Binary) and first.scope.reduced - variables(*first.element)
    if not is_reduction or first.buffer in first.scope.supplied:
        return None
    message = (
        f"nothing sets `{first.span.text(60)}` before this reduction adds to it; give the block a `T.init`"
    )
    return Finding(rules.MISSING_INIT, message, first.span)


def _constant(value: Expr | None) -> float | None:
    match value:
        case IntImm(value=number) | FloatImm(value=number):
            return number
        case Broadcast(value=inner) | Cast(value=inner):
            return _constant(inner)
        case Binary(op="Mul", a=Call() as inner, b=FloatImm(value=-1) | IntImm(value=-1)):
            return -number if (number := _constant(inner) or 0) else None
    return _EXTREMES.get(value.op) if isinstance(value, Call) else None


def _operand(update: Access) -> Expr | None:
    """Return `x` if a store is `element = element op x`."""
    value = update.value
    if isinstance(value, Binary) and update.is_update:
        for own, other in ((value.a, value.b), (value.b, value.a)):
            if isinstance(own, TensorLoad) and own.source is update.buffer:
                return other
    return None


def wrong_identity(accesses: Sequence[Access], inputs: frozenset[Buffer]) -> Iterator[Finding]:
    writes = [access for access in accesses if access.value]
    for init, update in pairwise(writes):
        start = _constant(init.value)
        operand = None if start is None else _operand(update)
        if start is None or operand is None or not isinstance(update.value, Binary):
            continue
        in_block = bool(update.scope.reduced)
        repeats = in_block or len(update.scope.loops) > len(init.scope.loops)
        if not repeats or init.element is None or init.element != update.element:
            continue
        if init.scope.guards != update.scope.guards[: len(init.scope.guards)]:
            continue
        is_input = isinstance(operand, TensorLoad) and operand.source in inputs
        is_signed = bool(operand.dtype and operand.dtype.code not in ("uint", "bool"))
        if problem := _problem(update.value.op, start, in_block, is_input, is_signed):
            yield Finding(rules.WRONG_IDENTITY, problem, init.span, ((update.span, "the reduction"),))


def _problem(op: str, start: float, in_block: bool, is_input: bool, is_signed: bool) -> str | None:
    """Outside a block, a start that is no identity may be a bias or a floor, unless it decides the result."""
    match op:
        case "Mul" if start == 0:
            return "a product that starts from 0 stays 0; start from 1"
        case "Mul" if start != 1 and in_block:
            return f"a product that starts from {start:g} is {start:g} times too large; start from 1"
        case "Add" if start != 0 and (in_block or math.isinf(start)):
            return f"a sum that starts from {start:g} is off by that much; start from 0"
        case "And" | "BitwiseAnd" if start == 0:
            return "a conjunction that starts from 0 stays 0; start with every bit set"
        case "Or" if start == 1:
            return "a disjunction that starts from true stays true; start from false"
        case "Max" if start >= 1e38:
            return "a maximum that starts from the greatest value never changes; start from `T.min_value`"
        case "Min" if start <= -1e38:
            return "a minimum that starts from the least value never changes; start from `T.max_value`"
        case "Max" if start >= 0 and in_block and is_input and is_signed:
            return f"this maximum is {start:g} when every input is negative; start from `T.min_value`"
        case "Min" if start <= 0 and is_input:
            return f"this minimum is {start:g} when every input is positive; start from `T.max_value`"
    return None
