"""The decorators that make a Python function or class part of TIR."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.handlers import function as tir_function
from ir_parser.dialects.tir.values import ModuleFunction
from ir_parser.ir.node import Node
from ir_parser.ir.span import Reach
from ir_parser.ir.types import parse_dtype
from ir_parser.script.binder import Options
from ir_parser.script.parser import ClassDecorator, FunctionDecorator, Parser
from ir_parser.script.python.definitions import define_macro, make_class, run_script
from ir_parser.script.values import UNKNOWN, Function, MacroKind, Value, ValueKind


def _prim_func(parser: Parser, function: Function, options: Options, jit: bool = False) -> Value:
    def parse(inner: Parser) -> Node:
        return tir_function.parse_function(inner, function, options, jit)

    run_script(parser, function, dialect.token, {**options, "jit": jit}, parse)
    return UNKNOWN


def _jit(parser: Parser, function: Function, options: Options) -> Value:
    return define_template(parser, function, partial(_prim_func, options=options, jit=True))


def define_template(parser: Parser, function: Function, build: Callable[[Parser, Function], Value]) -> Value:
    """Build a function with unknown constants now, and offer it to be built with examples."""
    if parser.frame is parser.unit.top_level and parser.origin.reach is not Reach.NEVER:
        parser.templates.append(replace(function, build=build))
    return build(parser, function)


def declare_function(parser: Parser, function: Function) -> Value:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    with parser.switched(origin=replace(parser.origin, fragment=function.fragment)):
        returns = parser.evaluate(node.returns) if node.returns else None
    result = parse_dtype(returns.dtype) if isinstance(returns, Entry) and returns.dtype else None
    signature = f"({ast.unparse(node.args)})" + (f" -> {result}" if result else "")
    return ModuleFunction(function.name, signature, result)


def _inline(parser: Parser, function: Function, options: Options) -> Value:
    return define_macro(parser, function, MacroKind(ValueKind.INLINE_FUNCTION, dialect.token, hygienic=True))


def _macro(parser: Parser, function: Function, options: Options) -> Value:
    hygienic = options.get("hygienic", True)
    if not isinstance(hygienic, int):
        return UNKNOWN
    return define_macro(parser, function, MacroKind(ValueKind.MACRO, dialect.token, bool(hygienic)))


def _meta_class(parser: Parser, node: ast.ClassDef, options: Options) -> Value:
    return replace(make_class(parser, node), scripted=True)


dialect.decorators |= {
    "T.prim_func": FunctionDecorator(
        "Parses a function into TIR. Blocks need s_tir=True.", _prim_func, declare_function
    ),
    "T.jit": FunctionDecorator(
        "A function that is parsed for each value of its T.constexpr parameters.", _jit, declare_function
    ),
    "T.inline": FunctionDecorator("Expands at each call, and sees the scope that defines it.", _inline),
    "T.macro": FunctionDecorator(
        "Expands at each call. With hygienic=False it sees the caller's names.", _macro
    ),
    "T.meta_class": ClassDecorator("Lets a script name the class's objects while it is parsed.", _meta_class),
}
