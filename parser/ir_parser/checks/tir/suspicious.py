"""Statements that do not do what they appear to."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import variable, variables
from ir_parser.checks.effects.events import Access, is_opaque
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.ir.expr import Binary, Buffer, Call, Expr, TensorLoad, Var
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show_range
from ir_parser.ir.purity import is_arithmetic
from ir_parser.ir.span import Span, TextExtent
from ir_parser.ir.stmt import Evaluate, For


def check_discarded(statement: Evaluate, trace: Trace) -> Iterator[Finding]:
    span = statement.span
    match span.node if isinstance(statement.value, Binary) else None:
        case ast.Compare(left=ast.Subscript() | ast.Name() as left, ops=[ast.Eq()], comparators=[right]):
            gap = TextExtent(left.end_lineno or 0, left.end_col_offset or 0, right.lineno, right.col_offset)
            operator = Span(span.origin, gap.following(left))
            text = operator.text().replace("==", "=")
            fix = PendingFix("Assign with `=`", ((operator, text),)) if gap.lineno == gap.end_lineno else None
            message = "this compares, and drops the result; assign with `=`"
            yield Finding(rules.DISCARDED_COMPARISON, message, span, fix=fix)
        case _ if statement.value.span == span and _only_computes(statement.value):
            message = f"`{span.text()}` changes nothing, and its value is dropped; assign it"
            yield Finding(rules.DISCARDED_VALUE, message, span)


def _only_computes(value: Expr) -> bool:
    """Whether an expression is arithmetic on the kernel's values, and has no effect."""
    if isinstance(value, Var | TensorLoad) or (isinstance(value, Call) and not is_arithmetic(value)):
        return False
    nodes = [*walk([value])]
    return any(isinstance(node, Var | Buffer) for node in nodes) and not any(map(is_opaque, nodes))


def check_empty(loop: For, trace: Trace) -> Iterator[Finding]:
    reader, domain = trace.reader, loop.loop_var.role.domain
    extent, step = reader.integer(loop.extent), reader.integer(loop.step) if loop.step else 1
    if extent is None or domain is None or not reader.scope.exact:
        return
    if isinstance(step, int) and step <= 0:
        message = f"a loop's step must be positive, not {step}; count up, and subtract from the end"
        yield Finding(rules.EMPTY_LOOP, message, loop.span)
    elif interval(extent, reader.scope.box)[1] <= 0 and _is_never_meant(loop.span, extent != 0):
        yield Finding(rules.EMPTY_LOOP, f"this loop never runs: its range is {show_range(domain)}", loop.span)


def _is_never_meant(header: Span, is_backwards: bool) -> bool:
    """Whether an empty loop is surely a mistake. A named count, such as of extra stages, may be 0."""
    arguments = header.node.args if isinstance(header.node, ast.Call) else []
    has_names = any(isinstance(node, ast.Name) for argument in arguments for node in ast.walk(argument))
    if has_names and header.origin.call:
        return False
    match arguments:
        case [_, ast.Constant(value=0), *_] if is_backwards:
            return True
        case [ast.Constant(value=start), ast.Constant(), *_] if start:
            return True
    is_quotient = any(isinstance(getattr(argument, "op", None), ast.FloorDiv) for argument in arguments)
    return is_quotient or (is_backwards and not has_names)


def check_shadowing(loop: For, trace: Trace) -> Iterator[Finding]:
    """Report an inner loop of the same name, where the code seems to want both variables."""
    outer = loop.loop_var
    if outer.name.startswith("_") or not trace.inner or trace.reader.integer(loop.extent) == 1:
        return
    inner = loop.body
    while isinstance(inner, For) and inner.loop_var.name != outer.name:
        inner = inner.body
    is_lost = not (outer in summarise(loop.body).uses or loop.thread_binding)
    if is_lost and isinstance(inner, For) and inner.loop_var in summarise(inner.body).uses:
        yield from _shadows(inner.loop_var, outer, "which is never used")
    for around in trace.reader.scope.loops:
        if around.name == outer.name and isinstance(around.key, Var):
            accesses = (event for event in trace.events if isinstance(event, Access))
            if twice := next((item for item in accesses if _is_diagonal(item, outer)), None):
                yield from _shadows(outer, around.key, f"so `{twice.text}` is only the diagonal")


def _is_diagonal(access: Access, var: Var) -> bool:
    """Whether a variable is one whole index, and is in another too."""
    holding = [index for index in access.indices if index is not None and var in variables(index)]
    return len(holding) > 1 and variable(var) in holding


def _shadows(inner: Var, outer: Var, effect: str) -> Iterator[Finding]:
    if inner.span.origin == outer.span.origin:
        message = f"`{inner.name}` hides the variable of an outer loop, {effect}; rename one of them"
        yield Finding(rules.SHADOWED_LOOP_VARIABLE, message, inner.span, ((outer.span, "the outer one"),))
