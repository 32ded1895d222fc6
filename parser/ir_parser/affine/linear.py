"""Linear forms: enough algebra to see that `i * 4 + 4` lies 4 past `4 * i`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from ir_parser.ir.expr import Binary, Cast, Expr, IntImm, TensorLoad

_ONE = ()
_DEPTH = 10

Form = Counter[Hashable]
"""A coefficient for each term. A term is the structure of an expression that is not linear."""


def _term(expr: Expr, depth: int) -> Hashable:
    match expr:
        case Binary(op=op, a=a, b=b) if depth:
            return op, _frozen(a, depth - 1), _frozen(b, depth - 1)
        case TensorLoad(source=source, indices=indices) if depth:
            return source, *(_frozen(index, depth // 2) for index in indices)
        case _:
            return expr


def _frozen(expr: Expr, depth: int) -> Hashable:
    return frozenset(item for item in _form(expr, depth).items() if item[1])


def _constant(form: Form) -> int | None:
    return None if any(factor for term, factor in form.items() if term != _ONE) else form[_ONE]


def _form(expr: Expr, depth: int) -> Form:
    match expr:
        case IntImm(value=value):
            return Counter({_ONE: value})
        case Cast(value=value) if depth and value.dtype and value.dtype.is_integer:
            return _form(value, depth - 1)
        case Binary(op="Add" | "Sub" as op, a=a, b=b) if depth:
            form = _form(a, depth - 1)
            (form.update if op == "Add" else form.subtract)(_form(b, depth - 1))
            return form
        case (
            Binary(op="Mul", a=IntImm(value=scale), b=other)
            | Binary(op="Mul", a=other, b=IntImm(value=scale))
        ) if depth:
            return Counter({term: factor * scale for term, factor in _form(other, depth - 1).items()})
    return Counter({_term(expr, depth): 1})


def constant_difference(a: Expr, b: Expr) -> int | None:
    """Return `a - b` if it is the same number whatever the variables hold."""
    form = _form(a, _DEPTH)
    form.subtract(_form(b, _DEPTH))
    return _constant(form)
