"""Barriers that only some threads of a block reach."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ir_parser.affine import constraints
from ir_parser.affine.polynomial import variables
from ir_parser.checks.effects.events import Wait
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.scope import Order
from ir_parser.checks.effects.witness import ExecutionPair, values_of
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.memo import per_statement

_MOST_BARRIERS = 16


def _threads(wait: Wait) -> set[object]:
    return {loop.key for loop in wait.scope.loops if loop.order is Order.THREADS}


def divergent_barriers(history: History) -> Iterator[Finding]:
    barriers = [wait for wait in history.waits if wait.unit]
    suspects = [
        wait for wait in barriers if _threads(wait) & variables(*wait.scope.guards, *wait.scope.limits)
    ]
    for wait in suspects[:_MOST_BARRIERS]:
        others = tuple(other for other in suspects[:_MOST_BARRIERS] if other is not wait)
        if wait.scope.exact and (finding := _divergence(wait, others)):
            yield finding


@per_statement
def _divergence(wait: Wait, others: Sequence[Wait]) -> Finding | None:
    scope, threads = wait.scope, _threads(wait)
    pair = ExecutionPair(scope, scope, scope.box.keys() - threads)
    # A thread that takes another branch may meet the rest at a barrier of its own.
    rivals = [other.scope for other in others if other.scope.box.keys() <= scope.box.keys()]
    goals = [
        pair.moved(constraints.negation(constraints.all_of([*place.guards, *place.limits])))
        for place in (scope, *rivals)
    ]
    own = [constraint for constraint in scope.limits if variables(constraint) & scope.box.keys() <= threads]
    points = pair.witness([], goals, second=[*own, *scope.assumed])
    if points is None:
        return None
    about = variables(*scope.guards, *scope.limits)
    first, second = (", ".join(values_of(scope, point, about)) for point in points)
    message = f"thread ({first}) waits at this barrier, but thread ({second}) never reaches it"
    return Finding(rules.DIVERGENT_BARRIER, message, wait.span)
