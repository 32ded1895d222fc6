"""Divisions by zero, and overflows."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import OPERATORS, Integer, is_known, total
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.reader import DIVISIONS, IntegerReader
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.effects.witness import when, witness
from ir_parser.checks.tir import rules
from ir_parser.checks.tir.numeric.overflow_search import Inputs, excessive_sum, find_overflow
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Binary, Buffer, Cast, Expr, FloatImm, IntImm, TensorLoad
from ir_parser.ir.stmt import Bind, BufferStore, Stmt
from ir_parser.ir.types import INT32

_GROWING = ("Add", "Sub", "Mul", "LShift")
_WIDEN = "; widen the operands first"


def check_arithmetic(statement: Stmt, trace: Trace, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    """Check a statement's arithmetic. `inputs` are the parameters that the function never changes."""
    for operation, reader in trace.operations:
        if isinstance(operation, Cast):
            source, target = operation.value.dtype, operation.dtype
            if source and target and (target.bits > source.bits or target.is_float):
                # A wide input is mostly an index or a count, unless it is multiplied by another.
                is_data = source.bits < 32 or (target.bits > source.bits and _is_product(operation.value))
                yield from _overflow(operation.value, Inputs(reader, inputs) if is_data else reader, _WIDEN)
            continue
        if operation.op == "LShift":
            yield from _long_shift(operation, reader)
            continue
        if operation.op in DIVISIONS and not isinstance(operation.b, IntImm | FloatImm):
            yield from _division(operation, reader)
        if operation.dtype and operation.dtype.bits < 32:
            yield from _overflow(operation.a, Inputs(reader, inputs), _WIDEN)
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
        if len(access.indices) > 1:
            yield from _flat_index(access)


def _flat_index(access: Access) -> Iterator[Finding]:
    """Report an offset past int32. TVM flattens a buffer in the widest dtype of its shape and indices."""
    ty, element = access.buffer.ty, access.element
    extents = [each.value for each in ty.shape or () if isinstance(each, IntImm) and each.dtype == INT32]
    if math.prod(extents) <= 2**31 or element is None or len(extents) != len(element) or ty.strides:
        return
    is_int32 = all(isinstance(index, Expr) and index.dtype == INT32 for index in access.written)
    if is_int32 and ty.storage_scope == "global" and not all(isinstance(index, int) for index in element):
        offset = total(index * math.prod(extents[at + 1 :]) for at, index in enumerate(element))
        if found := find_overflow(offset, INT32, access.reader):
            message = (
                f"the offset of `{access.text}` is computed in int32, which cannot hold {found}; "
                "write the buffer's shape with `T.int64`"
            )
            yield Finding(rules.INTEGER_OVERFLOW, message, access.span)


def _is_product(value: Expr) -> bool:
    return (
        isinstance(value, Binary)
        and value.op == "Mul"
        and all(isinstance(x, TensorLoad) for x in (value.a, value.b))
    )


def _narrow_sum(store: Access, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    dtype = store.buffer.ty.dtype
    if dtype and (found := excessive_sum(store, dtype, inputs)):
        message = f"`{store.span.text()}` is {dtype}, which cannot hold {found}; sum in a wider dtype"
        yield Finding(rules.INTEGER_OVERFLOW, message, store.span)


def _long_shift(shift: Binary, reader: IntegerReader) -> Iterator[Finding]:
    count, dtype = reader.integer(shift.b), shift.dtype
    if count is not None and dtype and (point := witness(reader.scope, count - dtype.bits)) is not None:
        message = (
            f"`{shift.span.text(60)}` is computed in {dtype}, which cannot be shifted by "
            f"{evaluate(count, point)}{when(reader.scope, point, count)}{_WIDEN}"
        )
        yield Finding(rules.INTEGER_OVERFLOW, message, shift.span)


def _whole(value: Expr, reader: IntegerReader, depth: int = 4) -> Integer | None:
    """Read an integer, or a float that is made of whole numbers."""
    if not (value.dtype and value.dtype.is_float and depth):
        return reader.integer(value)
    match value:
        case FloatImm(value=number) if number.is_integer():
            return int(number)
        case Cast():
            return _whole(value.value, reader, depth - 1)
        case Binary(op="Add" | "Sub" | "Mul"):
            a, b = (_whole(side, reader, depth - 1) for side in (value.a, value.b))
            result = None if a is None or b is None else OPERATORS[value.op](a, b)
            return result if result is not None and is_known(result) else None
    return None


def _cancelled(divisor: Expr, reader: IntegerReader) -> bool:
    """Whether a divisor is zero whatever the data, as `A[i] - A[i]` is."""
    if not isinstance(divisor, Binary):
        return False
    if divisor.op == "Sub" and isinstance(divisor.a, TensorLoad) and isinstance(divisor.b, TensorLoad):
        first, second = ([*map(reader.integer, side.indices)] for side in (divisor.a, divisor.b))
        return divisor.a.source is divisor.b.source and None not in first and first == second
    return to_integer(divisor) == 0 and bool(divisor.dtype and divisor.dtype.is_integer)


def _division(division: Binary, reader: IntegerReader) -> Iterator[Finding]:
    value = _whole(division.b, reader)
    if value is None and _cancelled(division.b, reader):
        value = 0
    if value is None:
        return
    if (point := witness(reader.scope.for_any_data(value, -value), value, -value)) is not None:
        message = f"`{division.span.text(60)}` divides by zero{when(reader.scope, point, value)}"
        yield Finding(rules.DIVISION_BY_ZERO, message, division.span)


def _overflow(expr: Expr, reader: IntegerReader, advice: str = "") -> Iterator[Finding]:
    dtype = expr.dtype
    if not (isinstance(expr, Binary) and expr.op in _GROWING and dtype and dtype.is_integer):
        return
    if dtype.code == "uint" and dtype.bits >= 32:
        # Hashes and counters rely on its wrapping around.
        return
    if found := find_overflow(reader.unwrapped(expr), dtype, reader):
        message = f"`{expr.span.text(60)}` is computed in {dtype}, which cannot hold {found}{advice}"
        yield Finding(rules.INTEGER_OVERFLOW, message, expr.span)
