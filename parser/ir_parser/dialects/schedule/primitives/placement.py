"""The primitives that move a block under a loop, or inline it into its neighbours."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from ir_parser.affine.polynomial import Integer, as_atom, is_known, unknown, variable
from ir_parser.dialects.schedule import dataflow, indices
from ir_parser.dialects.schedule.nest import (
    AxisKind,
    BufferUse,
    IndexRun,
    Item,
    Nest,
    NestBlock,
    NestLoop,
    buffers_of,
    gap,
    nested,
)
from ir_parser.dialects.schedule.step import Step, primitive, title, titles
from ir_parser.script.values import Value

_ARGUMENTS = "(block: block, loop: loop, preserve_unit_loops=False, index: int=-1)"


@primitive(f"compute_at{_ARGUMENTS}", f"reverse_compute_at{_ARGUMENTS}")
def _compute_at(step: Step) -> Value:
    nest, block, loop = step.nest, step.block(), step.loop()
    is_forward = step.primitive == "compute_at"
    if block and is_forward:
        _require_intermediate(step, block, "reverse_compute_at")
    if block and loop and nest.is_within(block, loop):
        raise step.refusal("loop", f"{title(block)} is already inside {step.quoted('loop')}")
    before = dataflow.producers(nest, block) if block else None
    after = dataflow.consumers(nest, block) if block else None
    if not (block and loop) or before is None or after is None or nest.scope_of(block) != nest.scope_of(loop):
        step.nest = nest.without_loops()
        return None
    needed = after if is_forward else before
    if not needed:
        # TVM moves the block all the same, even past the blocks that use it.
        step.nest = nest.names_only()
        return None
    if outside := [each for each in needed if not nest.is_within(each, loop)]:
        role, other = ("consumer", before) if is_forward else ("producer", after)
        message = (
            f"{step.quoted('loop')} must hold every {role} of {title(block)}, but {titles(outside)} outside"
        )
        if any(nest.is_within(each, loop) for each in other):
            message += f"; use `{'reverse_compute_at' if is_forward else 'compute_at'}` for this loop"
        raise step.refusal("loop", message)
    position = _position(step, loop, before, after)
    if position is None:
        step.nest = nest.without_loops()
    else:
        moved = _under_new_loops(step, block, _domains(nest, block, loop, needed, is_forward))
        step.nest = nest.replacing(block).inserting(loop, position, moved)
    return None


def _require_intermediate(step: Step, block: NestBlock, alternative: str) -> None:
    if output := dataflow.output_of(block):
        message = f"{title(block)} writes the function's output `{output.name.text}`, and so has to stay"
        is_consumer = dataflow.producers(step.nest, block)
        advice = f"; `{alternative}` moves a consumer to its producer" if is_consumer else ""
        raise step.refusal("block", message + advice)


def _position(step: Step, loop: NestLoop, before: list[NestBlock], after: list[NestBlock]) -> int | None:
    """Return where in a loop's body the block goes, which is between its producers and its consumers."""

    def holding(blocks: list[NestBlock]) -> list[int]:
        keys = {each.key for block in blocks for each in (*step.nest.ancestors(block), block)}
        return [at for at, item in enumerate(loop.body) if item and item.key in keys]

    first, last = max(holding(before), default=-1) + 1, min(holding(after), default=len(loop.body))
    index = step["index"]
    if not isinstance(index, int) or first > last or None in loop.body:
        return first if first == last else None
    if index not in (-1, -2) and not first <= index <= last:
        raise step.bad_argument("index", f"`index` must be -1, -2, or from {first} to {last} here")
    return {-1: last, -2: first}.get(index, index)


def _domains(
    nest: Nest, block: NestBlock, loop: NestLoop, others: list[NestBlock], is_forward: bool
) -> dict[Hashable, IndexRun] | None:
    """Return the values of the block's axes that one iteration of the loop needs or provides."""
    own = block.writes if is_forward else block.reads
    shared = buffers_of(own)
    wanted = indices.merged(
        indices.per_iteration(nest, other, use, loop)
        for other in others
        for use in (other.reads if is_forward else other.writes) or ()
        if use.buffer in shared
    )
    sizes = {axis.key: axis.extent for axis in block.axes or ()}
    domains: dict[Hashable, IndexRun] = {}
    for use in wanted:
        provided = next(each.region for each in indices.merged(own or ()) if each.buffer is use.buffer)
        if provided is None or use.region is None or len(provided) != len(use.region):
            return None
        for (index, extent), run in zip(provided, use.region, strict=True):
            atom = as_atom(index)
            if extent == 1 and isinstance(index, int):
                continue
            if extent != 1 or atom is None or atom.head not in sizes:
                return None
            domains[atom.head] = indices.covering([run, domains.get(atom.head, run)])
    for key, run in domains.items():
        if not indices.lies_inside(run, sizes[key], nest.extents) and run.extent != 1:
            return None
    return domains


