"""Sizes and offsets that the compiler must work out from the buffer that another is matched to."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.polynomial import Integer, replaced, terms_of
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import repeats
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.ranges import spelt
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, Opaque, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show
from ir_parser.ir.stmt import PrimFunc, SBlock


def check_sizes(function: PrimFunc) -> Iterator[Finding]:
    """Report a size that stands only in arithmetic. TVM does not solve `n * 2` for `n`."""
    buffers = [param for param in function.params if isinstance(param, Buffer)]
    parts = [
        (buffer, part)
        for buffer in buffers
        for part in (*(buffer.ty.shape or ()), *buffer.ty.strides, buffer.ty.elem_offset)
        if part
    ]
    if any(buffer.ty.shape is None for buffer in buffers) or any(
        isinstance(part, Opaque) for _, part in parts
    ):
        return
    given = {*function.params, *(part for _, part in parts)}
    for buffer, part in parts:
        if size := next((node for node in walk([part]) if isinstance(node, Var) and node not in given), None):
            message = (
                f"TVM cannot work out `{size.name}` from `{show(part)}`; use `{size.name}` alone as an "
                "extent of some parameter, or make it a scalar parameter"
            )
            yield Finding(rules.BINDING, message, buffer.ty.span, ((size.span, "declared here"),))
            return


def check_matches(block: SBlock, trace: Trace) -> Iterator[Refusal]:
    for match in block.match_buffers if block.certain and trace.inner else ():
        assert trace.inner
        ty, offset = match.buffer.ty, _offset(match.source, trace.inner)
        if not offset:
            continue
        factor, start = ty.offset_factor, f"at element {text}" if (text := spelt(offset)) else "at an offset"
        if ty.elem_offset is None and factor == 1:
            message = f"this region starts {start}, so its buffer needs `offset_factor=1`"
        elif isinstance(factor, int) and factor > 1 and _is_plain_remainder(offset, factor):
            message = f"this region starts {start}, which `offset_factor={factor}` does not divide"
        else:
            continue
        yield Refusal(Finding(rules.BINDING, message, match.span))


def _is_plain_remainder(offset: Integer, factor: int) -> bool:
    """Whether an offset that is linear in the loops is not always a multiple of a factor."""
    terms = terms_of(offset)
    is_linear = all(len(part.atoms) < 2 and not any(atom.operands for atom in part.atoms) for part in terms)
    return is_linear and any(coefficient % factor for coefficient in terms.values())


def _offset(region: TensorRegion, reader: IntegerReader) -> Integer | None:
    """Return where a region of a plain parameter starts. The compiler may shrink any other buffer."""
    source = region.source
    if source.kind is not NameKind.PARAMETER or source.ty.strides or source.ty.elem_offset:
        return None
    if source.ty.shape is None or len(source.ty.shape) != len(region.region):
        return None
    offset: Integer = 0
    for part, extent in zip(region.region, source.ty.shape, strict=True):
        start, size = reader.integer(part.min), reader.integer(extent)
        if start is None or size is None:
            return None
        offset = offset * size + start
    fixed = {loop.key: loop.bounds[0] for loop in reader.scope.loops if loop.bounds and not repeats(loop)}
    return replaced(offset, fixed)
