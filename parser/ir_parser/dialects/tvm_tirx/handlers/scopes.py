"""Python's scopes, which a script has because TVM translates it to Python.

A loop or a `with` opens no scope. Each branch of a run-time `if` becomes a nested function, which is a scope.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tvm_tirx import rules
from ir_parser.dialects.tvm_tirx.builder import dialect
from ir_parser.dialects.tvm_tirx.handlers.declarations import assignments_in
from ir_parser.ir.expr import Expr
from ir_parser.ir.kinds import Kind
from ir_parser.ir.node import Node
from ir_parser.ir.span import Extent, Span
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.values import FAILED, UNKNOWN, Value

_NAMESPACES = ("T", "Ts", "I", "R")
_RESERVED = ("range", "int")
_ALWAYS_DEFINED = {
    "tirx": "T",
    "tvm_tirx": "tvm_tirx",
    "script": "tvm_tirx.script",
    "Axis": "tvm_tirx.tirx.layout.Axis",
    **dict.fromkeys(["ir", "tvm"], ""),
}
"""The names that TVM gives to every script, with their paths where the catalog has them."""
_FUNCTION_FACTS = "**"
"""The key under which a function's frame holds its `FunctionFacts`, so that replay tracks their use."""


class FunctionFacts(NamedTuple):
    mutable: frozenset[str] = frozenset()
    is_inline: bool = False
    """In an inline function, `return` is Python's own, and a branch is no scope."""


@dataclass(frozen=True, eq=False, slots=True)
class Unassigned(Binding):
    """An outer name that this scope assigns further down, which makes it unreadable until then."""

    assignment: Span | None = None
    scope: Kind = ScopeKind.FUNCTION


@dataclass(frozen=True, eq=False, slots=True)
class Outdated(Binding):
    """A name that a branch has assigned. The assignment ended with the branch, so this is the old value."""

    assignment: Span | None = None


def function_facts(parser: Parser) -> FunctionFacts:
    binding = parser.unit.lookup(parser.frame, _FUNCTION_FACTS)
    return binding.value if binding and isinstance(binding.value, FunctionFacts) else FunctionFacts()


def is_namespace(parser: Parser, name: str) -> bool:
    binding = names.resolve(parser, name)
    return binding is not None and isinstance(binding.value, Entry) and binding.value.name in _NAMESPACES


def enter_function(
    parser: Parser,
    body: Sequence[ast.stmt],
    parameters: Iterable[tuple[str, str]] = (),
    is_inline: bool = False,
) -> None:
    """Prepare the frame of a function or macro, whose parameters are bound already."""
    declared = {*assignments_in(body, branches_are_scopes=not is_inline).mutable, *parameters}
    owners = {owner for owner in {owner for _, owner in declared} if is_namespace(parser, owner)}
    facts = FunctionFacts(frozenset(name for name, owner in declared if owner in owners), is_inline)
    parser.frame.bindings[_FUNCTION_FACTS] = Binding(_FUNCTION_FACTS, facts)
    hide_assigned_names(parser, body)


def hide_assigned_names(parser: Parser, body: Sequence[ast.stmt]) -> dict[str, Unassigned]:
    """Make each outer name that a new scope assigns unreadable in it, and return those names."""
    facts, frame, hidden = function_facts(parser), parser.frame, {}
    _, introduced, assigned = assignments_in(body, branches_are_scopes=not facts.is_inline)
    declared_outer = syntax_facts.facts(parser.origin.fragment).redirected
    for name, target in (assigned | introduced).items():
        is_local = name in introduced or name not in facts.mutable
        if is_local and name not in frame.bindings and name not in declared_outer:
            outer = parser.unit.lookup(frame, name)
            if outer and not (isinstance(outer.value, Entry) and outer.value.name in _NAMESPACES):
                hidden[name] = Unassigned(
                    name, outer.value, outer.span, assignment=parser.span(target), scope=frame.kind
                )
    # They stay out of the frame's history, which is what the editor's features read.
    frame.bindings.update(hidden)
    return hidden


def bind(parser: Parser, name: str, value: Value, span: Span) -> None:
    """Bind a name, which may be done any number of times."""
    if name in _RESERVED or is_namespace(parser, name):
        parser.report(core.REDEFINITION, f"a script cannot give `{name}` another meaning; rename this", span)
        return
    is_host_value = not isinstance(value, Node)
    if is_host_value and syntax_facts.is_volatile(name, value, syntax_facts.facts(parser.origin.fragment)):
        parser.mark_escaped(value)
        value = UNKNOWN
    parser.frame.add(Binding(name, value, span))
    names.note_binding(parser, span, value, span)


@dialect.handles(ast.Name)
def read(parser: Parser, node: ast.Name) -> Value:
    binding = parser.unit.lookup(parser.frame, node.id)
    if isinstance(binding, Unassigned) and binding.assignment:
        parser.note(node, FAILED, binding.span)
        advice = (
            _advice(node.id, binding.value) if binding.scope is ScopeKind.BRANCH else "rename one of them"
        )
        if binding.scope is ScopeKind.MACRO:
            advice = f"to update a mutable scalar of the caller, write `T.assign({node.id}, value)`"
        message = (
            f"`{node.id}` has no value yet, because this {binding.scope} assigns a `{node.id}` of its own"
        )
        assigned_here = binding.assignment, "assigned here"
        parser.report(core.UNDEFINED_NAME, f"{message}; {advice}", parser.span(node), assigned_here)
        return FAILED
    if binding is None and node.id in _ALWAYS_DEFINED and names.resolve(parser, node.id) is None:
        value = parser.language.catalog.find(_ALWAYS_DEFINED[node.id]) or UNKNOWN
        parser.note(node, value)
        return value
    if isinstance(binding, Outdated) and binding.assignment:
        report_lost(parser, binding, binding.assignment, "ends with its branch", parser.span(node))
    return names.read(parser, node)


def _advice(name: str, value: Value) -> str:
    dtype = value.dtype if isinstance(value, Expr) else None
    return f"to update the outer one, declare it as `{name}: T.{dtype or 'int32'} = ...`"


def report_lost(parser: Parser, outer: Binding, assignment: Span, fate: str, use: Span | None = None) -> None:
    """Warn that an assignment does not update the name that it appears to."""
    notes = ((outer.span, f"the outer `{outer.name}`"), (use, "this reads the old value"))
    message = f"this makes a new `{outer.name}`, which {fate}; {_advice(outer.name, outer.value)}"
    parser.report(rules.LOST_UPDATE, message, assignment, *((span, text) for span, text in notes if span))


def record_extent(parser: Parser, kind: Kind, node: Extent, own: Sequence[Binding] = ()) -> None:
    """Record a loop or a `with` for the editor's features, with the names that its header binds."""
    with parser.scope(kind, node) as frame:
        frame.history += own
