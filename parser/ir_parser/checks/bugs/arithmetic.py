"""Divisions by zero, overflows, and stores that lose part of their value."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.reader import DIVISIONS, Reader, choice
from ir_parser.checks.effects.summary import is_pure
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.effects.witness import relevant, values_of, when, witness
from ir_parser.dialects.tir.values import PARAMETER, SCALAR
from ir_parser.ir.expr import Binary, Broadcast, Buffer, Call, Cast, Expr, FloatImm, IntImm, TensorLoad, Var
from ir_parser.ir.stmt import Bind, BufferStore, Stmt
from ir_parser.ir.types import DType
from ir_parser.script.findings import Finding

_GROWING = ("Add", "Sub", "Mul", "LShift")
_WIDEN = "; widen the operands first"
_ROUNDING = ("floor", "ceil", "round", "trunc", "nearbyint")


class _Inputs(Reader):
    """Reads an element of a parameter as a variable that can hold anything in its dtype."""

    def __init__(self, reader: Reader, parameters: frozenset[Buffer]) -> None:
        super().__init__(reader.scope._replace(box=reader.scope.box.copy()), reader.values)
        self._parameters = parameters
        self.texts: dict[Hashable, str] = {}

    def load(self, load: TensorLoad) -> Integer | None:
        if load.source not in self._parameters or not (load.dtype and load.dtype.is_integer):
            return super().load(load)
        key = load.source, load.span.text(200)
        self.scope.box[key], self.texts[key] = load.dtype.limits(), load.span.text()
        return variable(key)


def _misfit(value: Integer | None, dtype: DType, reader: Reader) -> str | None:
    """Describe a value that does not fit a dtype."""
    if value is None:
        return None
    scope, (least, greatest) = reader.scope, dtype.limits()
    low, high = interval(value, scope.box)
    if least <= low and high <= greatest:
        return None
    texts = reader.texts if isinstance(reader, _Inputs) else {}
    # The plainest witness has no negative input.
    natural: Box = {key: (0, scope.box[key][1]) for key in texts}
    for goal, data in (
        (value - greatest - 1, natural),
        (least - 1 - value, natural),
        (least - 1 - value, {}),
    ):
        if (point := witness(scope, goal, data=data)) is not None:
            inputs = [f"{text} = {point[key]}" for key, text in texts.items() if key in variables(value)]
            given = ", ".join([*inputs, *values_of(scope, point, relevant(scope, value))])
            return f"{evaluate(value, point)}{f' when {given}' if given else ''}"
    return None


def check_arithmetic(statement: Stmt, trace: Trace, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    """`inputs` are the parameters that the function never changes."""
    for operation, reader in trace.operations:
        if isinstance(operation, Cast):
            source, target = operation.value.dtype, operation.dtype
            if source and target and (target.bits > source.bits or target.is_float):
                # A wide input is mostly an index or a count, unless it is multiplied by another.
                is_data = source.bits < 32 or (target.bits > source.bits and _is_product(operation.value))
                yield from _overflow(operation.value, _Inputs(reader, inputs) if is_data else reader, _WIDEN)
            continue
        if operation.op in DIVISIONS and not isinstance(operation.b, IntImm | FloatImm):
            yield from _division(operation, reader)
        if operation.dtype and operation.dtype.bits < 32:
            yield from _overflow(operation.a, _Inputs(reader, inputs), _WIDEN)
    if not trace.reader.scope.exact:
        return
    if isinstance(statement, BufferStore | Bind) and (dtype := statement.value.dtype) and dtype.is_integer:
        if dtype.bits >= 32:
            yield from _overflow(statement.value, trace.reader)
        elif isinstance(statement, BufferStore):
            yield from _narrow_sum(trace.accesses[0], inputs)
    for access in trace.accesses:
        for index, extent in zip(access.written, access.buffer.ty.shape or (), strict=False):
            # Elsewhere, an index that overflows is out of bounds.
            if isinstance(extent, IntImm) and extent.value > 2**31 and isinstance(index, Expr):
                yield from _overflow(index, access.reader, _WIDEN)


def _is_product(value: Expr) -> bool:
    return (
        isinstance(value, Binary)
        and value.op == "Mul"
        and all(isinstance(x, TensorLoad) for x in (value.a, value.b))
    )


def _narrow_sum(store: Access, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    """Report inputs that are summed over a loop into an element that is no wider than they are."""
    total, scope, dtype = store.value, store.scope, store.buffer.ty.dtype
    if (
        not (isinstance(total, Binary) and total.op == "Add" and store.is_update and dtype)
        or scope.conditions
    ):
        return
    term = total.b if isinstance(total.a, TensorLoad) and total.a.source is store.buffer else total.a
    if not (isinstance(term, TensorLoad) and term.source in inputs and store.element is not None):
        return
    indices = (index for read in store.reads if read.buffer is term.source for index in read.element or ())
    summed = variables(*indices) - variables(*store.element)
    count = math.prod(high - low + 1 for key, (low, high) in scope.box.items() if key in summed)
    each = dtype.limits()[1] // count + 1
    if count > 1:
        message = (
            f"`{store.span.text()}` is {dtype}, which cannot hold {each * count}, "
            f"the sum of {count} elements of `{term.source.name}` that are each {each}; sum in a wider dtype"
        )
        yield Finding(rules.INTEGER_OVERFLOW, message, store.span)


def _division(division: Binary, reader: Reader) -> Iterator[Finding]:
    divisor = division.b
    if isinstance(divisor, Cast) and divisor.dtype and divisor.dtype.is_float:
        divisor = divisor.value
    value = reader.integer(divisor)
    if value is not None and (point := witness(reader.scope, value, -value)) is not None:
        message = f"`{division.span.text(60)}` divides by zero{when(reader.scope, point, value)}"
        yield Finding(rules.DIVISION_BY_ZERO, message, division.span)


def _overflow(expr: Expr, reader: Reader, advice: str = "") -> Iterator[Finding]:
    dtype = expr.dtype
    if not (isinstance(expr, Binary) and expr.op in _GROWING and dtype and dtype.is_integer):
        return
    if dtype.code == "uint" and dtype.bits >= 32:
        # Hashes and counters rely on its wrapping around.
        return
    if found := _misfit(reader.unwrapped(expr), dtype, reader):
        message = f"`{expr.span.text(60)}` is computed in {dtype}, which cannot hold {found}{advice}"
        yield Finding(rules.INTEGER_OVERFLOW, message, expr.span)


def check_store(store: BufferStore, trace: Trace, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    given, target = store.given, store.buffer.ty.dtype
    if not (given and given.dtype and target and target.is_integer):
        return
    name = store.span.text()
    if given.dtype.is_float and _has_fraction(given):
        problem = f"`{name}` is {target}, so this drops the fraction of a {given.dtype}"
        if store.buffer.kind == SCALAR:
            declared = store.buffer.span, "declared here"
            yield Finding(
                rules.TRUNCATING_SCALAR, f"{problem}; declare it as a float", store.span, (declared,)
            )
        else:
            yield Finding(rules.NARROWING_STORE, f"{problem}; round it, or cast it", store.span)
    elif given.dtype.is_integer:
        # Between dtypes of one width, data is taken for bits that are passed on.
        reader = _Inputs(trace.reader, inputs) if target.bits < given.dtype.bits else trace.reader
        if found := _misfit(reader.integer(given), target.element, reader):
            message = f"`{name}` is {target}, which cannot hold the value {found}; clamp it, or cast it"
            yield Finding(rules.NARROWING_STORE, message, store.span)


def _has_fraction(value: Expr, depth: int = 8) -> bool:
    """Whether a float is seen to come from a fractional constant, from memory or from a function."""
    if isinstance(value, FloatImm):
        return not value.value.is_integer()
    if isinstance(value, TensorLoad) or (isinstance(value, Var) and value.role.kind == PARAMETER):
        return bool(value.dtype and value.dtype.is_float)
    inner: tuple[Expr, ...] = ()
    if picked := choice(value):
        inner = picked[1:]
    elif isinstance(value, Call):
        return value.op.rpartition(".")[2] not in _ROUNDING and is_pure(value) and bool(value.args)
    elif isinstance(value, Binary):
        inner = value.a, value.b
    elif isinstance(value, Cast | Broadcast):
        inner = (value.value,)
    is_quotient = (
        isinstance(value, Binary) and value.op == "Div" and bool(value.dtype and value.dtype.is_float)
    )
    floats = (part for part in inner if depth and part.dtype and part.dtype.is_float)
    return is_quotient or any(_has_fraction(part, depth - 1) for part in floats)
