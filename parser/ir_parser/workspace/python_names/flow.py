"""Which bindings in a script may reach a use.

The parser records one definition for a use, and nothing for code that it does not evaluate. Yet the name may
also come from another branch, a dead one, or an earlier turn of a loop. The syntax tells of those.
Naming too many is safe: it only makes one variable of two that are spelt alike.
"""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ir_parser.workspace.python_names.scopes import Mention, PythonScope, Suite
from ir_parser.workspace.python_names.syntax import suites

Arms = tuple[Suite, ...]
ArmTest = Callable[[Suite], bool]


class Reaching(NamedTuple):
    bindings: list[Mention]
    complete: bool
    """Whether the name is bound on every path."""


def shared(first: Arms, second: Arms) -> int:
    """Count the blocks that enclose both places."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((depth for depth, (a, b) in pairs if a != b), min(len(first), len(second)))


def exclusive(first: Arms, second: Arms) -> bool:
    """Whether two places lie in different branches of one `if`."""
    depth = shared(first, second)
    if depth in (len(first), len(second)):
        return False
    return first[depth].statement is second[depth].statement and first[depth].is_branch


def reaching(use: Mention, scope: PythonScope, is_open: ArmTest, is_unrolled: ArmTest) -> Reaching:
    """Look in one of the functions around a use.

    Names may outlive any `if`, a block that `is_open`, and a loop that Python runs rather than the kernel.
    """
    count = bisect_right(scope.bindings, use.start, key=lambda binding: binding.since)
    found: list[Mention] = []
    settled: set[Arms] = set()
    for binding in reversed(scope.bindings[:count]):
        arms, depth = binding.arms, shared(binding.arms, use.arms)
        if binding is use or exclusive(arms, use.arms):
            continue
        if any(not (arm.is_branch or is_open(arm) or is_unrolled(arm)) for arm in arms[depth:]):
            continue
        if any(arms[:length] in settled for length in range(depth, len(arms) + 1)):
            continue
        found.append(binding)
        settled.add(arms)
        while len(arms) > depth and _always_binds(arms, settled):
            settled.add(arms := arms[:-1])
        if len(arms) == depth:
            return Reaching(found + _later(use, scope, scope.bindings[count:], depth, is_unrolled), True)
    return Reaching(found + _later(use, scope, scope.bindings[count:], 0, is_unrolled), False)


def _always_binds(arms: Arms, settled: set[Arms]) -> bool:
    """Whether the innermost statement binds the name whichever way it goes."""
    statement = arms[-1].statement
    if isinstance(statement, ast.If):
        both = ((*arms[:-1], arms[-1]._replace(number=number)) for number in (0, 1))
        return len(suites(statement)) == 2 and settled.issuperset(both)
    return isinstance(statement, ast.With)


def _later(
    use: Mention, scope: PythonScope, bindings: Sequence[Mention], depth: int, is_unrolled: ArmTest
) -> list[Mention]:
    """Return the later bindings that reach a use through a loop, or through a deferred call."""
    loop = next(filter(is_unrolled, use.arms[depth:]), None) if bindings else None
    between = takewhile(lambda inner: inner.key != scope.key, use.scope.outwards())
    is_deferred = any(isinstance(inner.node, ast.FunctionDef | ast.Lambda) for inner in between)
    found = []
    for binding in bindings if loop or is_deferred else ():
        common = shared(binding.arms, use.arms)
        is_direct = all(arm.is_branch for arm in binding.arms[common:])
        if loop in binding.arms or (is_deferred and is_direct and common >= depth):
            found.append(binding)
    return found
