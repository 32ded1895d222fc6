"""Finds the assignments that look like updates, but only make a binding that their readers never see."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence

from ir_parser.dialects.tir.builder import builder_of
from ir_parser.dialects.tvm_tirx import rules
from ir_parser.dialects.tvm_tirx.handlers.scopes import Outdated, Unassigned, report_lost
from ir_parser.ir.expr import TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.script import edits
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.values import FAILED, Value


def is_mutable_scalar(value: Value) -> bool:
    return isinstance(value, TensorLoad) and value.source.kind is NameKind.SCALAR


def check_rebinding(parser: Parser, name: str, value: Value, span: Span) -> None:
    """Warn if a plain assignment hides a mutable scalar that was declared in another function."""
    earlier = parser.unit.lookup(parser.frame, name)
    if earlier and is_mutable_scalar(earlier.value) and value is not FAILED and not is_mutable_scalar(value):
        message = (
            f"`{name}` is not declared in this function, so this makes a new binding and leaves the scalar "
            f"as it is; write `T.assign({name}, value)`"
        )
        parser.report(rules.LOST_UPDATE, message, span)


def _plain_assignment(binding: Binding | None) -> Span | None:
    """Return the target of the `x = e` or `x += e` that made a binding of a number."""
    if binding is None or isinstance(binding, Unassigned | Outdated) or not isinstance(binding.value, Var):
        return None
    span = binding.span
    if span is None or not binding.certain:
        return None
    parent = edits.parent(span.origin, span.node)
    statement = edits.parent(span.origin, parent) if isinstance(parent, ast.Tuple) else parent
    return span if isinstance(statement, ast.Assign | ast.AugAssign) else None


def _reads(nodes: Iterable[ast.AST], name: str) -> list[ast.AST]:
    """Return the places that read a name. The target of `x += e` is one."""
    found: list[ast.AST] = []
    for node in (inner for root in nodes for inner in ast.walk(root)):
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            found.append(node)
        elif isinstance(node, ast.AugAssign) and getattr(node.target, "id", None) == name:
            found.append(node.target)
    return found


def _is_read_after(nodes: Iterable[ast.AST], name: str, line: int) -> bool:
    return any(getattr(node, "lineno", 0) > line for node in _reads(nodes, name))


def lost_in_branch(
    parser: Parser, branch: Frame, hidden: Mapping[str, Unassigned], body: Sequence[ast.stmt]
) -> list[Outdated]:
    """Warn of each update that nothing reads. Return the others, which are lost if read after the `if`."""
    outdated = [binding for binding in branch.bindings.values() if isinstance(binding, Outdated)]
    outdated = [binding for binding in outdated if binding.name not in hidden]
    for name in hidden:
        outer, assignment = parser.unit.lookup(parser.frame, name), _plain_assignment(branch.bindings[name])
        if not (assignment and outer and isinstance(outer.value, Var) and names.is_local(parser, outer)):
            continue
        if _is_read_after(body, name, assignment.last_line):
            outdated.append(Outdated(name, outer.value, outer.span, outer.certain, assignment=assignment))
        elif not isinstance(outer, Unassigned):
            report_lost(parser, outer, assignment, "ends with its branch")
    return outdated


def mark_outdated(parser: Parser, outdated: Iterable[Outdated]) -> None:
    for binding in outdated:
        if not isinstance(parser.unit.lookup(parser.frame, binding.name), Unassigned):
            parser.frame.add(binding)


def check_loop(
    parser: Parser, loop: ast.For | ast.While, before: Mapping[str, Binding], made: Sequence[Binding]
) -> None:
    """Warn of each name that the body reads and then assigns, since no iteration sees the one before."""
    for name in dict.fromkeys(binding.name for binding in made):
        outer, new = before.get(name), [binding for binding in made if binding.name == name]
        if outer is None or isinstance(outer, Unassigned) or not isinstance(outer.value, Var):
            continue
        first = _plain_assignment(new[0])
        if first is None or first.origin != parser.origin or new[-1].value is outer.value:
            continue
        if isinstance(loop, ast.While) and _reads([loop.test], name):
            report_lost(parser, outer, first, "the loop's condition never sees")
        elif _is_carried(loop, name, first) and not _is_rejected_later(parser, loop, name):
            report_lost(parser, outer, first, "the next iteration never sees")


def _is_carried(loop: ast.For | ast.While, name: str, assignment: Span) -> bool:
    return any(getattr(node, "lineno", 0) <= assignment.last_line for node in _reads(loop.body, name))


def _is_rejected_later(parser: Parser, loop: ast.stmt, name: str) -> bool:
    """Whether the name is read after the loop, where the verifier reports the same mistake."""
    parser.replay.forbid()  # The answer depends on the text below.
    function = builder_of(parser).function
    is_checked = function is None or function.check_well_formed
    return is_checked and _is_read_after(parser.origin.fragment.body, name, loop.end_lineno or loop.lineno)
