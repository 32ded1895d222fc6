"""Simulates the kernels of a function, each in a few orders of its warps."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from ir_parser.checks.effects.summary import is_kernel
from ir_parser.checks.sync.instructions.operation import Kernel
from ir_parser.checks.sync.instructions.tensor_cores import COLUMN_BYTES, COLUMNS
from ir_parser.checks.sync.machine import scheduler, stories
from ir_parser.checks.sync.machine.barriers import BarrierUse
from ir_parser.checks.sync.machine.cluster import Cluster, Incident, Stop
from ir_parser.checks.sync.machine.lanes import narrowed
from ir_parser.checks.sync.machine.memory import (
    FIRST_SHARED,
    GLOBAL_SPACING,
    MOST_TRACKED,
    TENSOR_MEMORY,
    Space,
    Storage,
)
from ir_parser.checks.sync.machine.warps import UNSET, Strand
from ir_parser.checks.sync.program.expressions import Terms, is_integral, is_private
from ir_parser.checks.sync.program.flatten import flatten
from ir_parser.checks.sync.program.launch import Launch, kernels
from ir_parser.checks.sync.program.outline import Outline
from ir_parser.checks.sync.program.provenance import origins, sources
from ir_parser.checks.sync.translation import Translator
from ir_parser.checks.tir import function as without_simulation
from ir_parser.checks.tir import rules as bugs
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, IntImm, Var
from ir_parser.ir.node import walk
from ir_parser.ir.outline import block_of, substatements
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import DYNAMIC_SHARED_BYTES, AllocBuffer, AttrStmt, Hazard, PrimFunc, Stmt
from ir_parser.script.skips import skipped

BUDGET = 2_000_000
"""The work for one function. A unit is about one operator on plain integers."""
_BUDGET_FOR_MORE_ORDERS = 1_200_000
_LEAST_BUDGET = 300_000
"""The second order gets this much, however long the first has run."""
_GUARD = 1024
"""The alignment of an allocation in shared memory, and the least gap after it."""
_MOST_REMARKS = 14
_SHARED_RULES = (bugs.MISSING_BARRIER, bugs.DATA_RACE, bugs.DIVERGENT_BARRIER, bugs.UNINITIALISED_READ)
"""The checks after each key prove the plain cases of these, for all sizes. Then theirs is the one report."""


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    """The hazards, and a mark for each kernel that was not simulated to its end."""
    completed: int = 0
    """The number of kernels that were."""
    barriers: dict[Buffer | None, BarrierUse] = field(default_factory=dict)
    work: int = 0


def simulate(function: PrimFunc, values: Mapping[str, object]) -> Outcome:
    """Simulate a function. `values` may give integers for its parameters and symbolic sizes, by name."""
    outcome = Outcome()
    for root in kernels(function.body):
        try:
            kernel = _translate(function, root, values)
        except RecursionError:
            continue
        if not (kernel.is_pipelined or kernel.has_accesses):
            continue
        if kernel.launch.threads and kernel.launch.blocks:
            _explore(kernel, function, root.span, outcome)
        elif kernel.needs_simulation:
            outcome.findings.append(
                _skipped(kernel, function, Stop(root.span, "the size of a block is not known"))
            )
    if any(finding.rule in _SHARED_RULES for finding in outcome.findings):
        proved = {finding.rule for finding in without_simulation.check(function)}.intersection(_SHARED_RULES)
        outcome.findings = [finding for finding in outcome.findings if finding.rule not in proved]
    return outcome


def _statements(statement: Stmt) -> Iterator[Stmt]:
    yield statement
    for part in substatements(statement):
        yield from _statements(part)


def _translate(function: PrimFunc, root: Stmt, values: Mapping[str, object]) -> Kernel:
    outline = Outline()
    expressions = Terms(outline)
    _bind_examples(function, values, expressions)
    # A store to an Unknown target may go to any private buffer that the parser lost sight of.
    if any(
        isinstance(getattr(gap.span.node, "ctx", None), ast.Store) for gap in function.omissions if gap.is_gap
    ):
        expressions.aliased.update(
            item for item in function.escaped if isinstance(item, Buffer) and is_private(item)
        )
    # A scratch copy keeps the variables of the launch from counting as read.
    scratch = Terms(Outline())
    scratch.constants = expressions.constants
    kernel = Kernel(outline, expressions, Launch.of(root, scratch.constant))
    kernel.checks_memory = is_kernel(root) and Hazard.BARRIERS in function.hazards
    kernel.has_teams, kernel.escaped = Hazard.BARRIERS not in function.hazards, function.escaped
    _allocate(function, root, scratch, expressions.allocations)
    unfollowed = [omission.span for omission in function.omissions if omission.may_act]
    if kernel.has_teams:
        # A call whose result is used, such as one that makes a layout, can act only on what it is given.
        statements = {omission.span.node for omission in function.omissions if omission.is_gap}
        unfollowed = [span for span in unfollowed if span.node in statements]
        expressions.aliased.update(item for item in function.escaped if isinstance(item, Buffer))
    Translator(kernel, root, unfollowed).statement(function.body)
    for allocation in expressions.allocations.values():
        allocation.is_tracked &= allocation.space is not Space.GLOBAL or not kernel.signals_globally
    return kernel


def _bind_examples(function: PrimFunc, values: Mapping[str, object], expressions: Terms) -> None:
    for node in walk(function.params):
        given = values.get(node.name) if isinstance(node, Var | Buffer) else None
        numbers = [*given] if isinstance(given, list | tuple) else [given]
        integers = [int(number) for number in numbers if isinstance(number, int) and abs(number) < 2**63]
        if not integers or len(integers) < len(numbers):
            continue
        if isinstance(node, Var) and _holds_integers(node):
            expressions.constants[node] = integers[0]
        elif isinstance(node, Buffer) and _holds_integers(node):
            expressions.contents[node] = integers
        elif isinstance(node, Var) and node.dtype is None and integers[0] > 0:
            expressions.copy_sizes[node] = integers[0]


def _allocate(function: PrimFunc, root: Stmt, sizes: Terms, allocations: dict[Buffer, Storage]) -> None:
    for number, buffer in enumerate((param for param in function.params if isinstance(param, Buffer)), 1):
        size = None if buffer.ty.elem_offset else sizes.bytes_spanned(buffer)
        allocations[buffer] = Storage(
            buffer.name, Space.GLOBAL, number * GLOBAL_SPACING, size, is_tracked=False
        )
    buffers: list[Buffer] = []
    dynamic = None
    for statement in _statements(root):
        match statement:
            case AllocBuffer(buffer=buffer):
                buffers.append(buffer)
            case AttrStmt(attr_key=key, value=IntImm(value=size)) if key == DYNAMIC_SHARED_BYTES:
                dynamic = size
        buffers += block.alloc_buffers if (block := block_of(statement)) else ()
    shared = [buffer for buffer in buffers if (buffer.ty.storage_scope or "").startswith("shared")]
    start = FIRST_SHARED
    for buffer in sorted(shared, key=lambda buffer: sizes.bytes_spanned(buffer) is None):
        size = sizes.bytes_spanned(buffer) or (dynamic if buffer.ty.storage_scope == "shared.dyn" else None)
        if start + (size or MOST_TRACKED) < TENSOR_MEMORY:
            allocations[buffer] = Storage(buffer.name, Space.SHARED, start, size and min(size, MOST_TRACKED))
            start += ((size or MOST_TRACKED) // _GUARD + 2) * _GUARD


def _orders(groups: scheduler.Order) -> list[scheduler.Order]:
    """Return orders that each starve other warps. Warps with the same role usually have nearby numbers."""
    by_role, half = sorted(groups, key=lambda group: group[0].number), len(groups) // 2
    rotated = [[*by_role[half:], *by_role[:half]], [*by_role[half::-1], *by_role[:half:-1]]]
    return [by_role, by_role[::-1], *(rotated if len(groups) > 2 else ())]


def _teams(cluster: Cluster) -> list[set[int]]:
    """Group the warps that share a loop or a wait. The compiler's own barriers may keep them in step."""
    teams = [{warp.index} for warp in cluster.warps]
    waits = (warps for use in cluster.uses.values() for warps in use.waits.values())
    for warps in filter(None, (*waits, *cluster.visits.values())):
        met = [team for team in teams if any(warp.index in team for warp in warps)]
        teams = [set().union(*met), *(team for team in teams if team not in met)]
    return teams


