"""Results that are kept on a statement. An edit rebuilds only the statements around it, so most survive."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Protocol, TypeVar, TypeVarTuple, cast

from ir_parser.syntax.pauses import pause


class Keeper(Protocol):
    """A statement, or something that lives as long as one does."""

    memo: dict[object, object] | None


S = TypeVar("S", bound=Keeper)
R = TypeVar("R")
Context = TypeVarTuple("Context")


def per_statement(compute: Callable[[S, *Context], R]) -> Callable[[S, *Context], R]:
    """Keep the result for a statement's latest context, which is compared with `==`."""

    @wraps(compute)
    def remembered(statement: S, /, *context: *Context) -> R:
        if statement.memo is None:
            statement.memo = {}
        known = cast("tuple[Hashable, R] | None", statement.memo.get(compute))
        if known is None or known[0] != context:
            pause()
            known = statement.memo[compute] = context, compute(statement, *context)
        return known[1]

    return remembered
