"""Reads from a function's text which names it assigns, and which of them are mutable.

TVM decides both before it runs the function, so a statement's meaning can depend on a later one.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.ir.span import Extent
from ir_parser.ir.types import parse_dtype
from ir_parser.script import syntax_facts

_ALLOCATORS = frozenset(
    [
        *("alloc_tensor", "alloc_buffer", "alloc_local", "alloc_shared", "smem"),
        *("alloc_scalar", "decl_scalar", "local_scalar", "shared_scalar"),
    ]
)
_SHORT_DTYPE = re.compile(r"(?:b?f|i|u)\d+")


class Assignments(NamedTuple):
    """What some statements assign, outside the functions that they define."""

    mutable: set[tuple[str, str]]
    """Each name that is declared mutable at any depth, with the namespace that its declaration uses."""
    introduced: dict[str, Extent]
    """The names that a declaration, a loop or a `with` binds, outside the branches of a run-time `if`."""
    assigned: dict[str, Extent]
    """The same for the other assignments, each of which binds its name only if that is not mutable."""


_known: dict[bool, WeakKeyDictionary[ast.stmt, Assignments]] = {
    True: WeakKeyDictionary(),
    False: WeakKeyDictionary(),
}


def constexpr_operand(node: ast.expr) -> ast.expr | None:
    """Return `x` if the expression is spelt like `T.constexpr(x)`."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(), attr="constexpr"), args=[operand], keywords=[]):
            return None if isinstance(operand, ast.Starred) else operand
    return None


def declared_by(statement: ast.stmt) -> Iterator[tuple[ast.Name, str]]:
    """Yield each target that a statement declares mutable, and the namespace that it does so with."""
    if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
        annotation = statement.annotation
        match annotation.value if isinstance(annotation, ast.Subscript) else annotation:
            case ast.Attribute(value=ast.Name(id=owner), attr=name) if _is_dtype(name):
                yield statement.target, owner
            case _:
                yield from _allocated(statement.target, statement.value)
    elif isinstance(statement, ast.Assign):
        for target in statement.targets:
            yield from _allocated(target, statement.value)


def _is_dtype(name: str) -> bool:
    return bool(parse_dtype(name) or _SHORT_DTYPE.fullmatch(name))


def _allocated(target: ast.expr, value: ast.expr | None) -> Iterator[tuple[ast.Name, str]]:
    match target, value:
        case ast.Name() as name, ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=builtin)):
            yield from [(name, owner)] if builtin in _ALLOCATORS else ()
        case ast.Tuple(elts=targets) | ast.List(elts=targets), ast.Tuple(elts=values) | ast.List(elts=values):
            for pair in zip(targets, values, strict=True) if len(targets) == len(values) else ():
                yield from _allocated(*pair)


def mutable_parameters(parameters: Iterable[ast.arg]) -> Iterator[tuple[str, str]]:
    for parameter in parameters:
        match parameter.annotation:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr="Tensor" | "Buffer")):
                yield parameter.arg, owner


def assignments_in(body: Sequence[ast.stmt], *, branches_are_scopes: bool) -> Assignments:
    found, known = Assignments(set(), {}, {}), _known[branches_are_scopes]
    for statement in reversed(body):
        if statement not in known:
            known[statement] = _of_statement(statement, branches_are_scopes)
        mutable, introduced, assigned = known[statement]
        found.mutable.update(mutable)
        found.introduced.update(introduced)
        found.assigned.update(assigned)
    return found


def _of_statement(statement: ast.stmt, branches_are_scopes: bool) -> Assignments:
    if isinstance(statement, syntax_facts.DEFINITIONS):
        return Assignments(set(), {}, {})
    if not hasattr(statement, "body"):
        declared = list(declared_by(statement))
        targets = getattr(statement, "targets", None) or filter(None, [getattr(statement, "target", None)])
        return Assignments(
            {(target.id, owner) for target, owner in declared},
            {target.id: target for target, _ in declared},
            syntax_facts.assigned(targets),
        )
    inner = [*statement.body, *getattr(statement, "orelse", ())]
    found = assignments_in(inner, branches_are_scopes=branches_are_scopes)
    if isinstance(statement, ast.If) and branches_are_scopes and not constexpr_operand(statement.test):
        return Assignments(found.mutable, {}, {})
    if isinstance(statement, ast.For):
        found.introduced.update(syntax_facts.assigned([statement.target]))
    elif isinstance(statement, ast.With):
        found.introduced.update(syntax_facts.assigned(statement.items))
    return found
