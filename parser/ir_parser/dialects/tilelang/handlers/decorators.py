"""The decorators that make a Python function part of TileLang."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from ir_parser.dialects.tilelang.builder import dialect
from ir_parser.dialects.tilelang.handlers.function import parse_function
from ir_parser.ir.span import Reach
from ir_parser.script import syntax_facts
from ir_parser.script.binder import Options
from ir_parser.script.parser import FunctionDecorator, Parser
from ir_parser.script.python.definitions import define_macro, postpone_host, run_script
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import UNKNOWN, Function, MacroKind, Value, ValueKind


def _build(parser: Parser, function: Function, is_eager: bool = True) -> None:
    parse = partial(parse_function, function=function, is_eager=is_eager)
    run_script(parser, function, dialect.token, {"eager": is_eager, "defaults": function.defaults}, parse)


def _prim_func(parser: Parser, function: Function, options: Options) -> Value:
    _build(parser, function, is_eager=False)
    return UNKNOWN


def _last_name(node: ast.expr) -> str:
    return "".join(dotted(node.func if isinstance(node, ast.Call) else node)[-1:])


def _is_kernel(function: Function) -> bool:
    """Whether a jit function is the kernel itself, rather than a factory that returns one."""
    has_device_code = False
    for node in syntax_facts.statements(function.body):
        match node:
            case ast.FunctionDef(decorator_list=decorators) if "prim_func" in map(_last_name, decorators):
                return False
            case ast.With(items=items):
                has_device_code |= any(_last_name(item.context_expr).endswith("Kernel") for item in items)
            case ast.Assign(value=ast.Call() as value):
                has_device_code |= _last_name(value) == "const"
            case ast.AnnAssign(value=None):
                has_device_code = True
    return has_device_code


def _jit(parser: Parser, function: Function, options: Options) -> Value:
    if not _is_kernel(function):
        postpone_host(parser, function)
    elif parser.origin.reach is Reach.NEVER:
        _build(parser, function)
    elif not parser.expanding:
        parser.postponed.append(replace(function, build=_build))
    return UNKNOWN


def _macro(parser: Parser, function: Function, options: Options) -> Value:
    return define_macro(parser, function, MacroKind(ValueKind.MACRO, dialect.token, hygienic=True))


dialect.decorators |= {
    "prim_func": FunctionDecorator("Builds a kernel by running the function, at once.", _prim_func),
    "jit": FunctionDecorator(
        "Compiles a kernel for each set of arguments. The function is the kernel, or returns one.", _jit
    ),
    "macro": FunctionDecorator(
        "Expands at each call. Scalars pass by value, unless annotated T.Ref.", _macro
    ),
}
