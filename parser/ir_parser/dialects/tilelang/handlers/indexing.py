"""Loads, slices and stores, which in TileLang name every dimension."""

from __future__ import annotations

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import ONE, Polynomial
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import ParallelScope, require_kernel
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, REDUCER, is_device_value
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.arithmetic import operate
from ir_parser.dialects.tir.builder import builder_of, emit
from ir_parser.dialects.tir.convert import defined_here, index_count, to_number
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Broadcast, Buffer, Call, Expr, Ramp, Var
from ir_parser.ir.node import walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import VOID
from ir_parser.script import rules as core
from ir_parser.script.parser import Parser
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value, nodes_in


def _check(parser: Parser, buffer: Buffer, index: Argument, span: Span) -> None:
    given = index.items() if isinstance(index.value, tuple | list) else [index]
    owner = Span(span.origin, getattr(span.node, "value", span.node)).text()
    shape = None if isinstance(index.value, Unknown) else buffer.ty.shape
    if shape is not None and len(given) != len(shape):
        raise Fault(
            tir_rules.INDEX_COUNT, index_count(owner, buffer, len(given)), span, *defined_here(buffer)
        )
    for value, where in given:
        if isinstance(value, slice) and isinstance(value.start, Expr) and is_device_value(value.start):
            value = value.start
        if isinstance(value, float) or (isinstance(value, Expr) and value.dtype and value.dtype.is_float):
            message = f"an index must be an integer, but `{where.text()}` is a float"
            parser.report(tir_rules.DTYPE_MISMATCH, message, where)
    if buffer.ty.storage_scope in (LOCAL, FRAGMENT):
        _check_parallel(parser, buffer, index, owner, span)


def _check_parallel(parser: Parser, buffer: Buffer, index: Argument, owner: str, span: Span) -> None:
    loops = [scope for scope in builder_of(parser).stack if isinstance(scope, ParallelScope)]
    used = set(walk(nodes_in(index.value))) if loops else set()
    for loop in loops:
        for variable in (variable for variable in loop.variables if variable in used):
            if problem := _parallel_problem(buffer, variable):
                message = f"`{owner}` is indexed by `{variable.name}` of a `T.Parallel`, {problem}"
                note = loop.span, "the parallel loop"
                parser.report(rules.INSIDE_PARALLEL, message, span, note, subject=(loop.span, buffer))


def _parallel_problem(buffer: Buffer, variable: Var) -> str | None:
    if buffer.ty.storage_scope == LOCAL:
        return "but each thread has a local buffer of its own; use `T.alloc_fragment` or `T.serial`"
    if variable.role.domain and is_device_value(variable.role.domain.extent):
        return "whose extent must be a constant for a fragment to be divided among the threads"
    return None


def _from_the_end(parser: Parser, buffer: Buffer, index: Argument) -> Argument:
    """As in Python, an index that is surely negative counts from the end."""
    given = index.items() if isinstance(index.value, tuple | list) else [index]
    if buffer.ty.shape is None or not any(map(_is_negative, given)):
        return index
    values = (
        operate("Add", extent, to_number(parser, item), item.span) if _is_negative(item) else item.value
        for item, extent in zip(given, buffer.ty.shape, strict=True)
    )
    return Argument(tuple(values), index.span)


def _is_negative(index: Argument) -> bool:
    # A vector is judged by its first lane.
    lane = index.value.base if isinstance(index.value, Ramp) else index.value
    lane = lane.value if isinstance(lane, Broadcast) else lane
    value = to_integer(lane) if isinstance(lane, Expr) else lane
    if isinstance(value, Polynomial):
        return value.terms.get(ONE, 0) < 0 and all(factor < 0 for factor in value.terms.values())
    return isinstance(value, int) and value < 0


def load(parser: Parser, buffer: Buffer, index: Argument, span: Span) -> Value:
    _check(parser, buffer, index, span)
    given = index.value if isinstance(index.value, tuple | list) else [index.value]
    if any(isinstance(item, slice) and not isinstance(item.step, Unknown | None) for item in given):
        raise Fault(core.INVALID_OPERATION, "a slice of a buffer cannot have a step", index.span)
    value = access.subscript(parser, access.whole(buffer, span), _from_the_end(parser, buffer, index), span)
    if value is UNKNOWN:
        parser.mark_escaped(buffer)
    return value


def store(parser: Parser, buffer: Buffer, index: Argument, source: Argument, span: Span) -> None:
    _check(parser, buffer, index, span)
    if buffer.ty.storage_scope == GLOBAL:
        require_kernel(parser, f"the store to `{buffer.name}`", span)
    if buffer.ty.storage_scope == REDUCER:
        # Each thread updates a part of its own, which `T.finalize_reducer` combines.
        operands = buffer, *nodes_in(index.value), to_number(parser, source, "a value to store")
        emit(parser, Evaluate(span, Call(span, VOID, "tl.reducer_store", operands)))
    else:
        access.store(parser, buffer, _from_the_end(parser, buffer, index), source, span)
