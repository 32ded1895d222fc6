"""Uses of a fragment that do not fit the way in which its elements are divided among the threads."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ir_parser.affine.constraints import unequal
from ir_parser.affine.intervals import Box
from ir_parser.affine.linear import constant_difference
from ir_parser.affine.polynomial import ONE, Atom, Integer, Polynomial, variables
from ir_parser.affine.search import NoPoint, search
from ir_parser.diagnostics.findings import Finding, Note
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tilelang import rules, symbolic
from ir_parser.dialects.tilelang.checks import fragments, products
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses, is_built
from ir_parser.dialects.tilelang.checks.fragments import Element, FragmentUses, parallel_loops
from ir_parser.dialects.tilelang.checks.kernels import KernelBody, box_of, is_unconditional
from ir_parser.dialects.tilelang.checks.memory import STAGES
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.values import FRAGMENT
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.ir.expr import Buffer, Expr, Opaque, TensorLoad, Var
from ir_parser.ir.node import walk
from ir_parser.ir.stmt import Bind, BufferStore, For, Stmt, Undecided

_LIKELY = replace(rules.FRAGMENT_LAYOUT, severity=Severity.WARNING)
"""TileLang may accept these, and then computes something else."""

_Use = tuple[Element, StatementAccesses]


def check(kernel: KernelBody) -> Iterator[Finding]:
    uses = fragments.uses(kernel.steps, kernel.program.unfollowed)
    derived: dict[Buffer, products.Derivation] = {}
    for buffer, derivation in products.derivations(kernel.steps):
        first = derived.setdefault(buffer, derivation)
        if first.source is derivation.source and {first.axes, derivation.axes} == {(0,), (1,)}:
            message = (
                f"`{buffer.name}` mixes a result's rows with its columns; check the `dim` of each reduction"
            )
            yield Finding(
                rules.FRAGMENT_LAYOUT,
                message,
                derivation.at,
                ((first.at, "also computed here"),),
                first.source,
            )
    for buffer, (_, elements) in uses.items():
        sure = [use for use in elements if is_built(use[1])]
        found = [_two_indices(kernel, elements), _lone_element(kernel, sure)]
        if buffer not in kernel.program.laid_out:
            found += [_diagonal(sure), _permuted(kernel, sure), _serial(kernel, sure, derived.get(buffer))]
            found += [_wrong_axis(sure, derived)] if buffer in derived else []
            if _is_free(kernel) and all(is_unconditional(step) for _, step in elements):
                found.append(_short_loop(kernel, sure))
        yield from next(filter(None, (list(findings)[:1] for findings in found)), ())
    yield from list(_uneven(kernel, uses))[:1]


def _notes(use: _Use) -> tuple[Note, ...]:
    loops = [(loop.span, "the parallel loop") for loop in parallel_loops(use[1])]
    return *loops[:1], *defined_here(use[0].buffer)


def _differ(kernel: KernelBody, a: Expr, b: Expr, box: Box) -> bool:
    if a is not b and all(
        isinstance(index, Var) and index.role.domain and index not in box for index in (a, b)
    ):
        return True  # Two loops of unknown extents are all but never both of one iteration.
    first, second = kernel.value(a), kernel.value(b)
    return first != second and not isinstance(search(box, [unequal(first, second)]), NoPoint)


def _two_indices(kernel: KernelBody, uses: Sequence[_Use]) -> Iterator[Finding]:
    firsts: dict[tuple[Stmt, ...], _Use] = {}
    for element, step in uses:
        # An index that is not known may be the thread's, and then the store is no loop of its own.
        is_known = not any(isinstance(node, Opaque) for node in walk(element.indices))
        is_own_loop = is_known and is_built(step) and _runs_once(kernel, step)
        if loop := next(parallel_loops(step), step.statement if is_own_loop else None):
            # Of two branches that cannot be decided, only one may be built.
            undecided = (outer for outer in step.around if isinstance(outer, Undecided))
            first, before = firsts.setdefault((loop, *undecided), (element, step))
            box = box_of(before) | box_of(step)
            if any(_differ(kernel, a, b, box) for a, b in zip(first.indices, element.indices, strict=False)):
                message = (
                    f"one {'store' if is_own_loop else '`T.Parallel`'} must give `{element.buffer.name}` "
                    "the same indices everywhere, but it has "
                    f"`{first.span.text()}` and `{element.span.text()}`; copy it to a shared tile"
                )
                yield Finding(rules.FRAGMENT_LAYOUT, message, element.span, ((first.span, "the other use"),))


def _runs_once(kernel: KernelBody, step: StatementAccesses) -> bool:
    """Whether TileLang treats a store as a parallel loop of one iteration, and not as each thread's own."""
    loops = [outer for outer in step.around if isinstance(outer, For)]
    return (
        isinstance(step.statement, BufferStore)
        and step.variables.isdisjoint(kernel.indices)
        and not any(loop.kind == "parallel" or STAGES in loop.annotations for loop in loops)
    )