def _under_new_loops(step: Step, block: NestBlock, domains: dict[Hashable, IndexRun] | None) -> Item:
    keeps_units, old = step["preserve_unit_loops"], block.axes or ()
    runs = [(domains or {}).get(axis.key, IndexRun(0, axis.extent)) for axis in old]
    is_counted = isinstance(keeps_units, bool) and all(is_known(run.extent) for run in runs)
    if domains is None or block.axes is None or not is_counted:
        unbound = block.axes and tuple(axis._replace(binding=unknown()) for axis in block.axes)
        return gap(replace(block, axes=unbound))
    loops: list[NestLoop] = []
    axes = []
    for axis, (start, extent) in zip(old, runs, strict=True):
        if keeps_units or extent != 1:
            loops.append(NestLoop(f"ax{len(loops)}", extent))
            start += variable(loops[-1].key)
        axes.append(axis._replace(binding=start))
    return nested(loops, replace(block, axes=tuple(axes)))


def _inlinable(step: Step) -> NestBlock | None:
    block = step.block()
    if block and dataflow.is_reduction(block):
        raise step.refusal("block", f"{title(block)} is a reduction, which cannot be inlined")
    if block is None or block is step.nest.root or block.body:
        step.nest = step.nest.names_only()
        return None
    return block


@primitive("compute_inline(block: block)")
def _compute_inline(step: Step) -> Value:
    block = _inlinable(step)
    if block is None:
        return None
    _require_intermediate(step, block, "reverse_compute_inline")
    if len(block.writes or ()) > 1:
        raise step.refusal("block", f"{title(block)} writes several buffers, so it cannot be inlined")
    written = block.writes[0] if block.writes else None

    def inlined(reader: NestBlock) -> NestBlock:
        if written and written.buffer not in buffers_of(reader.reads):
            return reader
        if not (written and reader.reads and block.reads is not None and _are_inferred(block, reader)):
            return replace(reader, reads=None)
        reads = (
            each
            for use in reader.reads
            for each in (_renamed(block.reads, written, use) if use.buffer is written.buffer else [use])
        )
        return replace(reader, reads=indices.merged(reads))

    step.nest = step.nest.replacing(block).mapping(inlined)
    return None


@primitive("reverse_compute_inline(block: block)")
def _reverse_compute_inline(step: Step) -> Value:
    block = _inlinable(step)
    if block is None:
        return None
    found = dataflow.producers(step.nest, block)
    if found == []:
        advice = "; `compute_inline` moves a producer into its consumers"
        is_producer = dataflow.consumers(step.nest, block)
        message = f"{title(block)} has no producer to be inlined into{advice if is_producer else ''}"
        raise step.refusal("block", message)
    for producer in found or ():
        reduces = any(axis.kind is AxisKind.REDUCTION for axis in producer.axes or ())
        if reduces and not producer.body and {*buffers_of(producer.writes)} & {*buffers_of(block.reads)}:
            message = f"{title(block)} cannot be inlined into {title(producer)}, which is a reduction"
            raise step.refusal("block", f"{message}; `reverse_compute_at` moves it under that block's loops")
    step.nest = step.nest.replacing(block)
    if found is None or len(found) > 1 or found[0].body or len(found[0].writes or ()) != 1:
        step.nest = step.nest.mapping(lambda each: replace(each, reads=None, writes=None))
        return None
    [producer], [written] = found, found[0].writes or ()
    read = next((use for use in block.reads or () if use.buffer is written.buffer), BufferUse(written.buffer))
    others = _renamed((use for use in block.reads or () if use is not read), read, written)
    at = buffers_of(block.reads).index(written.buffer) if read in (block.reads or ()) else 0
    reads = indices.merged([*others[:at], *(producer.reads or ()), *others[at:]])
    is_sure = _are_inferred(block, producer) and not dataflow.is_reduction(producer)
    writes = tuple(_renamed(block.writes or (), read, written))
    step.nest = step.nest.replacing(
        producer, replace(producer, reads=reads if is_sure else None, writes=writes)
    )
    return None


def _are_inferred(*blocks: NestBlock) -> bool:
    return all(block.is_inferred and not block.body for block in blocks)


def _renamed(uses: Iterable[BufferUse], own: BufferUse, other: BufferUse) -> list[BufferUse]:
    """Restate one block's uses in the axes of another, given how each of them indexes the same buffer."""
    values: dict[Hashable, Integer] = {}
    is_known_for_all = own.region is not None and len(own.region) == len(other.region or ())
    for (index, extent), run in zip(own.region or (), other.region or (), strict=False):
        atom = as_atom(index)
        if atom and not atom.operands and extent == run.extent == 1:
            values[atom.head] = run.start
        else:
            is_known_for_all = False
    return [indices.substituted(use, values) if is_known_for_all else BufferUse(use.buffer) for use in uses]
