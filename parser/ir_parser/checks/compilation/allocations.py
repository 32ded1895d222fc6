"""Buffers that a GPU kernel cannot allocate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, replaced, variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import is_on_gpu
from ir_parser.checks.compilation.refusal import Refusal, is_cuda, may_be_cuda
from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.scope import Loop, Order
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, IntImm, Opaque, TensorLoad
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show_shape
from ir_parser.ir.stmt import AttrStmt, Hazard
from ir_parser.targets.model import LEAST_STATIC_SHARED_BYTES, MOST_SHARED_BYTES, Target

_MOST_ACCESSES = 16


def _bytes(buffer: Buffer, extents: Sequence[int]) -> int:
    dtype = buffer.ty.dtype
    return math.prod(extents) * dtype.bits * dtype.lanes // 8 if dtype else 0


def declared_bytes(buffer: Buffer) -> int:
    """Return the size of a buffer, or 0 if it is not a known constant."""
    extents = [extent.value if isinstance(extent, IntImm) else 0 for extent in buffer.ty.shape or ()]
    return 0 if buffer.ty.shape is None else _bytes(buffer, extents)


def is_doubtful(buffer: Buffer) -> bool:
    """Whether a buffer may be one that a GPU refuses. This is quick, and spares most buffers the rest."""
    scope, size = buffer.ty.storage_scope, declared_bytes(buffer)
    if scope == "shared":
        return not 0 < size <= LEAST_STATIC_SHARED_BYTES
    return scope == "global" or (scope == "local" and size <= 0)


def check_fixed(buffer: Buffer, reader: IntegerReader) -> Iterator[Refusal]:
    """Check an allocation of a TIRx kernel, which keeps the shape that it is declared with."""
    if buffer.ty.storage_scope == "global":
        yield Refusal(_global(buffer), may_be_cuda if is_on_gpu(reader.scope) else is_cuda)
        return
    for extent in buffer.ty.shape or ():
        nodes, size = {type(node) for node in walk([extent])}, reader.integer(extent)
        if Opaque not in nodes and (TensorLoad in nodes or variables(size or 0)):
            yield Refusal(_dynamic(buffer))
            return


def check_compacted(buffer: Buffer, history: History) -> Iterator[Refusal]:
    """Check an allocation of a schedulable function, which TVM shrinks to the part that is used."""
    definition, uses = history.definitions.get(buffer), history.buffers.get(buffer)
    if not (definition and uses and history.is_in_view(buffer) and buffer in history.summary.uses):
        return
    around = _loops_around(definition, uses.accesses)
    if not any(loop.order in (Order.THREADS, Order.BLOCKS) for loop in around):
        return
    if buffer.ty.storage_scope == "global":
        yield Refusal(_global(buffer), is_cuda)
        return
    # The threads of a block share one allocation of shared memory.
    is_shared = buffer.ty.storage_scope == "shared"
    fixed = [loop for loop in around if not (is_shared and loop.order is Order.THREADS)]
    parts = [_part_used(access, fixed) for access in uses.accesses[:_MOST_ACCESSES]]
    if any(None in part for part in parts):
        yield Refusal(_dynamic(buffer))
    elif is_shared:
        size = max(_bytes(buffer, [extent or 1 for extent in part]) for part in parts)
        yield from check_shared([(buffer, size)])


def _loops_around(definition: Definition, accesses: Sequence[Access]) -> Sequence[Loop]:
    """Return the loops that are outside an allocation, once the compiler has moved it inwards."""
    if not definition.movable:
        return definition.reader.scope.loops
    first, *others = (access.scope.loops for access in accesses)
    return [loop for loop in first if all(loop.key in {each.key for each in loops} for loops in others)]


def _part_used(access: Access, fixed: Sequence[Loop]) -> list[int | None]:
    """Return how far an access ranges in each dimension, with None where that depends on a size."""
    scope, zeros = access.scope, {loop.key: 0 for loop in fixed}
    part: list[int | None] = []
    for index, extent in zip(access.indices, access.shape, strict=True):
        moving: Integer = 0 if index is None or not scope.exact else replaced(index, zeros)
        keys = variables(moving)
        sizes = variables(*(end for loop in scope.loops if loop.key in keys for end in loop.bounds or ()))
        low, high = interval(moving, scope.box)
        if keys & variables(*scope.guards) or not keys <= scope.box.keys() or sizes & scope.box.keys():
            part.append(1)
        elif isinstance(extent, int):
            part.append(min(high - low + 1, extent))
        else:
            part.append(1 if extent is None else None if sizes else high - low + 1)
    return part


def check_shared(sizes: Sequence[tuple[Buffer, int]]) -> Iterator[Refusal]:
    """Check the static shared memory of one kernel, given the bytes of each of its buffers."""
    total = sum(size for _, size in sizes)
    if total > LEAST_STATIC_SHARED_BYTES:
        largest = max(sizes, key=lambda item: item[1])[0]
        message = (
            f"the kernel needs {total:,} bytes of static shared memory, which is more than a block may have; "
            'use smaller tiles, or the scope "shared.dyn"'
        )
        others = tuple((buffer.span, f"{size:,} bytes") for buffer, size in sizes if buffer is not largest)
        yield Refusal(Finding(rules.ALLOCATION, message, largest.span, others), partial(_exceeds, total))


def check_dynamic_shared(buffers: Sequence[Buffer], commits: Sequence[AttrStmt]) -> Iterator[Refusal]:
    """Check the dynamic shared memory of one TIRx kernel, given the statements that state its size."""
    if len(buffers) > 1:
        message = "a kernel has only one allocation of dynamic shared memory; take both from one `T.SMEMPool`"
        yield Refusal(Finding(rules.ALLOCATION, message, buffers[1].span, ((buffers[0].span, "the first"),)))
    elif len(commits) > 1:
        message = "a pool is committed only once, after its last allocation"
        yield Refusal(Finding(rules.ALLOCATION, message, commits[0].span, ((commits[-1].span, "the last"),)))
    elif buffers:
        stated = commits[0].value if commits else None
        size = stated.value if isinstance(stated, IntImm) else declared_bytes(buffers[0])
        if size > LEAST_STATIC_SHARED_BYTES:
            message = f"the kernel needs {size:,} bytes of shared memory, which is more than a block may have"
            related = tuple((commit.span, "committed here") for commit in commits)
            finding = Finding(rules.ALLOCATION, message, buffers[0].span, related)
            yield Refusal(finding, partial(_exceeds_all, size), Hazard.POOL_SIZE)


def _exceeds_all(size: int, target: Target | None) -> bool:
    return size > ((target and target.shared_memory) or MOST_SHARED_BYTES)


def _exceeds(size: int, target: Target | None) -> bool:
    # CUDA without an architecture may mean any device.
    limit = target.static_shared_memory if target and target.capability else None
    return size > (limit or MOST_SHARED_BYTES)


def _global(buffer: Buffer) -> Finding:
    message = 'a CUDA kernel cannot allocate global memory; pass it in, or use the scope "local" or "shared"'
    return Finding(rules.ALLOCATION, message, buffer.span)


def _dynamic(buffer: Buffer) -> Finding:
    scope = buffer.ty.storage_scope
    advice = 'use the scope "shared.dyn"' if scope == "shared" else "allocate the most that it can need"
    message = f"{scope} memory on a GPU needs a constant size, not {show_shape(buffer.ty.shape)}; {advice}"
    return Finding(rules.ALLOCATION, message, buffer.span)
