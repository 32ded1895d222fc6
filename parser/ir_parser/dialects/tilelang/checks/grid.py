"""How the blocks of a grid divide a global tensor: swapped indices, overlaps, and parts that are left out."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ir_parser.affine.intervals import Box, interval
from ir_parser.affine.polynomial import ONE, Integer, Polynomial, variables
from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks import fragments
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses
from ir_parser.dialects.tilelang.checks.kernels import KernelBody, box_of
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.values import GLOBAL, is_device_value
from ir_parser.dialects.tir.handlers.access import integer
from ir_parser.ir.expr import Binary, Buffer, Expr, Opaque, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node, walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Bind, BufferStore, For, IfThenElse
from ir_parser.syntax.pauses import pause

_OPERATORS = ("FloorDiv", "FloorMod", "Min", "Max")


class _Window(NamedTuple):
    """The part of a global tensor that one statement reads or writes."""

    buffer: Buffer
    span: Span
    starts: Sequence[Expr]
    extents: Sequence[Expr | None]
    is_write: bool
    step: StatementAccesses


class _Stripes(NamedTuple):
    """Along one dimension, block b takes `width` elements from `offset + b * stride`."""

    block: Var
    blocks: int
    offset: int
    stride: int
    width: int


def check(kernel: KernelBody) -> Iterator[Finding]:
    windows = [window for step in kernel.steps if _always_runs(kernel, step) for window in _windows(step)]
    for window in windows:
        pause()
        if swapped := _swapped(kernel, window):
            yield swapped
            return  # Every other finding would follow from this one.
    for window in windows:
        if window.is_write and window.buffer not in kernel.program.unfollowed:
            pause()
            yield from filter(
                None, [_overlap(kernel, window) or _unscaled(kernel, window) or _gap(kernel, window)]
            )


def _always_runs(kernel: KernelBody, step: StatementAccesses) -> bool:
    """Whether a statement is under no condition, or only under tests that trim the last blocks."""
    first_blocks = box_of(step) | dict.fromkeys(kernel.blocks, (0, 1))

    def trims(test: Expr) -> bool:
        match test:
            case Binary(op="And", a=a, b=b):
                return trims(a) and trims(b)
            case Binary(op="LT", a=index, b=limit) if _is_arithmetic(
                value := kernel.value(index), first_blocks
            ):
                is_dynamic = isinstance(limit, Var) and limit.role.kind is NameKind.DYNAMIC_EXTENT
                is_tiled = not variables(value).isdisjoint(kernel.blocks)
                return is_tiled and (is_dynamic or interval(value, first_blocks)[1] < (number(limit) or 0))
        return False

    return all(
        isinstance(outer, For)
        or (isinstance(outer, IfThenElse) and not outer.else_case and trims(outer.condition))
        for outer in step.around
    )


def _is_arithmetic(value: Integer, box: Box) -> bool:
    """Whether a value is made of the box's variables alone, with no load or call."""
    atoms = (atom for term in value.terms for atom in term.atoms) if isinstance(value, Polynomial) else ()
    return all(
        all(_is_arithmetic(part, box) for part in atom.operands)
        if atom.head in _OPERATORS
        else atom.head in box
        for atom in atoms
    )


def _windows(step: StatementAccesses) -> Iterator[_Window]:
    match step.statement:
        case TileOperation(op="tl.copy", args=(*_, TensorRegion() as source, TensorRegion() as target)):
            for side, other in ((source, target), (target, source)):
                extents: list[Expr | None] = [part.extent for part in side.region]
                if all(number(part.extent) == 1 for part in side.region):
                    # One element stands for the tile that starts there.
                    tile = [part.extent for part in other.region]
                    extents = (
                        [*extents, *tile][-len(extents) :] if other.source.ty.shape else [None] * len(extents)
                    )
                if side.source.ty.storage_scope == GLOBAL and side.source.ty.shape:
                    starts = [part.min for part in side.region]
                    yield _Window(side.source, side.span, starts, extents, side is target, step)
        case BufferStore() as store:
            for buffer, indices, span in fragments.elements(store):
                if buffer.ty.storage_scope == GLOBAL and len(buffer.ty.shape or ()) == len(indices):
                    yield _Window(
                        buffer,
                        span,
                        indices,
                        [integer(1, span)] * len(indices),
                        indices is store.indices,
                        step,
                    )


def _stripes(kernel: KernelBody, window: _Window, dimension: int, box: Box) -> _Stripes | None:
    """Describe a dimension whose index is a multiple of one block index, plus loops that leave no hole."""
    start, extent = kernel.value(window.starts[dimension]), window.extents[dimension]
    width = number(extent) if extent else None
    if not isinstance(start, Polynomial) or width is None:
        return None
    strides: dict[Hashable, int] = {}
    for monomial, factor in start.terms.items():
        if monomial.atoms:
            head = monomial.atoms[0].head
            if len(monomial.atoms) > 1 or monomial.atoms[0].operands or head not in box or factor < 0:
                return None
            strides[head] = factor
    blocks = [block for block in kernel.blocks if block in strides]
    if len(blocks) != 1:
        return None
    stride, offset = strides.pop(blocks[0]), start.terms.get(ONE, 0)
    for head, factor in sorted(strides.items(), key=lambda item: item[1]):
        first, last = box[head]
        if factor > width and last > first:
            return None
        width, offset = width + factor * (last - first), offset + factor * first
    return _Stripes(blocks[0], box[blocks[0]][1] + 1, offset, stride, width)


def _labels(*roots: Node) -> set[str]:
    """Return the author's names in some sizes that are not known."""
    return {node.label for node in walk(roots) if isinstance(node, Opaque) and node.label.isidentifier()}


