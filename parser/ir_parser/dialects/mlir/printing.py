"""Expressions and maps as text, laid out as MLIR lays them out but with the user's names."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.dialects.mlir.folding import Operation, Term, Variable, scaled
from ir_parser.dialects.mlir.nodes import Map, Name


def show(term: Term) -> str:
    if not isinstance(term, Operation):
        return term.name if isinstance(term, Variable) else str(term)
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


def _names(names: Sequence[Name]) -> str:
    return ", ".join(name.variable.name for name in names)


def spell(found: Map, results: Sequence[Term]) -> str:
    """Return `(i, j)[n] -> (j, i + n)`, with these terms for the map's results or the set's constraints."""
    head = f"({_names(found.dimensions)})" + (f"[{_names(found.symbols)}]" if found.symbols else "")
    if not found.is_set:
        return f"{head} -> ({', '.join(map(show, results))})"
    constraints = (
        f"{show(term)} {'==' if written.operator == '==' else '>='} 0"
        for term, written in zip(results, found.results, strict=True)
    )
    return f"{head} : ({', '.join(constraints)})"
