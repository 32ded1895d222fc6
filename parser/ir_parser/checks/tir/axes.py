"""Block axes that disagree with their loops, or with what the block does."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.constraints import equal
from ir_parser.affine.digits import fill
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variables
from ir_parser.checks.effects.entry import domain_of
from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.scope import REDUCTION
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.effects.witness import ExecutionPair, relevant, show_element, values_of, when, witness
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.accesses import Referenced
from ir_parser.ir.printer import show_range
from ir_parser.ir.stmt import IterVar, SBlock, SBlockRealize


def check_axes(realize: SBlockRealize, trace: Trace) -> Iterator[Finding]:
    block, inner = realize.block, trace.inner
    if not (block.iter_vars and inner and inner.scope.hidden is not None):
        return
    # The block's scope takes its axes to be in their domains, which is here in question.
    outer = trace.reader.scope
    strays = len(inner.scope.assumed) > len(outer.assumed)
    reader = trace.reader.where(realize.predicate) if strays else inner
    writes = _results(realize, trace)
    for axis, value in inner.scope.axes[len(outer.axes) :]:
        if strays:
            yield from _excess(axis, value, reader)
        if axis.iter_type == REDUCTION and not reader.scope.conditions:
            yield from filter(None, [_shortfall(axis, value, reader)])
        if writes and not isinstance(value, int) and axis.iter_type in ("DataPar", REDUCTION):
            check = _picks_element if axis.iter_type == REDUCTION else _accumulated_over
            yield from check(block, axis, value, writes)


def _results(realize: SBlockRealize, trace: Trace) -> list[Access]:
    """Return the body's stores to buffers from outside the block, if they are all that it writes."""
    own = {event.subject for event in trace.events if isinstance(event, Definition)}
    accesses = (event for event in trace.parts[-1].events if isinstance(event, Access))
    writes = [access.for_any_data() for access in accesses if access.value and access.buffer not in own]
    is_whole = summarise(realize).aliased <= own and all(write.element is not None for write in writes)
    return writes if is_whole else []


def _excess(axis: IterVar, value: Integer, reader: IntegerReader) -> Iterator[Finding]:
    scope, domain = reader.scope, domain_of(axis, reader)
    for goal in (value - domain[1] - 1, domain[0] - value - 1) if domain else ():
        if axis.dom and (point := witness(scope.for_any_data(goal), goal)) is not None:
            message = (
                f"`{axis.var.name}` is declared over {show_range(axis.dom)}, but is {evaluate(value, point)}"
                f"{when(scope, point, goal)}; mend its extent, or add a `T.where`"
            )
            yield Finding(rules.AXIS_EXTENT, message, axis.span)
            return


def _shortfall(axis: IterVar, value: Integer, reader: IntegerReader) -> Finding | None:
    scope, domain = reader.scope, domain_of(axis, reader)
    (low, high), (first, last) = interval(value, scope.box), domain or (None, None)
    if not (axis.dom and scope.exact and isinstance(last, int) and first == low < high < last):
        return None
    if (low, high) != interval(value, scope.hull):
        return None
    message = (
        f"`{axis.var.name}` is declared over {show_range(axis.dom)}, but its loops only take it to {high}"
    )
    return Finding(rules.AXIS_EXTENT, message, axis.span) if fill([value], scope.hull) else None


def short_axis(write: Access) -> Finding | None:
    """Return the finding for an axis whose loops are too short, if that leaves elements unwritten.

    By itself it is no mistake: a schedule shortens the loops of a producer whose end nothing reads.
    """
    axes = [(axis, value) for axis, value in write.scope.axes if value in write.indices]
    return next(filter(None, (_shortfall(axis, value, write.reader) for axis, value in axes)), None)


def _accumulated_over(
    block: SBlock, axis: IterVar, value: Integer, writes: list[Access]
) -> Iterator[Finding]:
    """Report a spatial axis on which no written element depends, in a block that accumulates."""
    if any(value in write.indices or axis.var in Referenced(write.written).uses for write in writes):
        return
    write = next((write for write in writes if write.is_update), None)
    if write is None:
        return
    # Without `T.init`, what is accumulated into may be scratch that the loops around reset.
    is_result = write.buffer.ty.storage_scope == "global" and not write.scope.reduced
    if not (block.init or (is_result and axis.var in summarise(block.body).uses)):
        return
    scope = write.scope
    pair = ExecutionPair(scope, scope, scope.box.keys() - variables(value))
    others = [
        *(other for each, other in scope.axes if each in block.iter_vars and each is not axis),
        *(write.element or ()),
    ]
    if points := pair.witness(
        [pair.moved(value) - value - 1], [equal(other, pair.moved(other)) for other in others]
    ):
        first, second = (", ".join(values_of(scope, point, relevant(scope, value))) for point in points)
        message = (
            f"`{axis.var.name}` is marked spatial, but {first} and {second} both accumulate into "
            f"{show_element(write.buffer.name, write.element or (), points[0])}; make it a reduction axis"
        )
        yield Finding(rules.AXIS_KIND, message, axis.span, ((write.span, "accumulated here"),))


def _steps_meet(write: Access, value: Integer) -> bool:
    """Whether two values of an axis share an element, as in `B[vi + vk]`, so that it cannot be spatial."""
    scope, indices = write.scope, write.element or ()
    pair = ExecutionPair(scope, scope, scope.box.keys() - variables(*indices))
    same = [equal(index, pair.moved(index)) for index in indices]
    return pair.witness([pair.moved(value) - value - 1], same) is not None


def _picks_element(block: SBlock, axis: IterVar, value: Integer, writes: list[Access]) -> Iterator[Finding]:
    """Report a reduction axis on which every written element depends."""
    if not all(
        variables(*write.element or ()) & variables(value) and axis.var in Referenced(write.written).uses
        for write in writes
    ):
        return
    write, scope = writes[0], writes[0].scope
    indices = write.element or ()
    if not block.init and _steps_meet(write, value):
        return
    pair = ExecutionPair(scope, scope, scope.box.keys() - variables(value))
    for index in indices:
        if variables(index) & variables(value) and (
            points := pair.witness([pair.moved(index) - index - 1], [])
        ):
            first, second = (show_element(write.buffer.name, indices, point) for point in points)
            effect = ", and `T.init` runs only for the first" if block.init else ""
            message = (
                f"`{axis.var.name}` is marked as a reduction axis, but its steps write different elements, "
                f"such as {first} and {second}{effect}; make it spatial"
            )
            yield Finding(rules.AXIS_KIND, message, axis.span, ((write.span, "written here"),))
            return
