"""Turns an outline into a flat list of steps, in which branches and loops are jumps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ir_parser.checks.sync.machine.cluster import Cluster, Step, Undecidable
from ir_parser.checks.sync.machine.lanes import mask_of
from ir_parser.checks.sync.machine.memory import Storage
from ir_parser.checks.sync.machine.warps import Pace, Strand
from ir_parser.checks.sync.program.arithmetic import reader
from ir_parser.checks.sync.program.outline import Action, Control, Item, Jump, Outline
from ir_parser.ir.expr import Buffer

_CONVERGENCE_COST = 8


@dataclass(slots=True)
class _Labels:
    rest: int = 0
    end: int = 0


def converge(cluster: Cluster, strand: Strand) -> bool:
    """Order what the lanes of a strand have done before what any of them does next."""
    if strand is not cluster.strands[strand.warp][0] and strand.pace is Pace.AHEAD:
        strand.position, strand.pace = strand.position - 1, Pace.HELD
        return True
    cluster.publish(strand.warp, strand.mask, strand.warp.clock)
    return False


def flatten(outline: Outline, allocation_of: Callable[[Buffer], Storage | None]) -> list[tuple[Step, int]]:
    """Return each step with its cost."""
    steps: list[tuple[Step, int]] = []
    labels: dict[Control, _Labels] = {}

    def add_all(items: Sequence[Item], loop: Control | None) -> None:
        has_converged = False
        for item in items:
            before = len(steps)
            if isinstance(item, Action):
                steps.extend([(item.step, item.cost)] if item.step else [])
            elif isinstance(item, Jump):
                if loop:
                    steps.append((_jump(labels[loop], is_to_end=item is Jump.BREAK), 1))
            elif isinstance(item, Control) and item.is_needed:
                add_control(item, item if item.is_loop else loop)
            elif (isinstance(item, str) or item.converges) and not has_converged:
                steps.append((converge, _CONVERGENCE_COST))
                has_converged = True
                continue
            has_converged &= len(steps) == before

    def add_control(control: Control, loop: Control | None) -> None:
        own = labels[control] = _Labels()
        # A jump that may or may not be taken leaves the rest of its loop unknown too.
        skipped = loop if control.jumps and loop else control
        skip = _skip(outline, control, skipped, labels[skipped], allocation_of)
        start = len(steps)
        steps.append((_test(control, own, skip), control.cost))
        add_all(control.body, loop)
        if control.rest and not control.is_loop:
            steps.append((_jump(own, is_to_end=True), 1))
        own.rest = len(steps)
        add_all(control.rest, loop)
        if control.is_loop:
            steps.append((_jump(_Labels(end=start), is_to_end=True), 1))
        own.end = len(steps)

    add_all(outline.items, None)
    return steps


def _jump(labels: _Labels, is_to_end: bool) -> Step:
    def step(cluster: Cluster, strand: Strand) -> None:
        strand.position = labels.end if is_to_end else labels.rest

    return step


def _test(control: Control, labels: _Labels, skip: Step) -> Step:
    condition, is_loop = reader(control.condition), control.is_loop

    def step(cluster: Cluster, strand: Strand) -> bool | None:
        value = condition(strand)
        if value is None:
            return skip(cluster, strand)
        failing = strand.mask & ~mask_of(value)
        if failing == strand.mask:
            strand.position = labels.end if is_loop else labels.rest
        elif failing:
            cluster.strands[strand.warp].append(strand.split(failing, labels.end if is_loop else labels.rest))
            return True
        return False

    return step


def _skip(
    outline: Outline,
    cause: Control,
    skipped: Control,
    labels: _Labels,
    allocation_of: Callable[[Buffer], Storage | None],
) -> Step:
    """Pass over code that may or may not run, if it has no part in the synchronisation."""
    slots = [outline.slots[variable] for variable in skipped.assigned if variable in outline.slots]
    written = {allocation_of(buffer) if buffer else None for buffer in skipped.written}

    def step(cluster: Cluster, strand: Strand) -> None:
        if skipped.synchronises or (skipped.is_loop and skipped.polls):
            raise Undecidable(cause.span, f"`{cause.span.text()}` {cause.obstacle}", *cause.operands)
        for slot in slots:
            strand.registers[slot] = None
        for allocation in written:
            cluster.memory.forget(allocation)
        if skipped.converges:
            cluster.publish(strand.warp, strand.mask, strand.warp.clock)
        strand.position = labels.end

    return step
