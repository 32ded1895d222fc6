"""The primitives that take a block apart or wrap it, and those of which only the arguments are checked."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from ir_parser.affine.polynomial import Integer, unknown, variable
from ir_parser.diagnostics.findings import count
from ir_parser.dialects.schedule import indices
from ir_parser.dialects.schedule.nest import (
    AxisKind,
    BlockAxis,
    BufferUse,
    Item,
    NestBlock,
    NestLoop,
    child_blocks,
    gap,
    nested,
)
from ir_parser.dialects.schedule.step import Missing, Step, primitive, title
from ir_parser.script.values import UNKNOWN, Value


def _follows(block: NestBlock, kind: AxisKind, loop: NestLoop) -> bool | None:
    """Whether any axis of a kind takes its value from a loop."""
    answers = {indices.depends_on(axis, loop) for axis in block.axes or () if axis.kind is kind}
    return True if True in answers else None if None in answers or block.axes is None else False


def _copied(loops: list[NestLoop], suffix: str, block: NestBlock) -> Item:
    copies = [replace(loop, name=loop.name + suffix, key=object()) for loop in loops]
    values: dict[Hashable, Integer] = {
        old.key: variable(new.key) for old, new in zip(loops, copies, strict=True)
    }
    return nested(copies, *indices.rebound((block,), values, {}))


def _require_init(step: Step, name: str, block: NestBlock) -> None:
    if block.has_init is False:
        raise step.refusal(name, f"{title(block)} has no `T.init`, so it is not a reduction to take apart")


@primitive("decompose_reduction(block: block, loop: loop)")
def _decompose_reduction(step: Step) -> Value:
    nest, block, loop = step.nest, step.block(), step.loop()
    if block is None or block is nest.root:
        step.nest = nest.names_only()
        return Missing.BLOCK
    _require_init(step, "block", block)
    loops = nest.loops_around(block)
    if loop and loop not in loops:
        raise step.refusal("loop", f"{step.quoted('loop')} is not a loop around {title(block)}")
    at = loops.index(loop) if loop else 0
    if outer := next((each for each in loops[:at] if _follows(block, AxisKind.REDUCTION, each)), None):
        message = f"{step.quoted('loop')} lies inside the reduction loop `{outer.name}`"
        raise step.refusal("loop", f"{message}, where the result cannot be initialised")
    spatial = block.axes and tuple(axis for axis in block.axes if axis.kind is AxisKind.SPATIAL)
    init = NestBlock(block.name.extended("_init"), spatial, (), block.writes, made_by=step.span)
    # The update reads what it accumulates, and TVM lists that first.
    reads = (
        None if block.reads is None or block.writes is None else indices.merged([*block.writes, *block.reads])
    )
    update = replace(
        block, name=block.name.extended("_update"), reads=reads, has_init=False, made_by=step.span
    )
    nest = nest.replacing(block, update)
    if loop is None:
        step.nest = nest.replacing(update, init, update).without_loops()
    else:
        uses = [_follows(block, AxisKind.SPATIAL, each) for each in loops[at:]]
        kept = [each for each, is_used in zip(loops[at:], uses, strict=True) if is_used]
        unbound = replace(init, axes=spatial and tuple(axis._replace(binding=unknown()) for axis in spatial))
        first = gap(unbound) if None in uses else _copied(kept, "_init", init)
        step.nest = nest.replacing(loop, first, nest.find(loop.key))
    return init


@primitive("rfactor(loop: loop, factor_axis: int)")
def _rfactor(step: Step) -> Value:
    nest, loop = step.nest, step.loop()
    blocks = list(child_blocks(loop)) if loop else []
    if loop is None or len(blocks) != 1:
        step.nest = nest.names_only()
        return Missing.BLOCK
    [block], axis = blocks, step["factor_axis"]
    _require_init(step, "loop", block)
    if _follows(block, AxisKind.SPATIAL, loop):
        raise step.refusal("loop", f"{step.quoted('loop')} is not a reduction loop of {title(block)}")
    for buffer, _ in block.writes or ():
        rank = None if buffer.shape is None else len(buffer.shape)
        if rank is not None and isinstance(axis, int) and not -rank - 1 <= axis <= rank:
            message = f"`{buffer.name.text}` has {count(rank, 'dimension')}"
            raise step.bad_argument("factor_axis", f"{message}, so the new one must be at most {rank}")
    loops = nest.loops_around(block)
    reduces = [each is not loop and _follows(block, AxisKind.REDUCTION, each) for each in loops]
    # The partial results are named after the buffers, as in `C.rf`.
    partial = block.writes and tuple(
        BufferUse(replace(buffer, name=buffer.name.extended(".rf"), shape=None, is_parameter=False))
        for buffer, _ in block.writes
    )
    reads = block.reads and tuple(BufferUse(use.buffer) for use in block.reads)
    first = NestBlock(
        block.name.extended("_rf"), None, reads, partial, has_init=any(reduces) or None, made_by=step.span
    )
    spatial = (each for each in block.axes or () if each.kind is AxisKind.SPATIAL)
    axes = block.axes and (BlockAxis(object(), AxisKind.REDUCTION, loop.extent, variable(loop.key)), *spatial)
    second = replace(block, axes=axes, reads=partial)
    if None in reduces or any(len(each.body) > 1 for each in loops):
        step.nest = nest.replacing(block, first, second).without_loops()
    else:
        kept = [each for each, is_dropped in zip(loops, reduces, strict=True) if not is_dropped]
        step.nest = nest.replacing(loops[0], _copied(loops, "", first), nested(kept, second))
    return first


@primitive("blockize(target, preserve_unit_iters=True)")
def _blockize(step: Step) -> Value:
    loop = step.loop("target")
    blocks = list(child_blocks(loop)) if loop else []
    if loop is None or len(blocks) != 1:
        step.nest = step.nest.names_only()
        return Missing.BLOCK
    [block] = blocks
    reads, writes = (
        side and tuple(BufferUse(use.buffer) for use in side) for side in (block.reads, block.writes)
    )
    may_reduce = block.has_init is not False
    inner = replace(block, axes=None, reads=None if may_reduce else block.reads, has_init=None)
    body = (step.nest.replacing(block, inner).find(loop.key),)
    has_init = None if may_reduce else False
    outer = NestBlock(block.name.extended("_o"), None, reads, writes, has_init, body, made_by=step.span)
    # A reduction's initialiser may move out, into a block of its own.
    step.nest = replace(
        step.nest.replacing(loop, outer), has_all_blocks=step.nest.has_all_blocks and not may_reduce
    )
    return outer


@primitive("reorder_block_iter_var(block: handle, new_order: list)")
def _reorder_axes(step: Step) -> Value:
    block = step.block()
    step.nest = step.nest.mapping(
        lambda each: each if block and each.key is not block.key else replace(each, axes=None)
    )
    return None


@primitive("decompose_padding(block: block, loop: loop)")
def _decompose_padding(step: Step) -> Value:
    block, loop = step.block(), step.loop()
    if block and loop and not step.nest.is_within(block, loop):
        raise step.refusal("loop", f"{step.quoted('loop')} is not a loop around {title(block)}")
    step.nest = step.nest.names_only()
    return Missing.BLOCK


@primitive("fuse_reduction_epilogue(reduction_block: block, epilogue_block: block)")
def _fuse_epilogue(step: Step) -> Value:
    epilogue = step.block("epilogue_block")
    if epilogue is None or epilogue is step.nest.root:
        step.nest = step.nest.names_only()
    else:
        rest = step.nest.replacing(epilogue).without_loops()
        step.nest = rest.mapping(lambda each: replace(each, reads=None, writes=None))
    return None


@primitive("transform_block_layout(block: block, index_map)", "pad_einsum(block: block, padding: list)")
def _per_axis(step: Step) -> Value:
    block = step.block()
    if block and block.axes is not None:
        has = f"{title(block)} has {count(len(block.axes), 'axis', 'axes')}"
        if step.primitive == "transform_block_layout":
            step.require_index_map(len(block.axes), has)
        elif isinstance(padding := step["padding"], list) and len(padding) != len(block.axes):
            raise step.bad_argument("padding", f"this pads {count(len(padding), 'axis', 'axes')}, but {has}")
    return _not_modelled(step)


@primitive(
    "tensorize(block_or_loop: either, tensor_intrin: str, preserve_unit_iters=True)",
    "unsafe_hide_buffer_access(block: handle, buf_type: str, buf_index_array: list)",
    "set_axis_separator(block: block, buffer: buffer, axis_separators)",
)
def _not_modelled(step: Step) -> Value:
    step.nest = step.nest.names_only()
    return UNKNOWN