def _explore(kernel: Kernel, function: PrimFunc, span: Span, outcome: Outcome) -> None:
    """Run the kernel until one order shows a hazard, or the budget is spent."""
    kernel.outline.translate()
    steps = flatten(kernel.outline, kernel.expressions.allocations.get)

    def run(groups: Sequence[set[int]], order: int, is_last: bool, budget: int) -> tuple[Cluster, bool]:
        # While a team waited for a slow copy, the others would run past the compiler's barriers.
        cluster = _start(kernel, order % 2 == 1 and not kernel.has_teams, is_last)
        warps = [[cluster.warps[index] for index in sorted(group)] for group in groups]
        has_ended = scheduler.run(cluster, steps, _orders(warps)[order], budget)
        outcome.work += cluster.work
        hazards = [*cluster.hazards.values()]
        if has_ended and not (hazards or cluster.stops):
            hazards += islice(chain(_unwritten_reads(cluster), _uncommitted_copies(cluster)), 1)
        outcome.findings += (_finding(kernel, hazard) for hazard in hazards)
        cluster.hazards = dict(enumerate(hazards))
        return cluster, has_ended

    everyone = range(len(_start(kernel, False, False).warps))
    groups = [{*everyone}] if kernel.has_teams else [{index} for index in everyone]
    first, has_ended = run(groups, 0, False, BUDGET - outcome.work)
    outcome.barriers |= first.uses
    stop = next(iter(first.stops.values()), None)
    stop = stop or (None if has_ended else Stop(span, "the kernel runs longer than the simulation"))
    outcome.completed += stop is None
    if first.hazards:
        return
    if stop and kernel.needs_simulation:
        outcome.findings.append(_skipped(kernel, function, stop))
    elif first.unsized:
        outcome.findings.append(_unsized(function, first))
    if kernel.has_teams and not stop:
        groups = _teams(first)
    orders = range(0 if kernel.has_teams else 1, 4 if len(groups) > 2 else 2)
    runs = [
        (order, False)
        for order in orders
        if kernel.is_pipelined and (len(groups) > 1 or not kernel.has_teams)
    ]
    runs[1:1] = [(0, True)] if (kernel.launch.clusters or 1) > 1 else []
    for at, (order, is_last) in enumerate(runs):
        # A short run is enough for the first rounds of a pipeline, where most wrong phases show.
        budget = _BUDGET_FOR_MORE_ORDERS - outcome.work
        if run(groups, order, is_last, max(budget, _LEAST_BUDGET if at == 0 else 0))[0].hazards:
            return


