"""Expressions that stand as statements, local functions, and leaving a function."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.tir.builder import TirScope, emit
from ir_parser.dialects.tir.builtins.ptx import Instruction
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.dialects.tirx_lite.handlers.expressions import call_traced
from ir_parser.dialects.tirx_lite.handlers.host import HELPER
from ir_parser.ir.expr import Call, Expr
from ir_parser.ir.span import TextExtent
from ir_parser.ir.stmt import Evaluate
from ir_parser.script.parser import Category, Parser
from ir_parser.script.python import names, statements
from ir_parser.script.python.definitions import decorate, define_macro, make_function
from ir_parser.script.python.expressions import evaluate_arguments
from ir_parser.script.state import Flow
from ir_parser.script.values import BuiltinMethod, Function, Unknown, Value


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    callee: Value = None
    span = parser.span(node.value)
    if isinstance(node.value, ast.Call):
        callee = parser.evaluate(node.value.func)
        value = call_traced(parser, callee, evaluate_arguments(parser, node.value), span)
    else:
        value = parser.evaluate(node.value)
    statements.forget_changed_arguments(parser, node)
    if isinstance(value, TirScope):
        parser.report(rules.NOT_TRACED, f"`{span.text()}` opens no scope without `with`", span)
    elif not isinstance(node.value, ast.Call) and _is_callable(value):
        end = TextExtent(span.last_line, node.end_col_offset or 0, span.last_line, node.end_col_offset or 0)
        fix = PendingFix("Call it", ((parser.span(end.following(node)), "()"),))
        parser.report(rules.NOT_TRACED, f"`{span.text()}` is not called, so it emits nothing", span, fix=fix)
    elif isinstance(value, Call) and value.ty is None and isinstance(callee, Entry):
        emit(parser, Evaluate(span, value))  # It may have no result, and then it emits itself.
    elif isinstance(value, Expr) and _only_computes(parser, node.value, callee):
        advice = "; to store, use `txl.assign`" if isinstance(node.value, ast.Compare) else ""
        message = f"the value of `{span.text()}` is dropped, so it is not in the kernel{advice}"
        parser.report(rules.NOT_TRACED, message, span)
    elif isinstance(callee, Unknown):
        # A list that is not known only keeps what it is given.
        is_kept = getattr(getattr(node.value, "func", None), "attr", "") in ("append", "extend")
        parser.gap(span, may_act=not is_kept)


def _is_callable(value: Value) -> bool:
    return (
        value.callable
        if isinstance(value, Entry)
        else isinstance(value, Instruction | BuiltinMethod | Function)
    )


def _only_computes(parser: Parser, node: ast.expr, callee: Value) -> bool:
    builtin = parser.language.builtin(callee) if isinstance(callee, Entry) else None
    return builtin.category is Category.INTRINSIC if builtin else isinstance(node, ast.Compare | ast.BinOp)


@dialect.handles(ast.FunctionDef)
def _local_function(parser: Parser, node: ast.FunctionDef) -> None:
    function = make_function(parser, node)
    value = decorate(parser, function)
    names.assign(parser, node.name, value, function.span)
    names.note_binding(parser, function.span, value, function.span)
    # A loop defines the same function again in each iteration, and it needs to be read only once.
    if not any(binding.span == function.span for binding in parser.frame.history[:-1]):
        define_macro(parser, function, HELPER)


@dialect.handles(ast.Return, ast.Raise)
def _leave(parser: Parser, node: ast.Return | ast.Raise) -> Flow:
    if isinstance(node, ast.Return):
        value = parser.evaluate(node.value) if node.value else None
        parser.returned += [value] if parser.expanding else []
    return Flow.LEAVE
