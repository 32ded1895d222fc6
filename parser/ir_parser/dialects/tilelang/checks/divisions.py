"""A `/` in an index or an extent. It is refused between integers, and otherwise gives a float."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tilelang.checks import fragments
from ir_parser.dialects.tilelang.checks.kernels import KernelBody
from ir_parser.dialects.tir import rules
from ir_parser.ir.expr import Binary, Expr, Opaque, TensorRegion, Var
from ir_parser.ir.stmt import Bind, For, Stmt, TilePrimitiveCall

_ARITHMETIC = ("Add", "Sub", "Mul", "FloorDiv", "FloorMod", "Min", "Max")


def _integers(statement: Stmt) -> Iterator[Expr]:
    if isinstance(statement, For):
        yield statement.extent
    elif isinstance(statement, TilePrimitiveCall):
        yield from (
            part.min for arg in statement.args if isinstance(arg, TensorRegion) for part in arg.region
        )
    yield from (index for element in fragments.elements(statement) for index in element.indices)


def check(kernel: KernelBody) -> Iterator[Finding]:
    """Report the divisions whose operands are not known. The parser has judged the others."""
    bound = {
        step.statement.var: step.statement.value for step in kernel.steps if isinstance(step.statement, Bind)
    }
    pending, seen = [expr for step in kernel.steps for expr in _integers(step.statement)], set()
    while pending:
        expr = pending.pop()
        if expr in seen:
            continue
        seen.add(expr)
        node = expr.span.node
        is_unknown = isinstance(expr, Binary | Opaque) and expr.dtype is None
        if is_unknown and isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            message = (
                f"`{expr.span.text()}` is used as an index or an extent, so it needs `//` in place of `/`"
            )
            yield Finding(rules.DTYPE_MISMATCH, message, expr.span)
        elif isinstance(expr, Binary) and expr.op in _ARITHMETIC:
            pending += (expr.a, expr.b)
        elif isinstance(expr, Var) and expr in bound:
            pending.append(bound[expr])
