"""Divisions by zero, overflows, and stores that lose part of their value."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.bugs import rules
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
                yield from _overflow(operation.value, reader, inputs, "; widen the operands instead")
            continue
        if operation.op in DIVISIONS and not isinstance(operation.b, IntImm | FloatImm):
            yield from _division(operation, reader)
        if operation.dtype and operation.dtype.bits < 32:
            yield from _overflow(operation.a, reader, inputs, "; widen the operands first")
    if isinstance(statement, BufferStore | Bind) and trace.reader.scope.exact:
        for value in (statement.value, *getattr(statement, "indices", ())):
            is_huge = value is statement.value or any(map(_is_huge, trace.accesses[0].shape))
            if is_huge and value.dtype and value.dtype.code == "int" and value.dtype.bits >= 32:
                yield from _overflow(value, trace.reader, inputs, "")


def _is_huge(extent: Integer | None) -> bool:
    """Whether an index can overflow and yet be in bounds."""
    return isinstance(extent, int) and extent > 2**31


def _division(division: Binary, reader: Reader) -> Iterator[Finding]:
    divisor = division.b
    if isinstance(divisor, Cast) and divisor.dtype and divisor.dtype.is_float:
        divisor = divisor.value
    value = reader.integer(divisor)
    if value is not None and (point := witness(reader.scope, value, -value)) is not None:
        message = f"`{division.span.text(60)}` divides by zero{when(reader.scope, point, value)}"
        yield Finding(rules.DIVISION_BY_ZERO, message, division.span)


def _overflow(expr: Expr, reader: Reader, inputs: frozenset[Buffer], advice: str) -> Iterator[Finding]:
    dtype = expr.dtype
    if not (isinstance(expr, Binary) and expr.op in _GROWING and dtype and dtype.is_integer):
        return
    if dtype.bits < 32:
        reader = _Inputs(reader, inputs)
    elif dtype.code == "uint":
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
        if store.buffer.kind == SCALAR:
            message = (
                f"`{name}` is {target}, so this drops the fraction of a {given.dtype}; declare it as a float"
            )
            yield Finding(
                rules.TRUNCATING_SCALAR, message, store.span, ((store.buffer.span, "declared here"),)
            )
        else:
            message = (
                f"`{name}` is {target}, so this drops the fraction of a {given.dtype}; round it, or cast it"
            )
            yield Finding(rules.NARROWING_STORE, message, store.span)
    elif given.dtype.is_integer and target.bits < given.dtype.bits:
        # Wide integers are mostly indices, which fit 32 bits.
        reader = _Inputs(trace.reader, inputs) if target.bits < 32 else trace.reader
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
