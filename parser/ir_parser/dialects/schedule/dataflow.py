"""Which blocks of one scope feed which. An answer is None where a block's buffers are not known."""

from __future__ import annotations

from ir_parser.dialects.schedule.nest import AxisKind, Nest, NestBlock, NestBuffer, buffers_of


def _known_siblings(nest: Nest, block: NestBlock) -> list[NestBlock] | None:
    siblings = nest.siblings(block)
    is_known = all(each.reads is not None and each.writes is not None for each in siblings)
    return siblings if is_known and nest.has_all_blocks else None


def _feeds(first: NestBlock, second: NestBlock) -> bool:
    return not set(buffers_of(first.writes)).isdisjoint(buffers_of(second.reads))


def _overwrites(first: NestBlock, second: NestBlock) -> bool:
    return not set(buffers_of(first.writes)).isdisjoint(buffers_of(second.writes))


def _position(siblings: list[NestBlock], block: NestBlock) -> int:
    return next(index for index, each in enumerate(siblings) if each.key is block.key)


def producers(nest: Nest, block: NestBlock) -> list[NestBlock] | None:
    """Return the earlier blocks that write what a block reads or writes."""
    siblings = _known_siblings(nest, block)
    earlier = siblings[: _position(siblings, block)] if siblings else []
    return siblings and [each for each in earlier if _feeds(each, block) or _overwrites(each, block)]


def consumers(nest: Nest, block: NestBlock) -> list[NestBlock] | None:
    """Return the later blocks that read or write what a block writes."""
    siblings = _known_siblings(nest, block)
    later = siblings[_position(siblings, block) + 1 :] if siblings else []
    return siblings and [each for each in later if _feeds(block, each) or _overwrites(block, each)]


def readers_after(nest: Nest, block: NestBlock) -> list[NestBlock] | None:
    """Return the later blocks that read what a block writes."""
    found = consumers(nest, block)
    return found and [each for each in found if _feeds(block, each)]


def writers(nest: Nest, block: NestBlock, buffer: NestBuffer) -> list[NestBlock] | None:
    """Return the blocks that write a buffer, in the scope of `block`."""
    siblings = _known_siblings(nest, block)
    return siblings and [each for each in siblings if buffer in buffers_of(each.writes)]


def output_of(block: NestBlock) -> NestBuffer | None:
    """Return a parameter of the function that the block writes."""
    return next((buffer for buffer in buffers_of(block.writes) if buffer.is_parameter), None)


def is_reduction(block: NestBlock) -> bool:
    return bool(block.has_init) or any(axis.kind is AxisKind.REDUCTION for axis in block.axes or ())
