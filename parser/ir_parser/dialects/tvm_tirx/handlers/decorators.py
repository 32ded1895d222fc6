"""The decorators that make a script or a macro of a Python function."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial, reduce

from ir_parser.dialects.tir.builder import Builder, FunctionScope
from ir_parser.dialects.tir.handlers.decorators import declare_function, define_template
from ir_parser.dialects.tir.handlers.function import compact_logs, finish_function
from ir_parser.dialects.tvm_tirx.builder import dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers import scopes
from ir_parser.dialects.tvm_tirx.handlers.declarations import mutable_parameters
from ir_parser.dialects.tvm_tirx.handlers.signature import parse_signature
from ir_parser.ir.stmt import PrimFunc
from ir_parser.script.binder import Options, read_flag
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import FunctionDecorator, Parser
from ir_parser.script.python.definitions import define_macro, run_script
from ir_parser.script.python.names import join
from ir_parser.script.signatures import parameter_nodes
from ir_parser.script.state import Flow
from ir_parser.script.values import UNKNOWN, Function, MacroKind, Value, ValueKind


def _parse_function(parser: Parser, function: Function, options: Options) -> PrimFunc:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    span, is_schedulable = parser.span(function.span.node), options["s_tir"] is True
    scope = FunctionScope(span, ScopeKind.FUNCTION, parser.span(node.decorator_list[-1]))
    # Whether a block may stand in a plain function is not known of every state of the main branch.
    scope.s_tir = is_schedulable if is_schedulable or is_exact(parser) else None
    scope.private = bool(read_flag(options, "private", False))
    scope.check_well_formed = bool(read_flag(options, "check_well_formed", True))
    parser.builder = Builder(scope)
    with parser.replayable(compact=compact_logs), parser.scope(ScopeKind.FUNCTION, node) as frame:
        signature = partial(parse_signature, parser, function, scope, options["jit"] is True)
        result = parser.replay.step(node, node.args, signature)
        if function.name not in frame.bindings:
            itself = Binding(function.name, declare_function(parser, function), function.span)
            frame.bindings[function.name] = itself
        scopes.enter_function(parser, node.body, mutable_parameters(parameter_nodes(node.args)))
        parser.execute(node.body)
    built = finish_function(parser, function, scope, options, result)
    return replace(
        built,
        attrs={key: value for key, value in built.attrs.items() if key != "s_tir" or is_schedulable},
        is_verified=not (is_exact(parser) and "module" in options),
        path_naming=parser.language.catalog.profile.path_naming,
    )


def _function(
    parser: Parser, function: Function, options: Options, jit: bool = False, s_tir: bool = False
) -> Value:
    options = {**options, "jit": jit, "s_tir": s_tir}
    run_script(
        parser, function, dialect.token, options, partial(_parse_function, function=function, options=options)
    )
    return UNKNOWN


def _jit(parser: Parser, function: Function, options: Options) -> Value:
    return define_template(parser, function, partial(_function, options=options, jit=True))


def _run_macro(parser: Parser, function: Function) -> None:
    scopes.enter_function(parser, function.body)
    parser.execute(function.body)


def _run_inline(parser: Parser, function: Function) -> None:
    scopes.enter_function(parser, function.body, is_inline=True)
    if parser.execute(function.body) is Flow.NEXT and parser.returned:
        parser.returned.append(None)
    if parser.expanding and parser.returned:
        parser.returned = [reduce(partial(join, parser), parser.returned)]


def _macro(parser: Parser, function: Function, options: Options, kind: ValueKind) -> Value:
    hygienic = read_flag(options, "hygienic", True)
    if hygienic is None:
        return UNKNOWN
    run = _run_inline if kind is ValueKind.INLINE_FUNCTION else _run_macro
    return define_macro(parser, function, MacroKind(kind, dialect.token, hygienic, run))


_FUNCTION = FunctionDecorator("Parses a function into TIRx.", _function, declare_function)
_SCHEDULABLE = FunctionDecorator(
    "Parses a function into S-TIR, which has blocks and can be scheduled.",
    partial(_function, s_tir=True),
    declare_function,
)
_INLINE = FunctionDecorator(
    "Expands at each call, and gives what it returns.", partial(_macro, kind=ValueKind.INLINE_FUNCTION)
)
_MACRO = FunctionDecorator(
    "Expands at each call. Its `return` returns from the kernel.", partial(_macro, kind=ValueKind.MACRO)
)
dialect.decorators |= {
    **dict.fromkeys(["T.function", "T.prim_func"], _FUNCTION),
    **dict.fromkeys(["Ts.function", "Ts.prim_func"], _SCHEDULABLE),
    **dict.fromkeys(["T.inline", "Ts.inline"], _INLINE),
    **dict.fromkeys(["T.macro", "Ts.macro"], _MACRO),
    "T.jit": FunctionDecorator(
        "A function that is parsed for each value of its T.constexpr parameters.", _jit, declare_function
    ),
}
