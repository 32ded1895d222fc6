"""Accesses that a block's `T.reads` and `T.writes` leave out, and the regions that would hold them."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Sequence, Set

from ir_parser.affine import constraints
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.ranges import extremes, spelt
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.scope import Scope
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace, trace
from ir_parser.checks.effects.witness import show_element, when, witness
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.ir.accesses import Referenced
from ir_parser.ir.expr import Buffer, IntImm, TensorRegion, Var
from ir_parser.ir.outline import substatements
from ir_parser.ir.span import Span, TextExtent
from ir_parser.ir.stmt import SBlock, SBlockRealize

_MOST_ACCESSES = 64
Ends = tuple[Integer, Integer]


def check_regions(realize: SBlockRealize, whole: Trace) -> Iterator[Finding]:
    block = realize.block
    # TVM prints empty lists for a block that is opaque to schedules, such as the root.
    if not (block.reads or block.writes) or not block.certain or whole.inner is None:
        return
    own = {event.subject for event in whole.events if isinstance(event, Definition)}
    own |= {match.buffer for match in block.match_buffers} | summarise(realize).aliased
    # A buffer that picks a region is named in it.
    own |= Referenced(
        part for region in (*(block.reads or ()), *(block.writes or ())) for part in region.region
    ).uses
    accesses = [event for event in whole.events if isinstance(event, Access) and event.buffer not in own]
    accesses = [access for access in accesses if not access.is_scalar][:_MOST_ACCESSES]
    for name, declared in (("T.reads", block.reads), ("T.writes", block.writes)):
        if declared is None or name not in block.declared:
            continue
        is_write = name == "T.writes"
        missed: dict[Buffer, tuple[Access, str]] = {}
        for access in accesses if is_write else _inputs(accesses):
            wanted = bool(access.value) == is_write and access.buffer not in missed
            if wanted and (problem := _outside(access, declared, whole.inner)):
                missed[access.buffer] = access, problem
        if missed:
            span, (access, problem) = block.declared[name], next(iter(missed.values()))
            message = f"`{access.text}` {access.verb} {problem}, which `{name}` leaves out"
            fix = _fix(block, declared, [*missed], span, is_write)
            if idle := _in_its_place(access, declared, accesses, own):
                # Either name may be the slip, and the access is the one that changes the result.
                message += f"; it names `{idle.name}`, which the block never touches"
                yield Finding(rules.UNDECLARED_ACCESS, message, access.span, ((span, "the list"),), fix=fix)
            else:
                yield Finding(rules.UNDECLARED_ACCESS, message, span, ((access.span, "here"),), fix=fix)


def _in_its_place(
    access: Access, declared: Sequence[TensorRegion], accesses: Sequence[Access], own: Set[Var | Buffer]
) -> Buffer | None:
    """Return a buffer that is listed and never touched, if that of an access is not listed at all."""
    listed, touched = [region.source for region in declared], {each.buffer for each in accesses}
    idle = (buffer for buffer in listed if buffer not in touched and buffer not in own)
    return None if access.buffer in listed or len(accesses) == _MOST_ACCESSES else next(idle, None)


def _inputs(accesses: Sequence[Access]) -> Iterator[Access]:
    """Leave out loads of what the block has written itself, or accumulates into."""
    own = {access.buffer for access in accesses if access.value and _is_reduction(access)}
    for access in accesses:
        if access.value:
            own.add(access.buffer)
        elif access.buffer not in own:
            yield access


def _is_reduction(write: Access) -> bool:
    """Whether a store is part of a reduction. After lowering, that is an update of a local buffer."""
    return bool(write.scope.reduced) or (write.buffer.ty.storage_scope == "local" and write.is_update)


def _outside(access: Access, regions: Sequence[TensorRegion], reader: IntegerReader) -> str | None:
    """Describe an element of the access that is in none of the regions."""
    element, goals = tuple(index for index in access.indices if index is not None), []
    astray: list[Integer] = []
    if len(element) < len(access.indices):
        is_listed = any(region.source is access.buffer for region in regions)
        return (
            None if is_listed or witness(access.scope.for_any_data()) is None else f"`{access.buffer.name}`"
        )
    for region in (region for region in regions if region.source is access.buffer):
        beyond: list[Integer] = []
        for index, part in zip(element, region.region, strict=False):
            start = reader.integer(part.min)
            if start is not None and start != index and (extent := reader.integer(part.extent)) is not None:
                offset = index - start
                low, high = interval(offset, access.scope.box)
                ways = [-1 - offset] if low < 0 else []
                ways += [offset - extent] if high >= interval(extent, access.scope.box)[0] else []
                beyond += ways
                astray += [index, *ways] if ways else []
        if not beyond:
            return None
        goals.append(constraints.any_of(beyond))
    inside = [
        constraint
        for index, extent in zip(element, access.shape, strict=True)
        for constraint in (index, 0 if extent is None else extent - index - 1)
    ]
    point = witness(access.scope.for_any_data(*goals), *goals, *inside)
    if point is None:
        return None
    if not astray:
        # The list lacks the whole buffer, so no element matters more than another.
        return f"`{access.buffer.name}`"
    return show_element(access.buffer.name, element, point) + when(access.scope, point, *astray)


def _fix(
    block: SBlock, declared: Sequence[TensorRegion], missed: list[Buffer], call: Span, is_write: bool
) -> PendingFix | None:
    """Rewrite the regions of the buffers that were missed, and keep the text of the others."""
    node = call.node
    if not isinstance(node, ast.Call) or call.origin.call:
        return None
    listed = getattr(node.args[0], "elts", node.args) if len(node.args) == 1 else node.args
    if len(listed) != len(declared) or any(isinstance(item, ast.Starred) for item in listed):
        return None
    accesses = [access for access in _in_terms_of_axes(block) if bool(access.value) == is_write]
    if any(access.buffer in missed and _name(access) != access.buffer.name for access in accesses):
        return None
    axes = frozenset(axis.var for axis in block.iter_vars)
    new = {
        buffer: _region(buffer, [access for access in accesses if access.buffer is buffer], axes)
        for buffer in missed
    }
    texts = [
        new.pop(region.source, "") if region.source in missed else ast.unparse(item)
        for region, item in zip(declared, listed, strict=True)
    ]
    text = ", ".join(filter(None, [*texts, *new.values()]))
    after_name = TextExtent(
        node.func.end_lineno or 0, node.func.end_col_offset or 0, call.last_line, node.end_col_offset or 0
    )
    return PendingFix(f"Declare `{text}`", ((Span(call.origin, after_name.following(node)), f"({text})"),))


def _name(access: Access) -> str | None:
    """Return the name by which the block's own text refers to a buffer."""
    match access.span.node:
        case ast.Subscript(value=ast.Name(id=name)) if not access.span.origin.call:
            return name
    return access.buffer.name if access.span.origin.call else None