def _lone_element(kernel: KernelBody, uses: Sequence[_Use]) -> Iterator[Finding]:
    for element, step in uses:
        # TileLang puts the value of a name into each parallel loop that reads the name.
        name = step.statement.var if isinstance(step.statement, Bind) else None
        is_inlined = fragments.leads_with_constant(element) and any(
            name in other.variables and any(parallel_loops(other)) and is_built(other)
            for other in kernel.steps
        )
        if is_inlined or (any(map(number, element.indices)) and _runs_once(kernel, step)):
            message = (
                f"only some threads hold `{element.span.text()}`, so a "
                "fragment takes no constant index but 0; "
                f"copy `{element.buffer.name}` to a shared tile"
            )
            yield Finding(rules.FRAGMENT_LAYOUT, message, element.span, defined_here(element.buffer))


def _diagonal(uses: Sequence[_Use]) -> Iterator[Finding]:
    for element, step in uses:
        for loop in parallel_loops(step):
            if number(loop.extent) != 1 and sum(index is loop.loop_var for index in element.indices) > 1:
                message = (
                    f"`{element.span.text()}` has `{loop.loop_var.name}` in two dimensions, which a "
                    "`T.Parallel` cannot divide among the threads; loop over both, and test for equality"
                )
                yield Finding(rules.FRAGMENT_LAYOUT, message, element.span, _notes((element, step)))


def _permuted(kernel: KernelBody, uses: Sequence[_Use]) -> Iterator[Finding]:
    for element, step in uses:
        own = {loop.loop_var for loop in parallel_loops(step)}
        looked_up = walk(node for node in walk(element.indices) if isinstance(node, TensorLoad))
        is_gathered = not own.isdisjoint(looked_up)
        for index in map(kernel.value, element.indices):
            atoms = (
                [atom for term in index.terms for atom in term.atoms] if isinstance(index, Polynomial) else []
            )
            if (
                is_gathered
                or _is_shifted(element, step)
                or any(_moves_between_threads(atom, own) for atom in atoms)
            ):
                message = (
                    f"`{element.span.text()}` belongs to another thread "
                    "than the one that runs this iteration; "
                    f"make `{element.buffer.name}` a shared tile"
                )
                yield Finding(_LIKELY, message, element.span, _notes((element, step)))


def _is_shifted(element: Element, step: StatementAccesses) -> bool:
    """Whether a loop over a whole dimension of unknown size is given a constant offset."""
    return any(
        constant_difference(index, loop.loop_var)
        and number(extent) is None
        and symbolic.spell(loop.extent) == symbolic.spell(extent) != "?"
        for loop in parallel_loops(step)
        for index, extent in zip(element.indices, element.buffer.ty.shape or (), strict=False)
    )


def _moves_between_threads(atom: Atom, parallel: set[Var]) -> bool:
    """Whether a part of an index rotates or swaps the variables of a parallel loop."""
    operands: Sequence[Integer] = atom.operands
    if parallel.isdisjoint(variables(*operands)):
        return False
    match atom.head, operands:
        case "FloorMod", (Polynomial(terms=terms), int(modulus)) if modulus:
            return terms.get(ONE, 0) % modulus != 0
    return atom.head == "BitwiseXor"


def _size(buffer: Buffer) -> int:
    """Return the number of elements, or 0 if it is not known."""
    return math.prod(number(extent) or 0 for extent in buffer.ty.shape) if buffer.ty.shape else 0


def _serial(
    kernel: KernelBody, uses: Sequence[_Use], derivation: products.Derivation | None
) -> Iterator[Finding]:
    for element, step in uses:
        buffer, box = element.buffer, box_of(step)
        serial = {
            outer.loop_var
            for outer in step.around
            if isinstance(outer, For) and outer.kind in ("serial", "unrolled")
        }
        extents = zip(element.indices, map(number, buffer.ty.shape or ()), strict=False)
        if not any(
            index in serial and size and size > 1 and box.get(index) == (0, size - 1)
            for index, size in extents
        ):
            continue
        is_divided = _size(buffer) >= (kernel.threads or math.inf) and any(
            buffer in other.writes and other is not step and not _runs_once(kernel, other)
            for other in kernel.steps
        )
        is_fixed = derivation and (len(derivation.axes) == 2 or not any(parallel_loops(step)))
        if is_fixed or (is_divided and _runs_once(kernel, step)):
            message = (
                f"each thread runs all of this serial loop, but holds only a part of `{buffer.name}`; "
                "use `T.Parallel`, or copy it to a shared tile"
            )
            yield Finding(_LIKELY, message, element.span, defined_here(buffer))


