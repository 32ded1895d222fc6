"""Caches results on a statement. An edit rebuilds only the enclosing statements, so most stay valid."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Protocol, TypeVar, TypeVarTuple, cast

from ir_parser.syntax.pauses import pause


class Keeper(Protocol):
    """A statement, or another object that lives as long as a statement and has a cache."""

    memo: dict[object, object] | None


S = TypeVar("S", bound=Keeper)
R = TypeVar("R")
Context = TypeVarTuple("Context")


def per_statement(compute: Callable[[S, *Context], R]) -> Callable[[S, *Context], R]:
    """Cache a function's result on a statement, for as long as its other arguments stay equal."""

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
