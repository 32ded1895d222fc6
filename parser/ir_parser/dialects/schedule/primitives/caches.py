"""The primitives that add a block which copies a buffer, and those that change a buffer."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ir_parser.affine.polynomial import Integer, unknown, variable
from ir_parser.diagnostics.findings import count
from ir_parser.dialects.schedule import dataflow, indices
from ir_parser.dialects.schedule.nest import (
    AxisKind,
    BlockAxis,
    BufferUse,
    Holder,
    IndexRun,
    Nest,
    NestBlock,
    NestBuffer,
    NestLoop,
    buffers_of,
    gap,
    nested,
)
from ir_parser.dialects.schedule.step import Missing, Step, primitive, titles
from ir_parser.ir.types import parse_dtype
from ir_parser.script.values import UNKNOWN, Value


@primitive(
    "cache_read(block: block, read_buffer_index: buffer, storage_scope: scope, consumer_blocks: blocks=None)",
    "cache_write(block: block, write_buffer_index: buffer, storage_scope: scope, "
    "consumer_blocks: blocks=None)",
)
def _cache(step: Step) -> Value:
    side = step.primitive.removeprefix("cache_")
    nest, block = step.nest, step.block()
    scope, use = step.scope(), step.access(f"{side}_buffer_index", side)
    writers = dataflow.writers(nest, block, use.buffer) if block and use else None
    if use and writers and len(writers) > 1:
        message = f"`{use.buffer.name.text}` can be cached only while one block writes it"
        raise step.refusal("block", f"{message}, but {titles(writers)} writing it")
    home = nest.scope_of(block) if block else None
    if not (block and use and scope and home) or writers is None or step["consumer_blocks"] not in (None, []):
        return _add_unplaced(step, use, f"_{scope}" if scope else None)
    buffer = use.buffer
    holder, position, region = _site(nest, home, buffer, writers[0] if writers else None)
    # Where the copy is made once, TVM shrinks the cache to the region that is copied.
    is_whole = region == _whole(buffer) and home is nest.root
    is_kept = is_whole or isinstance(holder, NestLoop)
    cache = NestBuffer(buffer.name.extended(f"_{scope}"), buffer.shape if is_kept else _blank(buffer), scope)

    def cached(each: BufferUse) -> BufferUse:
        return BufferUse(cache, each.region if is_kept else None) if each.buffer is buffer else each

    if side == "read":
        readers = {each.key for each in nest.blocks if nest.is_within(each, home)}
        if writers:
            later = dataflow.readers_after(nest, writers[0]) or []
            readers = {key for each in later for key in _keys_within(nest, each)}
        changed = nest.mapping(lambda each: _using(each, cached, None) if each.key in readers else each)
    else:
        inside = _keys_within(nest, block)
        changed = nest.mapping(lambda each: _using(each, cached, cached) if each.key in inside else each)
    source, target = (buffer, cache) if side == "read" else (cache, buffer)
    stage, loops = _copy(step, cache, source, target, region if is_kept else None)
    is_counted = nest.has_loops and buffer.shape is not None
    step.nest = changed.inserting(holder, position, nested(loops, stage) if is_counted else gap(stage))
    return stage


def _keys_within(nest: Nest, block: NestBlock) -> Collection[object]:
    return {block.key, *(each.key for each in nest.blocks if block.body and nest.is_within(each, block))}


def _whole(buffer: NestBuffer) -> tuple[IndexRun, ...] | None:
    return None if buffer.shape is None else tuple(IndexRun(0, size) for size in buffer.shape)


def _blank(buffer: NestBuffer) -> tuple[Integer, ...] | None:
    return buffer.shape and tuple(unknown() for _ in buffer.shape)


def _site(
    nest: Nest, home: NestBlock, buffer: NestBuffer, writer: NestBlock | None
) -> tuple[Holder, int, tuple[IndexRun, ...] | None]:
    """Return the body and position where a copy goes, before the first reader, and the region to copy."""
    if writer is None:
        return home, 0, _whole(buffer) if home is nest.root and home.reads is None else None
    path = [*nest.ancestors(writer), writer]
    holder: Holder = home
    position = len(home.body)
    if readers := dataflow.readers_after(nest, writer):
        other = [*nest.ancestors(readers[0]), readers[0]]
        depth = next(at for at, (a, b) in enumerate(zip(path, other, strict=False)) if a is not b)
        holder, position = other[depth - 1], other[depth - 1].body.index(other[depth])
    use = next(use for use in writer.writes or () if use.buffer is buffer)
    region = indices.per_iteration(nest, writer, use, holder).region
    sizes = zip(region or (), buffer.shape or (), strict=False)
    is_inside = all(indices.lies_inside(run, size, nest.extents) for run, size in sizes)
    return holder, position, region if is_inside else None


def _using(
    block: NestBlock,
    read: Callable[[BufferUse], BufferUse],
    write: Callable[[BufferUse], BufferUse] | None,
) -> NestBlock:
    writes = block.writes and tuple(map(write, block.writes)) if write else block.writes
    return replace(block, reads=block.reads and tuple(map(read, block.reads)), writes=writes)


def _copy(
    step: Step, cache: NestBuffer, source: NestBuffer, target: NestBuffer, region: tuple[IndexRun, ...] | None
) -> tuple[NestBlock, list[NestLoop]]:
    sizes = cache.shape or ()
    runs = region if region and len(region) == len(sizes) else [IndexRun(unknown(), unknown()) for _ in sizes]
    loops = [NestLoop(f"ax{index}", run.extent) for index, run in enumerate(runs)]
    axes = tuple(
        BlockAxis(object(), AxisKind.SPATIAL, size, run.start + variable(loop.key))
        for size, run, loop in zip(sizes, runs, loops, strict=True)
    )
    if cache.shape is None:
        return NestBlock(cache.name, None, (BufferUse(source),), (BufferUse(target),), made_by=step.span), []
    if not step.nest.has_loops:
        axes = tuple(axis._replace(binding=unknown()) for axis in axes)
    point = tuple(IndexRun(variable(axis.key), 1) for axis in axes) if source.shape == target.shape else None
    uses = (BufferUse(source, point),), (BufferUse(target, point),)
    return NestBlock(cache.name, axes, *uses, made_by=step.span), loops


def _add_unplaced(step: Step, use: BufferUse | None, suffix: str | None) -> Value:
    """Add a copy of which only the name is known. Any block that used the buffer may now use the copy."""
    block = step.block()
    home = step.nest.scope_of(block) if block else None
    if not (home and use and use.buffer.name.text and suffix):
        step.nest = step.nest.names_only()
        return Missing.BLOCK

    def forgetful(each: NestBlock) -> NestBlock:
        reads, writes = (
            None if use.buffer in buffers_of(side) else side for side in (each.reads, each.writes)
        )
        return replace(each, reads=reads, writes=writes)

    stage = NestBlock(use.buffer.name.extended(suffix), made_by=step.span)
    step.nest = step.nest.mapping(forgetful).inserting(home, 0, stage).without_loops()
    return stage


@primitive(
    "reindex_cache_read(block: block, read_buffer_index: int, storage_scope: scope, index_map)",
    "reindex_cache_write(block: block, write_buffer_index: int, storage_scope: scope, index_map)",
    "read_at(loop: loop, block: handle, read_buffer_index: int, storage_scope: scope)",
    "write_at(loop: loop, block: handle, write_buffer_index: int, storage_scope: scope)",
)
def _cache_elsewhere(step: Step) -> Value:
    side = "read" if "read_buffer_index" in step.arguments else "write"
    scope = step.scope()
    return _add_unplaced(step, step.access(f"{side}_buffer_index", side), f"_{scope}" if scope else None)


@primitive("reindex(block: block, buffer: buffer)")
def _reindex(step: Step) -> Value:
    step.access("buffer")
    step.nest = step.nest.names_only()
    return Missing.BLOCK


@primitive("cache_inplace(block: block, read_buffer_index: buffer, storage_scope: scope)")
def _cache_inplace(step: Step) -> Value:
    step.scope()
    if not isinstance(step["read_buffer_index"], str):
        step.access("read_buffer_index", "read")
    step.nest = step.nest.names_only()
    return [Missing.BLOCK, Missing.BLOCK]


@primitive("cache_index(block: block, storage_scope: scope, cse_thresh: int=0)")
def _cache_index(step: Step) -> Value:
    step.scope()
    step.nest = step.nest.names_only()
    return UNKNOWN


def _change_buffer(
    step: Step, use: BufferUse | None, change: Callable[[BufferUse], BufferUse] | None
) -> None:
    """Restate every use of a buffer, or of any buffer if it is not known which one changes."""
    if use is None or change is None:
        step.nest = step.nest.mapping(lambda block: replace(block, reads=None, writes=None))
        return

    def restated(each: BufferUse) -> BufferUse:
        return change(each) if each.buffer is use.buffer else each

    step.nest = step.nest.mapping(lambda block: _using(block, restated, restated))


@primitive("set_scope(block: block, buffer_index: buffer, storage_scope: scope)")
def _set_scope(step: Step) -> Value:
    use, scope = step.access("buffer_index", "write"), step.scope()
    if not (use and scope):
        _change_buffer(step, None, None)
    elif use.buffer.scope != scope:
        if use.buffer.is_parameter:
            message = f"`{use.buffer.name.text}` is a parameter of the function, so its scope cannot change"
            raise step.refusal("buffer_index", message)
        moved = replace(use.buffer, name=use.buffer.name.extended(f"_{scope}"), scope=scope)
        _change_buffer(step, use, lambda each: each._replace(buffer=moved))
    return None


@primitive("unsafe_set_dtype(block: block, buffer_index: int, dtype: str)")
def _set_dtype(step: Step) -> Value:
    step.access("buffer_index", "write")
    if isinstance(dtype := step["dtype"], str) and dtype and parse_dtype(dtype) is None:
        raise step.bad_argument("dtype", f'"{dtype[:60]}" is not a dtype that TVM knows')
    return None


@primitive("storage_align(block: block, buffer_index: int, axis: int, factor: int, offset: int)")
def _storage_align(step: Step) -> Value:
    use, axis = step.access("buffer_index", "write"), step["axis"]
    shape = use.buffer.shape if use else None
    if use and shape is not None and isinstance(axis, int) and not -len(shape) <= axis < len(shape):
        message = f"`{use.buffer.name.text}` has {count(len(shape), 'dimension')}, so it has no axis {axis}"
        raise step.bad_argument("axis", message)
    if isinstance(factor := step["factor"], int) and factor <= 0:
        raise step.bad_argument("factor", f"the factor must be positive, but this is {factor}")
    return None


@primitive(
    "transform_layout(block: block, buffer: buffer, index_map, pad_value=None, *, "
    "assume_injective_transform=False)"
)
def _transform_layout(step: Step) -> Value:
    use = step.access("buffer")
    if use and use.buffer.shape is not None:
        rank = len(use.buffer.shape)
        step.require_index_map(rank, f"`{use.buffer.name.text}` has {count(rank, 'dimension')}")
    reshaped = BufferUse(replace(use.buffer, shape=None)) if use else None
    _change_buffer(step, use, (lambda each: reshaped) if reshaped else None)
    step.nest = replace(step.nest, has_signature=False)
    if step["pad_value"] is not None:
        # TVM may rewrite the writer's loops, or add a block that fills the padding.
        step.nest = step.nest.names_only()
    return None


@primitive("annotate_buffer_access(block: handle, buffer_index: int, buf_type: str, gen_new_ranges)")
def _annotate_access(step: Step) -> Value:
    side = step["buf_type"]
    _change_buffer(step, step.access("buffer_index", side), lambda each: BufferUse(each.buffer))
    return None


@primitive("rolling_buffer(block: block, write_buffer_index: int)")
def _rolling_buffer(step: Step) -> Value:
    step.access("write_buffer_index", "write")
    step.nest = step.nest.mapping(lambda block: replace(block, axes=None))
    _change_buffer(step, None, None)
    return None
