"""A function's parameters, with the symbolic dimensions that their annotations introduce."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.assignment import name_value
from ir_parser.dialects.tir.builder import FunctionScope
from ir_parser.dialects.tir.builtins.types import instantiate
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tir.dimensions import DIMENSION, require_postponement
from ir_parser.dialects.tir.values import OptionalAnnotation
from ir_parser.ir.expr import Buffer, Role, Type, Var
from ir_parser.ir.types import INT64
from ir_parser.script import names
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.values import FAILED, UNKNOWN, Function, Native, TypeVariable, Value


def parse_signature(parser: Parser, function: Function, scope: FunctionScope, jit: bool) -> Type | None:
    """Bind the parameters, and return the type of the result."""
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    if function.span.damaged:
        parser.assume_any_name()
    annotations = [arg.annotation for arg in node.args.args if arg.annotation]
    _declare_type_variables(parser, function, [*annotations, *filter(None, [node.returns])])
    scope.annotations = {arg.arg: arg.annotation for arg in node.args.args if arg.annotation}
    for arg in parameter_nodes(node.args):
        span = parser.span(leading_name(arg))
        value = _parameter(parser, function, scope, arg, jit)
        if isinstance(value, Var | Buffer):
            scope.matched[value] = len(scope.params)
            scope.params.append(value)
        names.declare(parser, arg.arg, name_value(parser, arg.arg, value, span), span)
    scope.annotations = None
    result = instantiate(parser, parser.argument(node.returns)) if node.returns else None
    return result.ty if isinstance(result, Var) else None


def _declare_type_variables(parser: Parser, function: Function, annotations: list[ast.expr]) -> None:
    for parameter in function.fragment.type_parameters:
        span = parser.span(parameter)
        if not parameter.plain:
            message = (
                f"`{parameter.name}` must be a plain type parameter, with no default and no bound but `int`"
            )
            parser.report(rules.ANNOTATION, message, span)
        names.declare(parser, parameter.name, Var(span, INT64, parameter.name, DIMENSION), span)
    own = {arg.arg for arg in function.node.args.args}
    uses = (node for annotation in annotations for node in ast.walk(annotation) if isinstance(node, ast.Name))
    for use in uses:
        binding = parser.unit.lookup(parser.frame, use.id)
        is_symbolic = use.id in parser.frame.bindings or (binding and isinstance(binding.value, TypeVariable))
        if is_symbolic or (binding is None and use.id in own):
            require_postponement(parser, parser.span(use))
        if binding and isinstance(binding.value, TypeVariable) and use.id not in own:
            span = parser.span(use)
            if binding.value.name != use.id:
                message = f"`{use.id}` must be named as its TypeVar is, `{binding.value.name}`"
                parser.report(rules.ANNOTATION, message, span)
            parser.frame.add(Binding(use.id, Var(span, INT64, use.id, DIMENSION), binding.span))


def _parameter(parser: Parser, function: Function, scope: FunctionScope, arg: ast.arg, jit: bool) -> Value:
    is_positional = arg in function.node.args.args
    if arg.annotation is None:
        if is_positional:
            message = f"`{arg.arg}` needs a type, such as `T.Buffer(...)`, `T.handle` or `T.int32`"
            parser.report(rules.ANNOTATION, message, parser.span(arg))
        return FAILED
    annotation = parser.argument(arg.annotation)
    if isinstance(annotation.value, Entry) and annotation.value.name == "T.constexpr":
        return parser.world.examples.of_parameter(parser, function, arg.arg)
    if isinstance(annotation.value, OptionalAnnotation):
        if not jit:
            parser.report(
                rules.ANNOTATION, "only a `@T.jit` function can have an optional parameter", annotation.span
            )
        annotation = annotation.value.type
    value = instantiate(parser, annotation) if is_positional else UNKNOWN
    if isinstance(value, Var):
        return _scalar_parameter(scope, arg.arg, value)
    if isinstance(value, Buffer):
        # The annotation may be a host's buffer, which other functions share.
        return Buffer(annotation.span, value.ty, kind="buffer parameter")
    if is_understood(value) or isinstance(value, Native):
        message = f"`{arg.arg}` needs a TIR type, but `{annotation.span.text()}` is {noun(parser, value)}"
        if not isinstance(value, str):
            parser.report(rules.ANNOTATION, message, annotation.span)
    return FAILED if value is FAILED else UNKNOWN


def _scalar_parameter(scope: FunctionScope, name: str, var: Var) -> Var:
    if name in scope.dimensions:
        return scope.dimensions[name]
    if not var.name:
        var.role = Role("parameter")
    return var
