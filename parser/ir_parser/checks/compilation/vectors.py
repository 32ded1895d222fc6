"""Vectors that are wider than any type of the target."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.polynomial import variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal, is_cuda
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.scope import Loop
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Call
from ir_parser.ir.node import walk
from ir_parser.ir.stmt import For
from ir_parser.ir.types import DType

_MOST_LANES = 2**15 - 1
_PAIRS, _UP_TO_FOUR = (2, 4, 6, 8), (2, 3, 4)
_CUDA_LANES = {
    **dict.fromkeys(["float16", "bfloat16"], _PAIRS),
    **dict.fromkeys(["float32", "int32", "uint32", "int16", "uint16"], (*_UP_TO_FOUR, 6, 8)),
    **dict.fromkeys(["float64", "int64", "uint64", "bool"], _UP_TO_FOUR),
    **dict.fromkeys(["int8", "uint8"], (*_UP_TO_FOUR, 8, 16)),
}
"""The widths of CUDA's vector types."""
_LANE_BY_LANE = "exp exp2 exp10 log log10 sqrt pow sigmoid sin cos tan sinh cosh tanh floor trunc round fabs"
VECTORIZABLE = frozenset(f"tirx.{name}" for name in _LANE_BY_LANE.split())
"""A statement with any other call stays a loop over scalars."""


def check_width(loop: For, own: Loop, trace: Trace) -> Iterator[Refusal]:
    lanes = trace.reader.integer(loop.extent)
    if not (isinstance(lanes, int) and own.step == 1):
        return
    for access in _vector_accesses(own, trace):
        if lanes > _MOST_LANES:
            message = f"a vector has at most {_MOST_LANES:,} lanes; split this loop, and vectorize a part"
            yield Refusal(Finding(rules.LOOP, message, loop.span))
            return
        if widths := _other_widths(access.buffer.ty.dtype, lanes):
            message = (
                f"CUDA has no vector of {lanes} {access.buffer.ty.dtype}; split this loop, and vectorize "
                f"{widths} of them"
            )
            yield Refusal(Finding(rules.LOOP, message, loop.span), is_cuda)
            return


def _vector_accesses(own: Loop, trace: Trace) -> Iterator[Access]:
    """Yield the accesses that become vectors. Under a condition on the lane, TVM keeps scalars."""
    for store in (event for event in trace.events if isinstance(event, Access) and event.value):
        if store.is_scalar or own.key in variables(*store.scope.guards):
            continue
        calls = {node.op for node in walk(filter(None, [store.value])) if isinstance(node, Call)}
        if calls <= VECTORIZABLE and own.key in variables(*store.element or ()):
            yield from (each for each in (store, *store.reads) if own.key in variables(*each.element or ()))


def _other_widths(dtype: DType | None, lanes: int) -> str | None:
    """Return CUDA's widths for a dtype in words, unless `lanes` is one of them."""
    *others, last = allowed = _CUDA_LANES.get(str(dtype), (lanes,))
    return None if lanes in allowed else f"{', '.join(map(str, others))} or {last}"
