"""The syntax that Relax gains on the main branch, because one translator serves every dialect there."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from ir_parser.dialects.relax.dialect import dialect as relax
from ir_parser.dialects.tvm_tirx.builder import dialect
from ir_parser.dialects.tvm_tirx.handlers import expressions
from ir_parser.dialects.tvm_tirx.handlers.statements import define_local_function
from ir_parser.script.binder import Bound
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python import branches
from ir_parser.script.python.expressions import python
from ir_parser.script.values import UNKNOWN, Value


def _if(parser: Parser, node: ast.If) -> None:
    if not expressions.marked(parser, node.test):
        relax.handlers[ast.If](parser, node)
        return
    known, span = expressions.decide(parser, node.test)
    if isinstance(known, bool):
        branches.take(parser, node, known)
    else:
        parser.gap(span)
        # Each arm may return, and what one binds is in the graph only if it is taken.
        with parser.muting():
            branches.either(parser, [partial(parser.execute, arm) for arm in (node.body, node.orelse)])


def _conditional(parser: Parser, node: ast.IfExp) -> Value:
    is_marked = expressions.marked(parser, node.test)
    return (expressions.evaluate_conditional if is_marked else relax.handlers[ast.IfExp])(parser, node)


def _boolean(parser: Parser, node: ast.BoolOp) -> Value:
    is_marked = any(expressions.marked(parser, operand) for operand in node.values)
    return (expressions.evaluate_boolean if is_marked else relax.handlers[ast.BoolOp])(parser, node)


def _assert(parser: Parser, node: ast.Assert) -> None:
    for part in filter(None, (node.test, node.msg)):
        parser.evaluate(part)
    parser.gap(parser.span(node))


def _return(parser: Parser, node: ast.Return) -> None:
    with parser.muting(node.value is None):
        relax.handlers[ast.Return](parser, node)


def _local_function(parser: Parser, node: ast.FunctionDef) -> None:
    is_graph = any(
        getattr(getattr(item, "func", item), "attr", "") == "function" for item in node.decorator_list
    )
    (relax.handlers[ast.FunctionDef] if is_graph else define_local_function)(parser, node)


@dialect.builtin(
    Category.SPECIAL, {"tvm_tirx.ir.TupleType": "The type of a tuple, by the types of its fields."}
)
def _tuple_type(call: BuiltinCall) -> Value:
    fields = call["fields"]
    if call.parser.token != relax.token or not isinstance(fields.value, tuple | list):
        return UNKNOWN
    return relax.builtins["R.Tuple"].rule(replace(call, bound=Bound(rest=fields.items())))


dialect.overrides[relax.token] = {
    ast.Call: expressions.evaluate_call,
    ast.If: _if,
    ast.IfExp: _conditional,
    ast.BoolOp: _boolean,
    ast.GeneratorExp: python.handlers[ast.GeneratorExp],
    ast.Assert: _assert,
    ast.Return: _return,
    ast.FunctionDef: _local_function,
}