def _swapped(kernel: KernelBody, window: _Window) -> Finding | None:
    for dimension, size in enumerate(window.buffer.ty.shape or ()):
        start, whole = window.starts[dimension], number(size)
        stripes = _stripes(kernel, window, dimension, box_of(window.step))
        used = [block for block in kernel.blocks if block in variables(kernel.value(start))]
        for other in kernel.blocks if len(used) == 1 else ():
            own, fitting = kernel.indices[used[0]], kernel.indices[other]
            if stripes and whole and stripes.blocks > -(-whole // stripes.stride) == number(fitting):
                last = stripes.offset + (stripes.blocks - 1) * stripes.stride
                witness = f"with {used[0].name} = {stripes.blocks - 1} it starts at {last:,}, of {whole:,}"
            elif (
                len(names := _labels(start, size)) == 2
                and names == _labels(fitting)
                and len(_labels(own) - names) == 2
            ):
                witness = (
                    f"`{used[0].name}` counts `{own.span.text()}`, and `{other.name}` `{fitting.span.text()}`"
                )
            else:
                continue
            message = (
                f"`{window.span.text(60)}` seems to need `{other.name}` in dimension {dimension}: {witness}; "
                "are the block indices swapped?"
            )
            return Finding(rules.GRID_COVERAGE, message, window.span, ((kernel.span, "the grid"),))
    return None


def _overlap(kernel: KernelBody, window: _Window) -> Finding | None:
    starts = [kernel.value(start) for start in window.starts]
    # A grid that depends on a dynamic extent has a second block for some inputs.
    box: dict[Hashable, tuple[int, int]] = {
        block: (0, 1) for block in kernel.blocks if is_device_value(kernel.indices[block])
    }
    box |= box_of(window.step)
    if not all(_is_arithmetic(start, box) for start in starts):
        return None
    for block in kernel.blocks:
        dimensions = [at for at, start in enumerate(starts) if block in variables(start)]
        stripes = _stripes(kernel, window, dimensions[0], box) if len(dimensions) == 1 else None
        if box.get(block, (0, 0))[1] < 1 or not _depends_on(kernel, window.step, block):
            continue
        if dimensions and not (stripes and stripes.stride < stripes.width):
            continue
        first = (
            dict.fromkeys(box, (0, 0)) | {key: (low, low) for key, (low, _) in box.items()} | {block: (1, 1)}
        )
        element = ", ".join(str(interval(start, first)[0]) for start in starts)
        cause = (
            f"each writes {stripes.width:,} in dimension {dimensions[0]}, "
            f"and they start {stripes.stride:,} apart"
            if stripes
            else f"the index does not use `{block.name}`; add it, or use `T.atomic_add`"
        )
        both = f"blocks {block.name} = 0 and {block.name} = 1"
        message = f"{both} both write `{window.buffer.name}[{element}]`: {cause}"
        return Finding(rules.GRID_COVERAGE, message, window.span, ((kernel.span, "the grid"),))
    return None


def _unscaled(kernel: KernelBody, window: _Window) -> Finding | None:
    """Without values, find a tile that starts at a bare block index, in a grid that counts such tiles."""
    for start, extent, size in zip(window.starts, window.extents, window.buffer.ty.shape or (), strict=False):
        if not (isinstance(start, Var) and start in kernel.blocks and isinstance(extent, Opaque)):
            continue
        if len(names := _labels(extent, size)) == 2 and names == _labels(kernel.indices[start]):
            message = (
                f"blocks {start.name} = 0 and {start.name} = 1 start 1 apart in `{window.span.text(60)}`, "
                f"but each writes `{extent.label}`; use `{start.name} * {extent.label}`"
            )
            return Finding(rules.GRID_COVERAGE, message, window.span, ((kernel.span, "the grid"),))
    return None


def _depends_on(kernel: KernelBody, write: StatementAccesses, block: Var) -> bool:
    """Whether the written value is computed from a block index. If not, all blocks write the same."""
    affected: set[Node] = {block}
    for step in kernel.steps:
        sources = step.reads | step.variables
        match step.statement:
            case TileOperation(args=(*_, source, _)) | BufferStore(value=source) if step is write:
                return not affected.isdisjoint(walk([source]))
        if not affected.isdisjoint(sources):
            affected |= {step.statement.var} if isinstance(step.statement, Bind) else step.writes
        elif isinstance(step.statement, TileOperation) and step.statement.op == "tl.copy":
            affected -= step.writes
    return False


def _gap(kernel: KernelBody, window: _Window) -> Finding | None:
    """Find an index that no block writes, in an output that only this statement touches."""
    if sum(window.buffer in step.reads | step.writes for step in kernel.program_steps) > 1:
        return None
    for dimension, size in enumerate(window.buffer.ty.shape or ()):
        stripes, whole = _stripes(kernel, window, dimension, box_of(window.step)), number(size)
        if not (stripes and whole) or stripes.offset:
            continue
        extent = kernel.indices[stripes.block]
        end = (stripes.blocks - 1) * stripes.stride + stripes.width
        if stripes.blocks > 1 and 1 < stripes.width < stripes.stride:
            missed, cause = (
                stripes.width,
                f"each writes {stripes.width:,}, and they start {stripes.stride:,} apart",
            )
        elif stripes.width >= stripes.stride and (
            stripes.blocks > 1 or not isinstance(extent.span.node, ast.Constant)
        ):
            missed, cause = (
                end,
                f"the grid's {stripes.blocks:,} along `{stripes.block.name}` reach {end:,} of {whole:,}",
            )
        else:
            continue
        if missed < whole:
            where = f"dimension {dimension} of `{window.buffer.name}`"
            message = f"no block writes index {missed:,} in {where}: {cause}"
            return Finding(rules.GRID_COVERAGE, message, window.span, ((extent.span, "the grid"),))
    return None
