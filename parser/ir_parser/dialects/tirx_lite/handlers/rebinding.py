"""`=` and `+=` store nothing. This finds a new meaning of a name that a branch or loop should govern."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.tir.builder import TirScope, builder_of
from ir_parser.dialects.tir.builtins.control import Arm, WhileScope
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.handlers.dimensions import names_in
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.aliases import is_register, stores
from ir_parser.ir.accesses import Referenced
from ir_parser.ir.expr import Expr, TensorLoad
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.script import edits, syntax_facts
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import operators
from ir_parser.script.values import Value

_NUMBER = (Expr, int, float)
_SAME_START = "so each iteration starts from the same value"


@dataclass(frozen=True, eq=False, slots=True)
class Outlived(Binding):
    """A name that was bound inside a branch or loop of the kernel, which has since ended."""

    scope: TirScope | None = None
    replaces_outer: bool = False


def check_rebinding(parser: Parser, node: ast.stmt, target: ast.Name, value: Value) -> None:
    """Report a register's name that is bound to an update which the kernel cannot carry out."""
    earlier = parser.frame.bindings.get(target.id)
    if not (earlier and earlier.certain and earlier.span) or isinstance(earlier, Outlived):
        return
    old = earlier.value
    if not (isinstance(old, TensorLoad) and is_register(old) and old.source.kind is NameKind.SCALAR):
        if isinstance(old, _NUMBER) and isinstance(value, _NUMBER) and _is_update(node, target.id):
            _check_step(parser, node, target, earlier.span)
        return
    if is_register(value) or not isinstance(value, Expr):
        return
    parser.replay.forbid()  # The statements so far in the loop decide.
    if old.source in Referenced([value]).uses and _is_carried(parser, old, earlier.span):
        effect = _SAME_START
    elif not _is_read_again(parser, target.id, node):
        effect = "and nothing reads the name again"
    else:
        return
    _report_lost(parser, target.id, parser.span(target), effect, _as_assign(parser, node, target))


def _is_update(node: ast.stmt, name: str) -> bool:
    source = getattr(node, "value", node)
    return isinstance(node, ast.AugAssign) or any(read.id == name for read in names_in([source]))


def _check_step(parser: Parser, node: ast.stmt, target: ast.Name, named: Span) -> None:
    """Report an update such as `offset += 32` that only the next iteration of a kernel's loop could read."""
    if _loop_since(parser, named) and not _is_read_again(parser, target.id, node):
        _report_lost(parser, target.id, parser.span(target), _SAME_START)


def _loop_since(parser: Parser, named: Span) -> list[TirScope]:
    """Return the innermost loop and the scopes in it, if this function began it after it bound a name."""
    scopes = builder_of(parser).stack
    for depth, scope in reversed([*enumerate(scopes)]):
        if isinstance(scope, LoopScope | WhileScope):
            is_later = (
                scope.span.origin.call == named.origin.call and scope.span.node.lineno > named.node.lineno
            )
            return scopes[depth:] if is_later else []
    return []


def _is_carried(parser: Parser, register: TensorLoad, named: Span) -> bool:
    """Whether a loop began after the register was named, and has not written to it."""
    if parser.is_uncalled and any(omission.may_act for omission in parser.omissions):
        return False  # A call that was not followed may have written to it.
    scopes = _loop_since(parser, named)
    return bool(scopes) and not any(any(stores(scope.statements, register)) for scope in scopes)


def _is_read_again(parser: Parser, name: str, statement: ast.stmt) -> bool:
    """Whether the name may be read further down, by a local function, or in a Python loop's next turn."""
    parser.replay.forbid()  # The rest of the function decides.
    function = parser.origin.fragment
    word, end = re.compile(rf"\b{name}\b"), statement.end_lineno or 0
    later = function.lines[end + 1 - function.first_lineno :]
    if any(map(word.search, (*later, *(child.source for child in function.children.values())))):
        return True
    return has_loop(parser, statement)


