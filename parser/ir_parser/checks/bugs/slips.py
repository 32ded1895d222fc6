"""Statements that do not do what they appear to."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.affine.intervals import interval
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.summary import parts, summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.ir.expr import Binary
from ir_parser.ir.printer import show_range
from ir_parser.ir.span import Piece, Span
from ir_parser.ir.stmt import Evaluate, For, Stmt
from ir_parser.script.findings import Finding, Remedy


def check_comparison(statement: Evaluate, trace: Trace) -> Iterator[Finding]:
    span = statement.span
    match span.node if isinstance(statement.value, Binary) else None:
        case ast.Compare(left=ast.Subscript() | ast.Name() as left, ops=[ast.Eq()], comparators=[right]):
            gap = Piece(left.end_lineno or 0, left.end_col_offset or 0, right.lineno, right.col_offset)
            operator = Span(span.origin, gap)
            text = operator.text().replace("==", "=")
            remedy = Remedy("Assign with `=`", ((operator, text),)) if gap.lineno == gap.end_lineno else None
            message = "this compares, and drops the result; assign with `=`"
            yield Finding(rules.DISCARDED_COMPARISON, message, span, remedy=remedy)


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
    """A count may be zero by design, as a number of extra stages is. A quotient has been rounded down."""
    arguments = header.node.args if isinstance(header.node, ast.Call) else []
    has_names = any(isinstance(node, ast.Name) for argument in arguments for node in ast.walk(argument))
    if has_names and header.origin.call:
        return False
    match arguments:
        case [_, ast.Constant(value=0), *_] if is_backwards:
            return True
    is_quotient = any(isinstance(getattr(argument, "op", None), ast.FloorDiv) for argument in arguments)
    return is_quotient or (is_backwards and not has_names)


def check_shadowing(loop: For, trace: Trace) -> Iterator[Finding]:
    outer = loop.loop_var
    if outer in summarise(loop.body).uses or outer.name.startswith("_") or loop.thread_binding:
        return
    if trace.reader.integer(loop.extent) == 1:
        return
    pending: list[Stmt] = [loop.body]
    while pending:
        statement = pending.pop()
        inner = parts(statement)
        if isinstance(statement, For) and statement.span.origin == loop.span.origin:
            var = statement.loop_var
            if var.name == outer.name and var in summarise(statement.body).uses:
                message = f"`{var.name}` hides the variable of an outer loop, which is never used; rename one"
                yield Finding(
                    rules.SHADOWED_LOOP_VARIABLE, message, var.span, ((outer.span, "the outer one"),)
                )
                return
        # Beside other statements, an inner loop is a step in something that the outer one repeats.
        pending += inner if len(inner) == 1 else ()
