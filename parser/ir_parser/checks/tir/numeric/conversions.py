"""Finds stores that convert their value implicitly, and lose part of it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator

from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.reader import choice
from ir_parser.checks.effects.witness import witness
from ir_parser.checks.tir import rules
from ir_parser.checks.tir.numeric.overflow_search import Inputs, excessive_sum, find_overflow, terms_summed
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Binary, Broadcast, Buffer, Call, Cast, Expr, FloatImm, IntImm, TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.memo import per_statement
from ir_parser.ir.purity import is_pure
from ir_parser.ir.types import DType

_ROUNDING = ("floor", "ceil", "round", "trunc", "nearbyint")
_MAGNITUDES = ("abs", "fabs")
_MOST_NODES = 64
_GREATEST_HALF = 65504
_EXACT_UP_TO = {"float16": 2048, "bfloat16": 256}
"""The least whole number that adding 1 does not change."""
_LARGE_INPUTS = (1e2, 1e3, 1e5)
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda a, b: a / b if b else math.nan,
    "Min": min,
    "Max": max,
}


def check_conversions(history: History, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    for buffer, uses in history.buffers.items():
        target = buffer.ty.dtype
        for store in uses.accesses if target and buffer in history.summary.stores else ():
            given = store.given
            if not (given and given.dtype and target):
                continue
            if not target.is_integer:
                yield from _half_overflow(store, inputs) if str(target) == "float16" else ()
                yield from _stalled_sum(store, inputs) if str(target) in _EXACT_UP_TO else ()
            elif given.dtype.is_integer:
                is_narrower = target.bits < given.dtype.bits
                yield from _lost_bits(store, _origin(given, history) if is_narrower else None, inputs)
            elif given.dtype.is_float and _has_fraction(given, history):
                yield _lost_fraction(store, given.dtype)


def _lost_fraction(store: Access, source: DType) -> Finding:
    problem = f"`{store.span.text()}` is {store.buffer.ty.dtype}, so this drops the fraction of a {source}"
    if store.is_scalar:
        declared = store.buffer.span, "declared here"
        return Finding(rules.TRUNCATING_SCALAR, f"{problem}; declare it as a float", store.span, (declared,))
    return Finding(rules.NARROWING_STORE, f"{problem}; round it, or cast it", store.span)


def _cannot_hold(store: Access, value: str) -> Finding:
    problem = f"`{store.span.text()}` is {store.buffer.ty.dtype}, which cannot hold the value {value}"
    return Finding(rules.NARROWING_STORE, f"{problem}; clamp it, or cast it", store.span)


def _has_fraction(value: Expr, history: History) -> bool:
    """Whether a float is seen to come from a fractional constant, a parameter, a quotient or a function."""
    pending, seen = [value], set[Expr | Buffer]()
    while pending and len(seen) < _MOST_NODES:
        value = pending.pop()
        subject = value.source if isinstance(value, TensorLoad) else value
        if subject in seen or not (value.dtype and value.dtype.is_float):
            continue
        seen.add(subject)
        if picked := choice(value):
            pending += picked[1:]
            continue
        match subject:
            case FloatImm(value=number) if not number.is_integer():
                return True
            case Buffer() if (uses := history.buffers.get(subject)) and uses.accesses[0].value:
                pending += [access.value for access in uses.accesses if access.value]
            case Var() if definition := history.definitions.get(subject):
                pending += filter(None, [definition.value])
            case Var() if subject.role.kind is NameKind.PARAMETER:
                return True
            case Buffer() | Binary(op="Div"):
                return True
            case Call(op=op, args=(Expr() as inner,)) if op.rpartition(".")[2] in _MAGNITUDES:
                pending.append(inner)
            case Call(op=op, args=(_, *_)) if op.rpartition(".")[2] not in _ROUNDING and is_pure(subject):
                return True
            case Binary():
                pending += subject.a, subject.b
            case Cast() | Broadcast():
                pending.append(subject.value)
    return False


def _origin(given: Expr, history: History) -> Access | Definition | None:
    """Return what gives a name or a temporary its value: one binding or store, or a sum that starts at 0."""
    if isinstance(given, Var):
        return history.definitions.get(given)
    buffer = given.source if isinstance(given, TensorLoad) else None
    if buffer and buffer in history.definitions and history.is_in_view(buffer):
        match [access for access in history.buffers[buffer].accesses if access.value]:
            case [only]:
                return only
            case [Access(value=IntImm(value=0)), update] if update.is_update:
                return update
    return None


@per_statement
def _lost_bits(store: Access, origin: Access | Definition | None, inputs: frozenset[Buffer]) -> list[Finding]:
    given, target, scope = store.given, store.buffer.ty.dtype, store.scope
    if not (given and given.dtype and target and scope.exact):
        return []
    # Between dtypes of one width, data is taken for bits that are passed on.
    reader = Inputs(store.reader, inputs) if target.bits < given.dtype.bits else store.reader
    value = reader.integer(given)
    if value is None and origin and origin.value and origin.reader.scope.conditions == scope.conditions:
        if isinstance(origin, Access) and origin.is_update:
            is_after = not set(origin.scope.box) <= set(scope.box)
            found = excessive_sum(origin, target, inputs) if is_after else None
            return [_cannot_hold(store, found)] if found else []
        if origin.reader.scope.box == scope.box:
            reader = Inputs(origin.reader, inputs)
            value = reader.integer(origin.value)
    found = find_overflow(value, target.element, reader)
    return [_cannot_hold(store, found)] if found else []


@per_statement
def _half_overflow(store: Access, inputs: frozenset[Buffer]) -> list[Finding]:
    """Report a store to float16 that can overflow to infinity. Mere rounding is not reported."""
    for each in _LARGE_INPUTS if store.given and store.reads else ():
        result = _computed(store.given, each, inputs)
        if _GREATEST_HALF < abs(result) < math.inf and witness(store.scope) is not None:
            floats = (read for read in store.reads if read.buffer.ty.dtype and read.buffer.ty.dtype.is_float)
            given = ", ".join(dict.fromkeys(f"{read.text} = {each:g}" for read in floats))
            return [_cannot_hold(store, f"{result:g} when {given}")]
    return []


@per_statement
def _stalled_sum(store: Access, inputs: frozenset[Buffer]) -> list[Finding]:
    """Report a long sum of wider inputs that is rounded to 16 bits after each step, and so stops growing."""
    total, dtype = store.given, store.buffer.ty.dtype
    if not (
        isinstance(total, Binary) and total.op == "Add" and store.is_update and store.element is not None
    ):
        return []
    count, limit = terms_summed(store, inputs), _EXACT_UP_TO[str(dtype)]
    terms = [_computed(side, 1.0, inputs) for side in (total.a, total.b)]
    if store.scope.conditions or count <= limit or not any(0 < abs(term) < math.inf for term in terms):
        return []
    message = (
        f"`{store.span.text()}` is {dtype}, in which a sum of {count} equal terms stops growing after about "
        f"{limit} of them; sum in {total.dtype}"
    )
    return [Finding(rules.NARROWING_STORE, message, store.span)]


def _computed(value: Expr | None, each: float, inputs: frozenset[Buffer], depth: int = 6) -> float:
    """Return a float's value when every input is `each`, or NaN."""
    match value:
        case FloatImm():
            return value.value
        case TensorLoad(ty=DType(is_float=True, bits=32 | 64)) if value.source in inputs:
            return each
        case Binary(op=op) if op in _ARITHMETIC and depth:
            a, b = (_computed(side, each, inputs, depth - 1) for side in (value.a, value.b))
            return math.nan if math.isnan(a + b) else _ARITHMETIC[op](a, b)
    return math.nan
