"""What a kernel's loops and indices require of its symbolic sizes."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.polynomial import ONE, Integer, floordiv, terms_of, variables
from ir_parser.checks.effects.entry import domain_of
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.ranges import extremes
from ir_parser.checks.effects.scope import Scope
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.effects.witness import size_choices, when, witness
from ir_parser.checks.requirements.conditions import Condition, Relation, multiple, needed, quotients
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.tir.requirements import assertion_before, unstated_requirement
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.outline import substatements
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import PrimFunc, SBlockRealize, Stmt


class _Need(NamedTuple):
    condition: Condition
    otherwise: str
    span: Span
    access: Access | None = None


def check_requirements(history: History, trace: Trace) -> Iterator[Finding]:
    """Report each requirement once, at the first place that has it."""
    function = history.function
    needs: dict[Condition, _Need] = {}
    exact: set[Condition] = set()
    for need in (*_in_statement(function.body, trace), *_remainders(history)):
        needs.setdefault(need.condition, need)
        if need.access and _leaves_no_slack(need.access, need.condition, history):
            exact.add(need.condition)
    while needs:
        condition, otherwise, span, _ = needs.pop(next(iter(needs)))
        left, relation, right = condition
        if relation is Relation.AT_MOST and (reverse := Condition(right, relation, left)) in needs:
            del needs[reverse]
            condition = Condition(left, Relation.EQUAL, right)
        elif relation is Relation.AT_MOST and condition in exact:
            condition = Condition(left, Relation.EQUAL, right)
        if source := condition.source:
            fix = _fix(function, condition, source, span)
            is_likely_meant = condition.relation is Relation.AT_MOST
            yield unstated_requirement(source, otherwise, span, fix, is_likely_meant=is_likely_meant)


def _leaves_no_slack(access: Access, condition: Condition, history: History) -> bool:
    """Whether the sizes look mixed up, or a larger buffer would be an output that is only partly written."""
    is_own_size = condition.left in access.shape and condition.right in access.shape
    is_only_store = bool(access.value) and history.buffers[access.buffer].accesses == [access]
    is_whole = history.is_in_view(access.buffer) and condition.right in access.shape
    return is_own_size or (is_only_store and is_whole and ONE not in terms_of(condition.left))


@per_statement
def _in_statement(statement: Stmt, trace: Trace) -> list[_Need]:
    found = [need for access in trace.accesses for need in _of_access(access)]
    if isinstance(statement, SBlockRealize):
        found += _of_axes(statement, trace)
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        found += _in_statement(part, inner)
    return found


def _beyond(scope: Scope, value: Integer, end: Integer, span: Span, subject: str) -> Iterator[_Need]:
    """Yield the condition that keeps a value below its end. `subject` starts the words for the fault."""
    goal = value - end
    if not (scope.limits or variables(end)):
        return
    scope = scope.for_any_data(goal)
    found = needed(scope, goal) if scope.exact else None
    # What is wrong for all the sizes that a witness tries has a rule of its own.
    if found and witness(scope, goal) is None:
        condition, point = found
        values = when(scope, point, goal, condition.left, condition.right)
        yield _Need(condition, f"{subject} {evaluate(value, point)} of {evaluate(end, point)}{values}", span)


def _of_access(access: Access) -> Iterator[_Need]:
    if access.is_scalar or access.buffer.is_borrowed:
        return
    for index, extent in zip(access.indices, access.shape, strict=True):
        if index is not None and extent is not None:
            subject = f"`{access.text}` {access.verb} index"
            for need in _beyond(access.scope, index, extent, access.span, subject):
                yield need._replace(access=access)


def _of_axes(realize: SBlockRealize, trace: Trace) -> Iterator[_Need]:
    reader = trace.reader.where(realize.predicate)
    for axis, binding in zip(realize.block.iter_vars, realize.iter_values, strict=True):
        value, domain = reader.integer(binding), domain_of(axis, reader)
        if realize.block.certain and value is not None and domain:
            subject = f"`{axis.var.name}` takes the value"
            yield from _beyond(reader.scope, value, domain[1] + 1, axis.span, subject)


def _remainders(history: History) -> Iterator[_Need]:
    """Yield a need for each input of which loops over `n // 8` tiles never read the last `n % 8` elements."""
    for buffer, uses in history.buffers.items():
        is_input = buffer in history.function.params and buffer not in history.summary.stores
        if is_input and history.is_in_view(buffer):
            for dimension in range(len(uses.accesses[0].indices)):
                yield from _remainder(uses.accesses, dimension, history)


def _end(read: Access, dimension: int) -> Integer | None:
    index = read.indices[dimension] if dimension < len(read.indices) else None
    ends = None if index is None else extremes(index, read.scope)
    return None if ends is None else ends[1] + 1


def _stops_short_too(end: Integer, history: History) -> bool:
    """Whether an output ends there too. That is reported already, as a `partial-output`."""
    firsts = (
        history.buffers[buffer].accesses[0]
        for buffer in history.function.params
        if isinstance(buffer, Buffer) and buffer in history.buffers
    )
    return any(first.value and _end(first, at) == end for first in firsts for at in range(len(first.indices)))


def _remainder(reads: Sequence[Access], dimension: int, history: History) -> Iterator[_Need]:
    first = reads[0]
    extent, scope = first.shape[dimension], first.scope
    if extent is None or isinstance(extent, int) or not scope.exact:
        return
    end = _end(first, dimension)
    if (
        end is None
        or not variables(end) <= scope.sizes
        or any(_end(read, dimension) != end for read in reads)
    ):
        return
    is_stated = variables(*scope.assumed, *scope.guards) & variables(end)
    for dividend, divisor in () if is_stated else quotients(end):
        if dividend == extent and end == floordiv(dividend, divisor) * divisor:
            condition = multiple(dividend, divisor)
            for sizes in () if _stops_short_too(end, history) else size_choices(variables(end), [end], {}):
                if not condition.holds(sizes) and (unread := evaluate(end, sizes)):
                    values = when(scope, sizes, extent, divisor)
                    yield _Need(condition, f"`{first.text}` never reads index {unread}{values}", first.span)
                    return


def _fix(function: PrimFunc, condition: Condition, source: str, span: Span) -> PendingFix | None:
    """Return the fix that asserts a condition after the declarations with which the function starts."""
    origin, node = span.outermost
    around = statements_around(origin.fragment, node)
    if origin != function.span.origin or len(around) < 2 or not isinstance(around[0], ast.FunctionDef):
        return None
    sizes = [size for size in variables(condition.left, condition.right) if isinstance(size, Var)]
    spans = [each.span.outermost for each in (*sizes, *function.params)]
    last = max((each.last_line for each in spans if each.origin == origin), default=0)
    body = around[0].body[ast.get_docstring(around[0], clean=False) is not None :]
    place = next((item for item in body if item.lineno > last), around[1])
    return assertion_before(origin, min(place, around[1], key=lambda item: item.lineno), source)
