"""Reductions that start from nothing, or from the wrong value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ir_parser.affine.polynomial import variable, variables
from ir_parser.checks.effects.coverage import MOST_WRITES
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.scope import Order, Scope
from ir_parser.checks.effects.witness import witness
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Binary, Broadcast, Buffer, Call, Cast, Expr, FloatImm, IntImm, TensorLoad

_EXTREMES = {"T.min_value": -math.inf, "T.max_value": math.inf, "T.infinity": math.inf}


def missing_init(accesses: Sequence[Access]) -> Finding | None:
    first = next((access for access in accesses if access.value), None)
    if first is None or not (first.scope.reduced and first.element is not None and first.is_update):
        return None
    is_reduction = isinstance(first.value, Binary) and first.scope.reduced - variables(*first.element)
    if not is_reduction or first.buffer in first.scope.supplied:
        return None
    own = (read for read in first.reads if read.buffer is first.buffer and read.indices == first.indices)
    if not any(_in_first_step(read.scope) for read in own):
        return None
    message = f"nothing sets `{first.text}` before this reduction adds to it; give the block a `T.init`"
    return Finding(rules.MISSING_INIT, message, first.span)


def _in_first_step(scope: Scope) -> bool:
    """Whether a scope can run in a reduction's first step, which a test such as `vk == 0` may exclude."""
    steps = scope.reduced & variables(*scope.guards) & scope.box.keys()
    return not steps or witness(scope, *(scope.hull[key][0] - variable(key) for key in steps)) is not None


def overwritten(accesses: Sequence[Access]) -> Iterator[Finding]:
    """Report a reduction whose steps replace the result, so that only the last one counts."""
    writes = [access for access in accesses if access.value]
    for before, step in pairwise([None, *writes[:MOST_WRITES]]):
        if step is None or step.element is None:
            continue
        scope = step.scope
        starts = before and before.element == step.element and _constant(before.value) is not None
        if step.is_update:
            yield from _restarted(before, step, accesses) if before and starts else ()
            continue
        steps = scope.reduced or (scope.box.keys() - before.scope.box.keys() if before and starts else set())
        read = variables(*(index for load in step.reads for index in load.indices if index is not None))
        fixed = variables(*step.element, *scope.guards)
        for loop in scope.loops:
            if loop.key not in steps or loop.key not in read - fixed or loop.order is not Order.SERIAL:
                continue
            is_read = any(not other.value and other.scope.loop(loop.key) for other in accesses)
            if not is_read and loop.bounds and witness(scope, variable(loop.key) - loop.bounds[0] - 1):
                message = (
                    f"each step of `{loop.name}` replaces `{step.text}`, so only the last one counts; "
                    "combine the new value with the old one, as `+=` does"
                )
                yield Finding(rules.OVERWRITTEN_REDUCTION, message, step.span)
                return


def _restarted(start: Access, step: Access, accesses: Sequence[Access]) -> Iterator[Finding]:
    """Report the start of a reduction that stands inside its loop. `T.init` looks the same, and is right."""
    scope = step.scope
    if scope.reduced or not scope.loops or start.scope.loops != scope.loops:
        return
    loop = scope.loops[-1]
    read = variables(*(index for load in step.reads for index in load.indices if index is not None))
    if loop.key not in read - variables(*step.element or (), *scope.guards, *start.scope.guards):
        return
    others = (each for each in accesses if each not in (start, step, *step.reads))
    is_used = any(other.scope.loop(loop.key) for other in others)
    repeats = (
        loop.order is Order.SERIAL and loop.bounds and witness(scope, variable(loop.key) - loop.bounds[0] - 1)
    )
    if repeats and not is_used:
        message = (
            f"each step of `{loop.name}` starts `{start.text}` again, so only the last one counts; move this "
            "before the loop"
        )
        yield Finding(rules.OVERWRITTEN_REDUCTION, message, start.span, ((step.span, "the reduction"),))


def _constant(value: Expr | None) -> float | None:
    match value:
        case IntImm(value=number) | FloatImm(value=number):
            return number
        case Broadcast(value=inner) | Cast(value=inner):
            return _constant(inner)
        case Binary(op="Mul", a=Call() as inner, b=FloatImm(value=-1) | IntImm(value=-1)):
            return -number if (number := _constant(inner) or 0) else None
    return _EXTREMES.get(value.op) if isinstance(value, Call) else None


def _operands(update: Access) -> list[Expr]:
    """Return `x`, `y`... if a store is `element = element op x op y`, in any order."""
    value = update.value
    if not (isinstance(value, Binary) and update.is_update):
        return []
    found: list[Expr] = [value]
    while len(found) < 8 and (
        chain := next((x for x in found if isinstance(x, Binary) and x.op == value.op), None)
    ):
        found = [x for x in found if x is not chain] + [chain.a, chain.b]
    others = [x for x in found if not (isinstance(x, TensorLoad) and x.source is update.buffer)]
    return others if len(others) == len(found) - 1 else []


def _is_free(value: Expr, inputs: frozenset[Buffer], depth: int = 4) -> bool:
    """Whether the function's inputs can clearly make a value positive or negative."""
    match value:
        case Cast(value=inner) if depth:
            return _is_free(inner, inputs, depth - 1) and bool(inner.dtype and inner.dtype.code != "uint")
        case Binary(op="Add" | "Sub" | "Mul", a=a, b=b) if depth and a.span.text(200) != b.span.text(200):
            free = [_is_free(side, inputs, depth - 1) for side in (a, b)]
            return any(free) and all(
                is_free or _constant(side) for is_free, side in zip(free, (a, b), strict=True)
            )
    return isinstance(value, TensorLoad) and value.source in inputs


def wrong_identity(accesses: Sequence[Access], inputs: frozenset[Buffer]) -> Iterator[Finding]:
    writes = [access for access in accesses if access.value]
    for init, update in pairwise(writes):
        start = _constant(init.value)
        operands = [] if start is None else _operands(update)
        if start is None or not operands or not isinstance(update.value, Binary):
            continue
        in_block = bool(update.scope.reduced)
        repeats = in_block or len(update.scope.loops) > len(init.scope.loops)
        if not repeats or init.element is None or init.element != update.element:
            continue
        if init.scope.guards != update.scope.guards[: len(init.scope.guards)]:
            continue
        is_input = all(_is_free(operand, inputs) for operand in operands)
        is_signed = bool(update.value.dtype and update.value.dtype.code not in ("uint", "bool"))
        if problem := _problem(update.value.op, start, in_block, is_input, is_signed):
            yield Finding(rules.WRONG_IDENTITY, problem, init.span, ((update.span, "the reduction"),))


def _problem(op: str, start: float, in_block: bool, is_input: bool, is_signed: bool) -> str | None:
    """Describe a wrong initial value. Outside a block it may be a bias, unless it fixes the result."""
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
        case "Max" if start >= 0 and is_input and is_signed:
            return f"this maximum is {start:g} when every input is negative; start from `T.min_value`"
        case "Min" if start <= 0 and is_input:
            return f"this minimum is {start:g} when every input is positive; start from `T.max_value`"
    return None