def _as_assign(parser: Parser, node: ast.stmt, target: ast.Name) -> PendingFix | None:
    """Return the fix that stores with `txl.assign`, if the file calls the package `txl`."""
    assert isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value
    if parser.expanding or node.lineno != node.end_lineno or not parser.unit.lookup(parser.frame, "txl"):
        return None
    text = parser.span(node.value).text(node.end_col_offset or 0)
    if isinstance(node, ast.AugAssign):
        is_atom = isinstance(node.value, ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute)
        text = f"{target.id} {operators.OPERATORS[type(node.op)][0]} {text if is_atom else f'({text})'}"
    return PendingFix("Store with `txl.assign`", ((parser.span(node), f"txl.assign({target.id}, {text})"),))


def _report_lost(parser: Parser, name: str, span: Span, effect: str, fix: PendingFix | None = None) -> None:
    message = (
        f"this gives `{name}` a new meaning while tracing and stores nothing, {effect}; "
        "use `txl.assign` on a `txl.local_scalar`"
    )
    parser.report(rules.LOST_STORE, message, span, fix=fix)


def leave_scope(parser: Parser, scope: TirScope, before: Mapping[str, Binding], start: int) -> None:
    """Mark the names that were bound in a branch or loop, from position `start` of the frame's history."""
    frame = parser.frame
    for name in {binding.name for binding in frame.history[start:]}:
        new, old = frame.bindings.get(name), before.get(name)
        if new is None or new is old or not new.certain or not isinstance(new.value, _NUMBER):
            continue
        replaces_outer = old is not None and _replaces(parser, scope, old, new)
        is_news = isinstance(scope, LoopScope) or not isinstance(new, Outlived)
        if replaces_outer or (is_news and isinstance(new.value, Expr)):
            frame.bindings[name] = Outlived(
                name, new.value, new.span, True, new.rebound, scope, replaces_outer
            )


def _replaces(parser: Parser, scope: TirScope, old: Binding, new: Binding) -> bool:
    """Whether a binding in a scope looks as if it gave an earlier one another value."""
    if not (old.certain and isinstance(old.value, _NUMBER)) or old.value is new.value:
        return False
    if isinstance(old, Outlived) and not _are_alternatives(old.scope, scope):
        return False
    if isinstance(old.value, Expr) or isinstance(new.value, Expr):
        return True
    # Python's own counters are updated under a branch on purpose, and so are the flags of Python's loops.
    statement = new.span and edits.parent(new.span.origin, new.span.node)
    is_literal = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant)
    return (
        isinstance(statement, ast.stmt)
        and is_literal
        and old.value != new.value
        and not has_loop(parser, statement)
    )


def _are_alternatives(first: TirScope | None, second: TirScope) -> bool:
    return (
        isinstance(first, Arm)
        and isinstance(second, Arm)
        and second.is_else
        and first.owner is second.owner is not None
    )


def has_loop(parser: Parser, statement: ast.stmt) -> bool:
    """Whether a statement stands in one of Python's own loops."""
    parser.replay.forbid()
    found = syntax_facts.statements(parser.origin.fragment.body)
    loops = (node for node in found if isinstance(node, ast.For | ast.While))
    return any(loop.lineno <= statement.lineno <= (loop.end_lineno or 0) for loop in loops)


def check_read(parser: Parser, binding: Outlived, use: Span) -> None:
    scope, value = binding.scope, binding.value
    assert scope and binding.span
    if use.origin.reach < binding.span.origin.reach:
        return
    is_loop = isinstance(scope, LoopScope | WhileScope)
    variables = scope.variables if isinstance(scope, LoopScope) else ()
    if binding.replaces_outer and value not in variables:
        effect = "so the loop changes it only once" if is_loop else "so it holds whatever the condition"
        _report_lost(parser, binding.name, binding.span, effect)
    elif isinstance(value, Expr) and not Referenced([value]).uses.isdisjoint(variables):
        relation = "is" if value in variables else "depends on"
        message = f"`{binding.name}` {relation} the variable of a loop that has ended"
        parser.report(rules.ENDED_SCOPE, message, use, (scope.span, "the loop"), subject=binding)