def _in_terms_of_axes(block: SBlock) -> list[Access]:
    reader = IntegerReader(Scope(frozenset(), {}), {axis.var: variable(axis.var) for axis in block.iter_vars})
    aliased = summarise(block).stores
    events = (event for part in substatements(block) for event in trace(part, reader, aliased).events)
    return [event for event in events if isinstance(event, Access)]


def _region(buffer: Buffer, accesses: Sequence[Access], axes: frozenset[Hashable]) -> str:
    texts = []
    for dimension, extent in enumerate(buffer.ty.shape or ()):
        ends = _hull([_ends(access, dimension, axes) for access in accesses])
        start, stop = (spelt(ends[0]), spelt(ends[1] + 1)) if ends else (None, None)
        if ends is None or start is None or stop is None:
            texts.append(f"0:{extent.value}" if isinstance(extent, IntImm) else ":")
        elif ends[0] == ends[1]:
            texts.append(start)
        else:
            texts.append(f"{start} : {stop}" if " " in start + stop else f"{start}:{stop}")
    return f"{buffer.name}[{', '.join(texts) or '()'}]"


def _ends(access: Access, dimension: int, axes: frozenset[Hashable]) -> Ends | None:
    index = access.indices[dimension] if dimension < len(access.indices) else None
    ends = None if index is None else extremes(index, access.scope)
    return ends if ends and variables(*ends) <= axes else None


def _hull(ranges: Sequence[Ends | None]) -> Ends | None:
    """Join ranges whose ends are a constant apart."""
    known = [ends for ends in ranges if ends]
    if not known or len(known) < len(ranges):
        return None
    low, high = known[0]
    for start, end in known[1:]:
        below, above = start - low, end - high
        if not (isinstance(below, int) and isinstance(above, int)):
            return None
        low, high = low + min(below, 0), high + max(above, 0)
    return low, high
