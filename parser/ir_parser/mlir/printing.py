"""Expressions and maps as text, laid out as MLIR lays them out but with the user's names."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.mlir.folding import MapVariable, Operation, Term, scaled
from ir_parser.mlir.nodes import Map


def show(term: Term) -> str:
    if not isinstance(term, Operation):
        return term.name if isinstance(term, MapVariable) else str(term)
    if term.operator == "*" and term.rhs == -1:
        return f"-{_tight(term.lhs)}"
    if term.operator != "+":
        return f"{_tight(term.lhs)} {term.operator} {_tight(term.rhs)}"
    if isinstance(term.rhs, int) and term.rhs < 0:
        return f"{show(term.lhs)} - {-term.rhs}"
    base, factor = scaled(term.rhs)
    if factor == -1:
        is_sum = isinstance(base, Operation) and base.operator == "+"
        return f"{show(term.lhs)} - {_tight(base) if is_sum else show(base)}"
    if factor < 0:
        return f"{show(term.lhs)} - {_tight(base)} * {-factor}"
    return f"{show(term.lhs)} + {show(term.rhs)}"


def _tight(term: Term) -> str:
    return f"({show(term)})" if isinstance(term, Operation) else show(term)


def listed(terms: Sequence[Term]) -> str:
    return ", ".join(map(show, terms))


def head(dimensions: Sequence[Term], symbols: Sequence[Term]) -> str:
    return f"({listed(dimensions)})" + (f"[{listed(symbols)}]" if symbols else "")


def spell(found: Map, results: Sequence[Term]) -> str:
    """Return `(i, j)[n] -> (j, i + n)`, with these terms for the map's results or the set's constraints."""
    names = head([name.variable for name in found.dimensions], [name.variable for name in found.symbols])
    if not found.is_set:
        return f"{names} -> ({listed(results)})"
    constraints = (
        f"{show(term)} {'==' if written.operator == '==' else '>='} 0"
        for term, written in zip(results, found.results, strict=True)
    )
    return f"{names} : ({', '.join(constraints)})"
