"""The blocks and threads of a GPU kernel, which the host must be able to count before it starts them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_parser.affine.polynomial import Integer, variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import around, is_on_gpu, repeats
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.scope import Order, Scope
from ir_parser.checks.effects.summary import is_kernel, summarise
from ir_parser.checks.effects.threads import order_of
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.well_formed.launch_shape import counts_threads
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Expr, IntImm, TensorLoad
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AttrStmt, For, IterVar, Return, ScopeIdDef, Stmt, Undecided


class _Binding(NamedTuple):
    tag: str
    extent: Integer | None
    span: Span


def _bound(statement: Stmt) -> tuple[str, Expr] | None:
    """Return the tag and the extent of a statement that binds a GPU's blocks or threads."""
    match statement:
        case (
            For(thread_binding=IterVar(thread_tag=str(tag)), extent=extent)
            | AttrStmt(node=IterVar(thread_tag=str(tag)), attr_key="thread_extent", value=extent)
        ) if order_of(tag) is not Order.UNSPECIFIED:
            return tag, extent
    return None


@per_statement
def first_launch(statement: Stmt) -> Stmt | None:
    """Return the first statement that starts a GPU's blocks or threads."""
    if _bound(statement) or (is_kernel(statement) and summarise(*substatements(statement)).ids):
        return statement
    return next(filter(None, map(first_launch, substatements(statement))), None)


def check_binding(statement: For | AttrStmt, trace: Trace) -> Iterator[Refusal]:
    if not (bound := _bound(statement)):
        return
    scope, extent = trace.reader.scope, bound[1]
    yield from _from_memory([extent], statement.span)
    if is_on_gpu(scope):
        yield from _from_kernel(trace.reader.integer(extent), statement.span, scope)
    else:
        yield from _unequal(_bindings(statement, trace))
        if outer := around(scope, Order.PARALLEL):
            message = "a GPU kernel cannot be started inside a parallel loop; bind that loop too"
            yield Refusal(
                Finding(rules.LAUNCH, message, statement.span, ((outer.span, "the parallel loop"),))
            )


def _from_memory(extents: Sequence[Expr], span: Span) -> Iterator[Refusal]:
    loads = (node for node in walk(extents) if isinstance(node, TensorLoad))
    if load := next((each for each in loads if each.source.kind is NameKind.PARAMETER), None):
        message = (
            f"the size of a launch cannot be read from the buffer `{load.source.name}`; pass it as a scalar "
            "parameter"
        )
        yield Refusal(Finding(rules.LAUNCH, message, span))


def _from_kernel(extent: Integer | None, span: Span, scope: Scope) -> Iterator[Refusal]:
    first = next(at for at, loop in enumerate(scope.loops) if loop.order in (Order.THREADS, Order.BLOCKS))
    for loop in scope.loops[first:]:
        if loop.key in variables(extent or 0) and repeats(loop):
            message = (
                f"the size of a launch is fixed before the kernel runs, so it cannot depend on "
                f"`{loop.name}`; use the largest size, with an `if`"
            )
            yield Refusal(Finding(rules.LAUNCH, message, span))
            return


@per_statement
def _bindings(statement: Stmt, trace: Trace) -> list[_Binding]:
    bound = _bound(statement)
    found = [_Binding(bound[0], trace.reader.integer(bound[1]), statement.span)] if bound else []
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        found += () if isinstance(part, Undecided) else _bindings(part, inner)
    return found


def _unequal(bindings: Sequence[_Binding]) -> Iterator[Refusal]:
    """Report two extents for one tag. TVM refuses them, or gives both loops the first one without a word."""
    firsts: dict[str, _Binding] = {}
    for binding in (each for each in bindings if isinstance(each.extent, int)):
        if (first := firsts.setdefault(binding.tag, binding)).extent != binding.extent:
            message = (
                f"`{binding.tag}` has one extent in a kernel, but it has {binding.extent} here and "
                f"{first.extent} before; give both the larger one, and guard the other with an `if`"
            )
            yield Refusal(Finding(rules.LAUNCH, message, binding.span, ((first.span, "bound here"),), first))


def check_ids(ids: Sequence[ScopeIdDef]) -> Iterator[Refusal]:
    """Check all the scope ids of a TIRx kernel."""
    for definition in ids:
        yield from _from_memory(definition.extents or (), definition.span)
    if ids and not counts_threads({definition.scope for definition in ids}):
        message = "this kernel does not say how many threads a block has; add a `T.thread_id([...])`"
        yield Refusal(Finding(rules.LAUNCH, message, ids[0].span))


def check_return(statement: Return, trace: Trace) -> Iterator[Refusal]:
    if is_on_gpu(trace.reader.scope) and isinstance(statement.value, IntImm) and statement.value.value:
        yield Refusal(Finding(rules.LAUNCH, "a GPU kernel can return only 0", statement.span))