def _start(kernel: Kernel, has_slow_copies: bool, is_last: bool) -> Cluster:
    launch, slots = kernel.launch, kernel.outline.slots
    assert launch.blocks and launch.threads
    tensor_memory = Storage("tensor memory", Space.TENSOR, TENSOR_MEMORY, COLUMNS * COLUMN_BYTES)
    allocations = [*kernel.expressions.allocations.values(), tensor_memory]
    cluster = Cluster(launch.blocks, launch.threads, allocations, has_slow_copies, is_last)
    for warp in cluster.warps:
        registers: list[object] = [UNSET] * len(slots)
        for var in launch.ids.keys() & slots.keys():
            registers[slots[var]] = narrowed(launch.value(var, is_last, warp.block, warp.number), warp.alive)
        cluster.strands[warp] = [Strand(warp, warp.alive, registers)]
    return cluster


def _unwritten_reads(cluster: Cluster) -> Iterator[Incident]:
    for site, (warp, shadow, offsets) in cluster.unwritten_reads.items():
        if site.buffer and not shadow.has_unseen_writes and not any(map(shadow.writer, offsets.tolist())):
            message = f"{warp.name} reads a part of `{site.buffer.name}` that nothing writes"
            yield Incident(bugs.UNINITIALISED_READ, message, site)


def _uncommitted_copies(cluster: Cluster) -> Iterator[Incident]:
    """A bulk store is spared, since production's kernels end with one that they never commit."""
    for warp in cluster.warps:
        if warp.uncommitted and warp.last_copy:
            yield stories.never_committed(warp, warp.last_copy)


def _finding(kernel: Kernel, hazard: Incident) -> Finding:
    notes = [(site.span, text) for site, text in hazard.remarks][:_MOST_REMARKS]
    for site in dict.fromkeys([hazard.site, *(site for site, _ in hazard.remarks)]):
        notes += origins(kernel.outline, site.operands)
    stated = [
        f"{var.name} = {value}"
        for var, value in kernel.expressions.constants.items()
        if var in kernel.expressions.used
    ]
    message = hazard.message + (f" (when {', '.join(stated)})" if stated else "")
    return Finding(hazard.rule, message, hazard.site.span, tuple(dict.fromkeys(notes)))


def _skipped(kernel: Kernel, function: PrimFunc, stop: Stop) -> Finding:
    """Mark the place where the simulation stopped, with the parameters whose values would let it go on."""
    expressions, needed = kernel.expressions, sources(kernel.outline, stop.operands)
    names = [
        node.name
        for node in walk(function.params)
        if node in needed and node not in expressions.constants and node not in expressions.contents
        if isinstance(node, Var | Buffer) and _holds_integers(node)
    ]
    return skipped(f"synchronisation is not checked from here on, as {stop.reason}", stop.span, names)


def _unsized(function: PrimFunc, cluster: Cluster) -> Finding:
    used = {*walk(node for maps in cluster.unsized.values() for node in maps)}
    names = [
        each.name for each in function.params if isinstance(each, Var) and not each.dtype and each in used
    ]
    reason = "byte totals are not checked, as the size of this copy is not known"
    return skipped(reason, next(iter(cluster.unsized)).span, names)


def _holds_integers(parameter: Var | Buffer) -> bool:
    dtype = parameter.dtype if isinstance(parameter, Var) else parameter.ty.dtype
    return dtype is not None and is_integral(dtype)
