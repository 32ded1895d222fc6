"""Products whose results meet in one fragment, though their warps hold different parts of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses, is_built
from ir_parser.dialects.tilelang.checks.fragments import elements, parallel_loops
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.tensor_cores import AMPERE, WARP, Policy, Product, Split
from ir_parser.dialects.tilelang.values import FRAGMENT
from ir_parser.ir.expr import Buffer, Expr, TensorRegion
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, Stmt

_WARP_COUNTS = (4, 8, 2, 1)


class Derivation(NamedTuple):
    """Says that a fragment is computed from a product's result, and so lives in the same threads."""

    source: TileOperation
    at: Span
    """The statement that computes the fragment."""
    axes: tuple[int, ...] = (0, 1)
    """The dimensions of the result that the fragment has, in its own order. A reduction leaves one."""


class _Meeting(NamedTuple):
    buffer: Buffer
    first: Derivation
    second: TileOperation
    agree: Callable[[Split, Split], bool]


def fragment_operands(statement: Stmt) -> list[Buffer | None]:
    """Return an operation's tiles in order. A tile that is not a whole fragment is None."""
    regions = (
        [arg for arg in statement.args if isinstance(arg, TensorRegion)]
        if isinstance(statement, TileOperation)
        else []
    )
    return [region.source if _is_whole_fragment(region) else None for region in regions]


def _is_whole_fragment(region: TensorRegion) -> bool:
    ty = region.source.ty
    return ty.storage_scope == FRAGMENT and tuple(part.extent for part in region.region) == ty.shape


def derivations(steps: Sequence[StatementAccesses]) -> Iterator[tuple[Buffer, Derivation]]:
    """Yield each fragment that holds a product's result, or is computed from one element by element."""
    known: dict[Buffer, Derivation] = {}
    for step in steps:
        if is_built(step):
            for buffer, derivation in _derived(step, known):
                known.setdefault(buffer, derivation)
                yield buffer, derivation


def _derived(step: StatementAccesses, known: dict[Buffer, Derivation]) -> Iterator[tuple[Buffer, Derivation]]:
    statement = step.statement
    match statement, fragment_operands(statement):
        case TileOperation(product=Product()) as operation, [_, _, Buffer() as result]:
            yield result, Derivation(operation, statement.span)
        case TileOperation(axis=int(axis)), [Buffer() as source, Buffer() as target] if source in known:
            if len(known[source].axes) == 2 and len(target.ty.shape or ()) == 1:
                yield (
                    target,
                    Derivation(known[source].source, statement.span, (known[source].axes[1 - axis],)),
                )
        case TileOperation(op="tl.copy"), [Buffer() as source, Buffer() as target] if source in known:
            yield target, known[source]._replace(at=statement.span)
        case BufferStore(buffer=target, indices=indices), _ if target.ty.storage_scope == FRAGMENT:
            if set(indices) == {loop.loop_var for loop in parallel_loops(step)}:
                for element in elements(statement):
                    found = known.get(element.buffer) if element.buffer is not target else None
                    if found and (axes := _axes_of(indices, element.indices, found.axes)):
                        yield target, Derivation(found.source, statement.span, axes)


