"""Short renderings of a nest and its parts, for hovers, hints and messages."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator

from ir_parser.affine.expressions import to_expr
from ir_parser.affine.polynomial import Integer, variables
from ir_parser.dialects.schedule.nest import Holder, LoopKind, Nest, NestBlock, NestLoop, buffers_of
from ir_parser.ir.expr import Var
from ir_parser.ir.printer import show

_MOST_LINES = 14
_SPELLINGS = {LoopKind.PARALLEL: "parallel", LoopKind.VECTORIZED: "vectorized", LoopKind.UNROLLED: "unroll"}


def show_extent(extent: Integer) -> str:
    if isinstance(extent, int):
        return str(extent)
    sizes = [head for head in variables(extent) if isinstance(head, Var)]
    return show(to_expr(extent, sizes[0].span)) if extent.is_known and sizes else "?"


def block_notes(block: NestBlock) -> list[str]:
    """Say what a block reads and writes, with the indices that primitives take."""
    return [
        f"{verb} {', '.join(f'{at}: `{item.name.text}`' for at, item in enumerate(buffers_of(uses)))}."
        for verb, uses in (("Reads", block.reads), ("Writes", block.writes))
        if uses
    ]


def outline(nest: Nest, focus: Collection[Hashable]) -> list[str]:
    """Return the lines of the loop nests that hold some loops or blocks, or else those of all the nests."""
    items = [item for key in focus if (item := nest.find(key))]
    paths = ((*nest.ancestors(item), item) for item in items)
    tops = {path[1].key for path in paths if len(path) > 1}
    shown = (item for item in nest.root.body if item and (item.key in tops or not tops))
    lines = [line for item in shown for line in _lines(item, "")]
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "..."]


def _lines(item: Holder, margin: str) -> Iterator[str]:
    if isinstance(item, NestBlock):
        yield f'{margin}block "{item.name.text}"{":" if item.body else ""}'
    else:
        chain = [item]
        while _is_serial(item) and len(item.body) == 1 and isinstance(inner := item.body[0], NestLoop):
            if not _is_serial(inner):
                break
            chain.append(item := inner)
        yield f"{margin}for {_header(chain)}:"
    for each in filter(None, item.body):
        yield from _lines(each, margin + "    ")


def _is_serial(loop: NestLoop) -> bool:
    return loop.kind in (LoopKind.SERIAL, None) and not loop.is_gap


def _header(chain: list[NestLoop]) -> str:
    first = chain[0]
    if first.is_gap:
        return "..."
    names, extents = ", ".join(loop.name for loop in chain), [show_extent(loop.extent) for loop in chain]
    if first.kind is LoopKind.BOUND:
        return f'{names} in thread_binding({extents[0]}, "{first.thread or "?"}")'
    spelling = _SPELLINGS.get(first.kind or LoopKind.SERIAL, "grid" if len(chain) > 1 else "range")
    return f"{names} in {spelling}({', '.join(extents)})"
