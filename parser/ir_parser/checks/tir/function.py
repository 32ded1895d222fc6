"""Runs the rules on a function: first those about one statement, then those about one buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace, trace_function
from ir_parser.checks.requirements.kernels import check_requirements
from ir_parser.checks.tir import axes, rules, suspicious, unused
from ir_parser.checks.tir.memory import outputs, reductions, regions, unwritten
from ir_parser.checks.tir.memory.bounds import out_of_bounds
from ir_parser.checks.tir.numeric import arithmetic
from ir_parser.checks.tir.numeric.conversions import check_conversions
from ir_parser.checks.tir.threads import launch
from ir_parser.checks.tir.threads.barriers import divergent_barriers
from ir_parser.checks.tir.threads.races import races
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import (
    AllocBuffer,
    AttrStmt,
    Evaluate,
    For,
    Hazard,
    PrimFunc,
    SBlockRealize,
    Stmt,
    TilePrimitiveCall,
)
from ir_parser.script.rules import LIMIT

_ASYNCHRONOUS = ("copy_async", "gemm_async", "async_copy")
_BAD_INDICES = (rules.OUT_OF_BOUNDS, rules.AXIS_EXTENT, rules.SHADOWED_LOOP_VARIABLE)


class _Wanted(NamedTuple):
    """The function's hazards, as plain flags."""

    global_bounds: bool
    constant_bounds: bool
    local_bounds: bool
    regions: bool
    blocks: bool
    launch: bool
    values: bool
    sized_by_use: frozenset[Buffer]


def check(function: Node) -> Iterator[Finding]:
    if not isinstance(function, PrimFunc):
        return
    if (trace := trace_function(function)) is None:
        yield Finding(LIMIT, f"`{function.name}` nests too deeply to be searched for bugs", function.span)
        return
    hazards, history = function.hazards, History(function, trace)
    changed = history.summary.stores | history.summary.aliased | function.escaped
    buffers = [param for param in function.params if isinstance(param, Buffer)]
    inputs = frozenset(buffers).difference(changed)
    wanted = _Wanted(
        Hazard.GLOBAL_BOUNDS in hazards,
        Hazard.CONSTANT_BOUNDS in hazards,
        Hazard.LOCAL_BOUNDS in hazards,
        function.s_tir is not None,
        Hazard.BLOCKS in hazards,
        Hazard.LAUNCH in hazards,
        Hazard.VALUES in hazards,
        function.sized_by_use,
    )
    found = _in_statement(function.body, trace, wanted, inputs)
    yield from found
    if wanted.launch:
        yield from chain.from_iterable(map(launch.check_scope, buffers))
    if wanted.global_bounds and trace.reader.values:
        yield from check_requirements(history, trace)
    if wanted.values:
        yield from unused.lost_assignments(history)
    if Hazard.CONVERSIONS in hazards:
        yield from check_conversions(history, inputs)
    if Hazard.UNUSED in hazards and not any(gap.is_mistake for gap in function.omissions):
        yield from unused.unused(history)
    if Hazard.BARRIERS in hazards:
        yield from divergent_barriers(history)
    yield from races(history)
    # A wrong index also leaves elements unwritten.
    in_order = Hazard.UNWRITTEN in hazards and not any(finding.rule in _BAD_INDICES for finding in found)
    for buffer, uses in history.buffers.items() if in_order and history.is_complete else ():
        if buffer in history.summary.stores or buffer in history.definitions:
            definition = history.definitions.get(buffer)
            if history.is_in_view(buffer) and (definition or buffer in buffers):
                yield from _in_accesses(uses.accesses[0], uses.accesses, definition, inputs)


@per_statement
def _in_accesses(
    first: Access, accesses: Sequence[Access], definition: Definition | None, inputs: frozenset[Buffer]
) -> list[Finding]:
    found = reductions.missing_init(accesses)
    if found is None:
        found = (
            unwritten.uninitialised_read(accesses, definition)
            if definition
            else outputs.partial_output(accesses)
        )
        causes = (axes.short_axis(access) for access in accesses if found and access.value)
        found = next(filter(None, causes), found)
    return [
        *filter(None, [found]),
        *reductions.wrong_identity(accesses, inputs),
        *reductions.overwritten(accesses),
    ]


@per_statement
def _in_statement(statement: Stmt, trace: Trace, wanted: _Wanted, inputs: frozenset[Buffer]) -> list[Finding]:
    found = [*_own(statement, trace, wanted, inputs)]
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        found += _in_statement(part, inner, wanted, inputs & summarise(part).uses)
    return found


def _own(statement: Stmt, trace: Trace, wanted: _Wanted, inputs: frozenset[Buffer]) -> Iterator[Finding]:
    checked = [(access, access.verb) for access in trace.accesses]
    if wanted.regions:
        checked += [(region, "covers") for region in trace.regions if not _may_overhang(statement, region)]
    for access, verb in checked:
        if access.scope.hidden is not None and not access.is_scalar:
            yield from out_of_bounds(access, verb, _unguarded(access, wanted))
    if wanted.values:
        yield from arithmetic.check_arithmetic(statement, trace, inputs)
    match statement:
        case Evaluate() if wanted.values:
            yield from suspicious.check_discarded(statement, trace)
        case For() if wanted.values:
            yield from suspicious.check_empty(statement, trace)
            yield from suspicious.check_shadowing(statement, trace)
        case SBlockRealize() if wanted.blocks:
            yield from axes.check_axes(statement, trace)
            yield from regions.check_regions(statement, trace)
    if wanted.launch:
        if isinstance(statement, AttrStmt) or (isinstance(statement, For) and statement.thread_binding):
            yield from launch.check_launch(statement, trace)
        elif isinstance(statement, AllocBuffer):
            yield from launch.check_scope(statement.buffer)
        elif isinstance(statement, SBlockRealize):
            yield from chain.from_iterable(map(launch.check_scope, statement.block.alloc_buffers))


def _unguarded(access: Access, wanted: _Wanted) -> Sequence[int]:
    """Return the dimensions in which the compiler does not guard the index."""
    every = range(len(access.indices))
    if access.buffer.ty.storage_scope != "global":
        return every if wanted.local_bounds and access.buffer not in wanted.sized_by_use else ()
    if wanted.global_bounds:
        return every
    pairs = enumerate(zip(access.indices, access.shape, strict=True)) if wanted.constant_bounds else ()
    return [at for at, (index, extent) in pairs if isinstance(index, int) and isinstance(extent, int)]


def _may_overhang(statement: Stmt, region: Access) -> bool:
    """The hardware clips an asynchronous copy to the tensor in global memory."""
    is_bulk = isinstance(statement, TilePrimitiveCall) and statement.name in _ASYNCHRONOUS
    return is_bulk and region.buffer.ty.storage_scope == "global"
