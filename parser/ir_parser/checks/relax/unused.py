"""Relax variables that nothing reads, and whose values have no effect."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from ir_parser.checks.relax.graph import bindings_in, bodies_of
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.relax import (
    If,
    MatchCast,
    Operand,
    RelaxCall,
    RelaxFunction,
    RelaxOpaque,
    RelaxVar,
    Tuple,
    TupleGetItem,
    VarBinding,
)
from ir_parser.ir.relax_types import TupleType
from ir_parser.script import syntax_facts
from ir_parser.script.edits import end, start
from ir_parser.syntax.incremental.renumber import suites


def check(root: Node) -> Iterator[Finding]:
    if not isinstance(root, RelaxFunction) or root.span.origin.fragment.damaged:
        return
    if isinstance(root.body.body, RelaxOpaque):
        return
    bindings = list(bindings_in(root.body))
    read = _within(root.body.body).union(*map(_read_by, bindings))
    idle = [binding for binding in bindings if binding.var not in read and _is_needless(binding)]
    if not idle:
        return
    # The IR keeps no trace of `x.ty`, nor of what Python code is given.
    mentions = _Mentions(root.span.origin.fragment.body, {getattr(item.span.node, "id", "") for item in idle})
    for binding in idle:
        name = binding.span.node
        if isinstance(name, ast.Name) and name in mentions.alone and not mentions.is_read_after(name):
            yield Finding(rules.UNUSED_VARIABLE, f"`{name.id}` is never used", binding.span)


@per_statement
def _read_by(binding: VarBinding) -> set[Node]:
    return _within(binding.value)


def _within(value: Operand) -> set[Node]:
    found: set[Node] = set()
    pending = [value]
    while pending:
        found.add(operand := pending.pop())
        pending += (inner for inner in _operands(operand) if inner not in found)
    return found


def _operands(value: Operand) -> list[Operand]:
    match value:
        case RelaxCall(op=op, args=args):
            return [*args] if isinstance(op, str) else [op, *args]
        case Tuple(fields=fields):
            return [*fields]
        case TupleGetItem(tuple_value=owner):
            return [owner]
    return [*([value.cond] if isinstance(value, If) else []), *(body.body for body in bodies_of(value))]


def _is_needless(binding: VarBinding) -> bool:
    var, value = binding.var, binding.value
    if not isinstance(var, RelaxVar) or var.name.startswith("_") or var.ty is None:
        return False
    if isinstance(binding, MatchCast) or isinstance(value, If | RelaxOpaque):
        return False
    is_void = isinstance(var.ty, TupleType) and not var.ty.fields
    return not (
        isinstance(value, RelaxCall) and (is_void or not value.is_pure or "inplace_indices" in value.attrs)
    )


class _Mentions:
    def __init__(self, function: list[ast.stmt], wanted: set[str]) -> None:
        self.alone: dict[ast.AST, ast.stmt] = {}
        """The statement of each name that is its only target. Unpacking needs a name for every field."""
        self._loads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self._siblings: dict[ast.stmt, list[ast.stmt]] = {}
        for node in syntax_facts.statements(function):
            for name in _loads_in(node):
                if name.id in wanted:
                    self._loads[name.id].append(name)
            for body in suites(node) if isinstance(node, ast.stmt) else ():
                for statement in body:
                    if isinstance(target := _target(statement), ast.Name) and target.id in wanted:
                        self.alone[target], self._siblings[statement] = statement, body

    def is_read_after(self, name: ast.Name) -> bool:
        """Whether the name is read before the same body binds it again."""
        statement = self.alone[name]
        later = [load for load in self._loads[name.id] if start(load) >= end(statement)]
        again = (
            other
            for other in self._siblings[statement]
            if start(other) > start(statement) and getattr(_target(other), "id", None) == name.id
        )
        rebinding = next(again, None) if later else None
        return any(rebinding is None or start(load) < end(rebinding) for load in later)


_loads: WeakKeyDictionary[ast.AST, list[ast.Name]] = WeakKeyDictionary()


def _loads_in(statement: ast.AST) -> list[ast.Name]:
    """Return the names that a statement reads, without the statements under it."""
    if statement not in _loads:
        own = [part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.stmt)]
        names = (node for part in own for node in ast.walk(part) if isinstance(node, ast.Name))
        _loads[statement] = [name for name in names if isinstance(name.ctx, ast.Load)]
    return _loads[statement]


def _target(statement: ast.stmt) -> ast.expr | None:
    if isinstance(statement, ast.Assign):
        return statement.targets[0]
    return statement.target if isinstance(statement, ast.AnnAssign) else None