def _axes_of(written: Sequence[Expr], read: Sequence[Expr], axes: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the axes of a fragment that is computed, element by element, from one with `axes`."""
    if len(read) == len(axes) and set(read) == set(written) and len(written) == len(axes):
        return tuple(axes[list(read).index(index)] for index in written)
    # A vector of rows may be spread along the rows of a matrix.
    is_spread = len(written) == 2 and len(axes) == 1 and tuple(read) == (written[axes[0]],)
    return axes if is_spread else None


def _same_split(first: Split, second: Split) -> bool:
    return first == second


def _whole_rows(first: Split, second: Split) -> bool:
    return first.columns == second.columns == 1


def _same_rows(first: Split, second: Split) -> bool:
    return first.rows in (1, second.rows)


def _meetings(steps: Sequence[StatementAccesses]) -> Iterator[_Meeting]:
    found: dict[Buffer, dict[tuple[TileOperation, tuple[int, ...]], Derivation]] = {}
    for buffer, derivation in derivations(steps):
        found.setdefault(buffer, {}).setdefault((derivation.source, derivation.axes), derivation)
    for step in steps:
        operation = step.statement
        if not (isinstance(operation, TileOperation) and operation.product and is_built(step)):
            continue
        left, _, result = fragment_operands(operation)[-3:]
        for first in found.get(result, {}).values() if result else ():
            if result and first.source is not operation and first.axes in ((0,), (0, 1)):
                yield _Meeting(result, first, operation, _same_split if first.axes == (0, 1) else _same_rows)
        for first in found.get(left, {}).values() if left and operation.product.transposes_a is False else ():
            if left and first.axes == (0, 1):
                yield _Meeting(left, first, operation, _whole_rows)


def _conflicts(meeting: _Meeting, capabilities: Sequence[int], **changes: Policy | int) -> list[bool | None]:
    """Return whether the two products disagree on each architecture, or None where that is not known."""
    first, second = meeting.first.source.product, meeting.second.product
    assert first and second
    first, second = (product._replace(**changes) for product in (first, second))  # type: ignore[arg-type]
    pairs = ((first.split(capability), second.split(capability)) for capability in capabilities)
    return [not meeting.agree(a, b) if a and b else None for a, b in pairs]


def _advice(meetings: Sequence[_Meeting], capabilities: Sequence[int]) -> str:
    """Name a policy, or a number of threads, with which all the products of a kernel agree."""

    def works(**changes: Policy | int) -> bool:
        return all(
            _conflicts(meeting, capabilities, **changes) == [False] * len(capabilities)
            for meeting in meetings
        )

    for policy in (Policy.FullRow, Policy.FullCol):
        if works(policy=policy):
            return f"pass `policy=T.GemmWarpPolicy.{policy.name}` to both"
    for warps in _WARP_COUNTS:
        if works(warps=warps):
            return f"use `threads={warps * WARP}`"
    for warps in _WARP_COUNTS:
        if works(warps=warps, policy=Policy.FullRow):
            return f"use `threads={warps * WARP}`, and pass `policy=T.GemmWarpPolicy.FullRow` to both"
    return "pass it through a shared tile"


def _unfit_operands(steps: Sequence[StatementAccesses]) -> Iterator[Finding]:
    """Find a result that the next product cannot take from the same threads, whatever the splits are."""
    found: dict[Buffer, list[Derivation]] = {}
    for fragment, derivation in derivations(steps):
        found.setdefault(fragment, []).append(derivation)
    for operation in (step.statement for step in steps if is_built(step)):
        if not (isinstance(operation, TileOperation) and operation.product):
            continue
        for role, buffer in zip("ABC", fragment_operands(operation)[-3:], strict=False):
            for first in found.get(buffer, ()) if buffer else ():
                if buffer and (how := _misfit(operation.product, role, first.axes)):
                    message = (
                        f"`{buffer.name}` comes from one product and goes into another {how}, "
                        "which needs other threads; pass it through a shared tile"
                    )
                    notes = (first.source.span, "the first product"), (operation.span, "the second product")
                    yield Finding(rules.FRAGMENT_LAYOUT, message, first.at, notes)


def _misfit(product: Product, role: str, axes: tuple[int, ...]) -> str | None:
    """A thread holds pairs along a result's rows. It needs such pairs along K only of 16-bit operands."""
    has_k_in_rows = {"A": not product.transposes_a, "B": product.transposes_b, "C": True}[role]
    is_known = {"A": product.transposes_a, "B": product.transposes_b, "C": False}[role] is not None
    if len(axes) != 2 or not is_known:
        return None
    if axes == ((1, 0) if has_k_in_rows else (0, 1)):
        return "transposed"
    return f"as {product.a}" if role == "A" and product.a and product.a.bits in (8, 32) else None


def check(steps: Sequence[StatementAccesses], capabilities: Sequence[int]) -> Iterator[Finding]:
    """Report the first conflict. The others usually have the same cause."""
    if min(capabilities) >= AMPERE and (unfit := next(_unfit_operands(steps), None)):
        yield unfit
        return
    meetings = [meeting for meeting in _meetings(steps) if None not in _conflicts(meeting, capabilities)]
    for meeting in meetings:
        buffer, first, second, agree = meeting
        if first.source.product and second.product and all(_conflicts(meeting, capabilities)):
            one, other = (
                product.split(capabilities[-1]) for product in (first.source.product, second.product)
            )
            need = "whole rows in each warp" if agree is _whole_rows else "the same split"
            message = (
                f"`{buffer.name}` comes from a product that is split "
                f"among {one} warps, and goes into one that "
                f"is split among {other}, but the two need {need}; {_advice(meetings, capabilities)}"
            )
            notes = (first.source.span, "the first product"), (second.span, "the second product")
            yield Finding(rules.FRAGMENT_LAYOUT, message, first.at, notes)
            return
