"""The arithmetic of bindings and regions. An answer that needs TVM's own simplifier is unknown."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

from ir_parser.affine.polynomial import (
    ONE,
    OPERATORS,
    Atom,
    Integer,
    Polynomial,
    floordiv,
    floormod,
    is_known,
    of_atom,
    product,
    replaced,
    terms_of,
    total,
    unknown,
    variables,
)
from ir_parser.dialects.schedule.nest import (
    BlockAxis,
    BufferUse,
    Holder,
    IndexRun,
    Item,
    LoopKind,
    Nest,
    NestBlock,
    NestBuffer,
    NestLoop,
    with_blocks,
)

Extents = Mapping[Hashable, Integer]
"""Maps each variable that counts from zero to its extent."""


def bounds(value: Integer, extents: Extents) -> tuple[int, int] | None:
    """Return the least and the greatest value, or bounds on them."""
    low = high = terms_of(value).get(ONE, 0)
    for monomial, factor in terms_of(value).items():
        if monomial != ONE:
            found = _atom_bounds(monomial.atoms[0], extents) if len(monomial.atoms) == 1 else None
            if found is None:
                return None
            low, high = low + min(factor * end for end in found), high + max(factor * end for end in found)
    return low, high


def _atom_bounds(atom: Atom, extents: Extents) -> tuple[int, int] | None:
    match atom.head, atom.operands:
        case key, () if isinstance(extent := extents.get(key), int):
            return 0, extent - 1
        case "FloorMod", (_, int(divisor)) if divisor > 0:
            return 0, divisor - 1
        case "FloorDiv", (dividend, int(divisor)) if divisor > 0 and (inner := bounds(dividend, extents)):
            return inner[0] // divisor, inner[1] // divisor
    return None


def _simplified(value: Integer, extents: Extents) -> Integer:
    """Drop each division and remainder that the extents make needless, as after a fuse and a split."""

    def simple(atom: Atom) -> Integer:
        if not atom.operands:
            return of_atom(atom)
        operands = [_simplified(operand, extents) for operand in atom.operands]
        match atom.head, operands:
            case "FloorDiv" | "FloorMod", [dividend, int(divisor)] if divisor > 0:
                ends = bounds(dividend, extents)
                if ends and ends[0] >= 0 and ends[1] < divisor:
                    return 0 if atom.head == "FloorDiv" else dividend
                return (floordiv if atom.head == "FloorDiv" else floormod)(dividend, divisor)
        return OPERATORS[atom.head](*operands)

    return total(product([factor, *map(simple, item.atoms)]) for item, factor in terms_of(value).items())


def rebound(body: tuple[Item, ...], values: Mapping[Hashable, Integer], extents: Extents) -> tuple[Item, ...]:
    """Put new values in place of loop variables, in the bindings of the blocks in a body."""

    def axis(old: BlockAxis) -> BlockAxis:
        if variables(old.binding).isdisjoint(values):
            return old
        return old._replace(binding=_simplified(replaced(old.binding, values), extents))

    return with_blocks(body, lambda block: replace(block, axes=block.axes and tuple(map(axis, block.axes))))


def depends_on(axis: BlockAxis, loop: NestLoop) -> bool | None:
    """Whether TVM's binding of an axis holds a loop's variable. None means that it may have been dropped."""
    if not is_known(axis.binding) or loop.is_gap:
        return None
    if loop.key not in variables(axis.binding):
        return False
    if loop.extent == 1 or axis.extent == 1 or not is_known(loop.extent):
        return None
    is_term = any(item.atoms == (Atom(loop.key),) for item in terms_of(axis.binding))
    return True if is_term or len(variables(axis.binding)) == 1 else None


def relaxed(run: IndexRun, extents: Extents) -> IndexRun:
    """Return the indices that a run covers while the variables take all their values."""
    start, extent = run
    if not (is_known(start) and variables(extent).isdisjoint(extents)):
        return IndexRun(unknown(), unknown())
    for monomial, factor in terms_of(run.start).items():
        term = Polynomial({monomial: factor})
        if term.variables.isdisjoint(extents):
            continue
        atom = monomial.atoms[0]
        if len(monomial.atoms) > 1 or atom.operands:
            return IndexRun(unknown(), unknown())
        reach = (extents[atom.head] - 1) * abs(factor)
        start, extent = start - term - (reach if factor < 0 else 0), extent + reach
    return IndexRun(start, extent)


def covering(runs: Iterable[IndexRun]) -> IndexRun:
    """Return the shortest run that holds some others."""
    result, *others = runs
    for other in others:
        shift, overhang = (
            other.start - result.start,
            other.start + other.extent - result.start - result.extent,
        )
        if not (isinstance(shift, int) and isinstance(overhang, int)):
            return IndexRun(unknown(), unknown())
        result = IndexRun(result.start + min(shift, 0), result.extent - min(shift, 0) + max(overhang, 0))
    return result


def merged(uses: Iterable[BufferUse]) -> tuple[BufferUse, ...]:
    """Return one use of each buffer, in the order of their first uses, which covers all the others."""
    found: dict[object, BufferUse] = {}
    for use in uses:
        first = found.setdefault(use.buffer, use)
        if first.region is None or use.region is None or len(first.region) != len(use.region):
            found[use.buffer] = BufferUse(use.buffer)
        elif first is not use:
            pairs = zip(first.region, use.region, strict=True)
            found[use.buffer] = BufferUse(use.buffer, tuple(map(covering, pairs)))
    return tuple(found.values())


def substituted(use: BufferUse, values: Mapping[Hashable, Integer]) -> BufferUse:
    runs = use.region and tuple(IndexRun(*(replaced(part, values) for part in run)) for run in use.region)
    return use._replace(region=runs)


def _is_shared_by(buffer: NestBuffer, loop: NestLoop) -> bool | None:
    """Whether all the threads that a loop is bound to see one copy of a buffer."""
    if buffer.scope in ("global", "local") or loop.kind not in (LoopKind.BOUND, None):
        return False
    if loop.thread and (buffer.scope or "").startswith("shared"):
        return loop.thread.startswith(("threadIdx.", "vthread"))
    return None


def per_iteration(nest: Nest, block: NestBlock, use: BufferUse, outer: Holder) -> BufferUse:
    """Return what a block touches of a buffer in one run of a body, by all threads that share it."""
    around = nest.ancestors(block)
    inside = around.index(outer) + 1
    sharing = {
        each: _is_shared_by(use.buffer, each) for each in around[:inside] if isinstance(each, NestLoop)
    }
    loops = [each for each in around[inside:] if isinstance(each, NestLoop)]
    loops += [each for each, shares in sharing.items() if shares]
    if (
        block.axes is None
        or None in sharing.values()
        or any(loop.is_gap or loop.start != 0 for loop in loops)
    ):
        return BufferUse(use.buffer)
    region = substituted(use, {axis.key: axis.binding for axis in block.axes}).region
    extents = {loop.key: loop.extent for loop in loops}
    return use._replace(region=region and tuple(relaxed(run, extents) for run in region))


def lies_inside(run: IndexRun, size: Integer, extents: Extents) -> bool:
    """Whether a run stays within a dimension. Otherwise TVM may cut it short."""
    if run == (0, size):
        return True
    first, last = bounds(run.start, extents), bounds(size - run.start - run.extent, extents)
    return bool(first and last and first[0] >= 0 and last[0] >= 0)