def _wrong_axis(uses: Sequence[_Use], derived: Mapping[Buffer, products.Derivation]) -> Iterator[Finding]:
    """Find a vector of a product's rows that is indexed by a product's columns, or the other way round."""
    for element, step in uses:
        vector, parallel = derived[element.buffer], {loop.loop_var for loop in parallel_loops(step)}
        is_vector = len(vector.axes) == len(element.indices) == 1
        for other in fragments.elements(step.statement) if is_vector and len(parallel) == 2 else ():
            axes = derived[other.buffer].axes if other.buffer in derived else ()
            is_swept = len(axes) == len(other.indices) == 2 and set(other.indices) == parallel
            if is_swept and element.indices[0] is other.indices[axes.index(1 - vector.axes[0])]:
                own = ("row", "column")[axes.index(vector.axes[0])]
                message = (
                    f"`{element.buffer.name}` has one element for each {own} of `{other.buffer.name}`, "
                    f"but `{element.span.text()}` takes the other index"
                )
                yield Finding(rules.FRAGMENT_LAYOUT, message, element.span, ((vector.at, "made here"),))


def _is_free(kernel: KernelBody) -> bool:
    """Whether no product, annotation or unknown code has a say in the layouts."""
    operations = (step.statement for step in kernel.steps if isinstance(step.statement, TileOperation))
    given = kernel.program.laid_out | kernel.program.unfollowed
    return all(buffer.ty.storage_scope != FRAGMENT for buffer in given) and all(
        fragments.takes_any_layout(operation.op) for operation in operations
    )


def _short_loop(kernel: KernelBody, uses: Sequence[_Use]) -> Iterator[Finding]:
    """TileLang chooses the layout with the fewest registers, which is that of the shortest loop."""
    loops = [(math.prod(size or 0 for size in fragments.swept(*use)), *use) for use in uses]
    if not loops or not all(size for size, _, _ in loops):
        return
    least, short, _ = min(loops, key=lambda loop: loop[0])
    reads = [(size, element.span) for size, element, step in loops if element.buffer in step.reads]
    reads += [
        (_size(short.buffer), step.statement.span)
        for step in kernel.steps
        if short.buffer in products.fragment_operands(step.statement)[:-1]
    ]
    for size, span in reads:
        if least < size <= _size(short.buffer):
            message = (
                f"TileLang keeps only the {least:,} elements of "
                f"`{short.buffer.name}` that its shortest loop uses, "
                f"and this reads {size:,}; give that loop the full extent, and put a condition in it"
            )
            yield Finding(_LIKELY, message, span, ((short.span, "the shortest loop"),))


def _uneven(kernel: KernelBody, uses: dict[Buffer, FragmentUses]) -> Iterator[Finding]:
    """Without a product or an annotation to follow, the largest fragment is dealt out evenly."""
    sizes = {buffer: _size(buffer) for buffer in uses}
    if not (_is_free(kernel) and kernel.threads and sizes and all(sizes.values())):
        return
    largest = max(sizes.values())
    for buffer, (_, elements) in uses.items():
        shape = tuple(map(number, buffer.ty.shape or ()))
        steps = [step for step in kernel.steps if buffer in step.reads | step.writes]
        if (
            sizes[buffer] == largest > kernel.threads
            and largest % kernel.threads
            and all(map(is_unconditional, steps))
            and all(
                buffer in products.fragment_operands(step.statement)
                for step in steps
                if isinstance(step.statement, TileOperation)
            )
            and all(
                fragments.swept(*use) == shape and len([*parallel_loops(use[1])]) == len(shape)
                for use in elements
            )
        ):
            message = (
                f"the {largest:,} elements of `{buffer.name}` cannot be "
                f"divided evenly among {kernel.threads} "
                "threads; pad it, or change `threads`"
            )
            yield Finding(rules.FRAGMENT_LAYOUT, message, buffer.ty.span, ((kernel.span, "the threads"),))
