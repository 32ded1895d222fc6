"""A function's parameters, with the symbolic dimensions that their annotations introduce."""

from __future__ import annotations

import ast
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import FunctionScope
from ir_parser.dialects.tir.builtins.types import instantiate
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tir.handlers.assignment import name_value
from ir_parser.dialects.tir.handlers.dimensions import (
    DIMENSION,
    declare_type_parameters,
    declare_type_variable,
    is_postponed,
    names_in,
    parse_dimension,
    report_too_new,
    require_postponement,
)
from ir_parser.dialects.tir.values import OptionalAnnotation
from ir_parser.ir.expr import Buffer, Role, Type, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.types import INT32, parse_dtype
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Function, Native, TypeVariable, Value


def parse_signature(parser: Parser, function: Function, scope: FunctionScope, jit: bool) -> Type | None:
    """Bind the parameters, and return the type of the result."""
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    if function.span.damaged:
        parser.assume_any_name()
    scope.is_in_python = not is_postponed(parser)
    _declare_type_variables(parser, function)
    constants = [arg for arg in parameter_nodes(node.args) if _is_constant(parser, arg)]
    for arg in constants:
        value = parser.run.examples.of_parameter(parser, function, arg.arg)
        names.declare(parser, arg.arg, value, parser.span(leading_name(arg)))
    for arg in (arg for arg in parameter_nodes(node.args) if arg not in constants):
        if arg.annotation:
            _read_shape_strings(parser, function, scope, arg.annotation)
        parser.replay.step(arg, arg, partial(_declare_parameter, parser, function, scope, arg, jit))
    if node.returns:
        _read_shape_strings(parser, function, scope, node.returns)
    result = instantiate(parser, parser.argument(node.returns)) if node.returns else None
    if node.returns and result is not None and not (isinstance(result, Var) and result.ty):
        parser.gap(parser.span(node.returns))
    scope.is_in_python = False
    return result.ty if isinstance(result, Var) else None


def _declare_type_variables(parser: Parser, function: Function) -> None:
    declare_type_parameters(parser, function)
    spec = function.node.args
    own = {arg.arg for arg in parameter_nodes(spec)}
    annotations = [*(arg.annotation for arg in spec.args), getattr(function.node, "returns", None)]
    for use in names_in(filter(None, annotations)):
        is_parameter = use.id in own and parser.unit.lookup(parser.frame, use.id) is None
        is_variable = use.id in parser.frame.bindings or (
            use.id not in own and declare_type_variable(parser, use)
        )
        if is_parameter or is_variable:
            require_postponement(parser, parser.span(use))


def _read_shape_strings(
    parser: Parser, function: Function, scope: FunctionScope, annotation: ast.expr
) -> None:
    """Evaluate the strings in a buffer's shape. A name that is not yet bound becomes a variable."""
    calls = (node for node in ast.walk(annotation) if isinstance(node, ast.Call))
    for call in (call for call in calls if getattr(call.func, "attr", None) == "Buffer"):
        for shape in (
            *call.args[:1],
            *(keyword.value for keyword in call.keywords if keyword.arg == "shape"),
        ):
            # A lone string is a shape too, but is likelier a misplaced dtype unless TVM can take it so.
            is_lone = isinstance(shape, ast.Constant) and is_postponed(parser)
            for item in [shape] if is_lone else getattr(shape, "elts", ()):
                if isinstance(item, ast.Constant) and isinstance(item.value, str):
                    span = parser.span(item)
                    if parser.language.catalog.profile.string_dimensions:
                        require_postponement(parser, span)
                    else:
                        report_too_new(parser, "a string", "0.26", span)
                    tree = parse_dimension(parser, item.value, span)
                    for name in names_in([tree] if tree else []):
                        _introduce(parser, function, scope, name)
                    scope.shape_strings[item] = parser.argument(tree) if tree else Argument(FAILED, span)


def _introduce(parser: Parser, function: Function, scope: FunctionScope, name: ast.Name) -> None:
    annotation = next((arg.annotation for arg in function.node.args.args if arg.arg == name.id), None)
    if annotation is None and declare_type_variable(parser, name):
        return
    binding = parser.unit.lookup(parser.frame, name.id)
    if binding is None or isinstance(binding.value, TypeVariable):
        declared = parser.evaluate(annotation) if isinstance(annotation, ast.Attribute) else None
        dtype = parse_dtype(declared.dtype) if isinstance(declared, Entry) and declared.dtype else INT32
        span = parser.span(name)
        scope.dimensions[name.id] = Var(span, dtype, name.id, DIMENSION)
        parser.frame.add(Binding(name.id, scope.dimensions[name.id], span))


def _is_constant(parser: Parser, arg: ast.arg) -> bool:
    """Whether a parameter is a `T.constexpr`, which is bound before any annotation is read."""
    value = parser.evaluate(arg.annotation) if isinstance(arg.annotation, ast.Attribute) else None
    return isinstance(value, Entry) and value.name == "T.constexpr"


def _declare_parameter(
    parser: Parser, function: Function, scope: FunctionScope, arg: ast.arg, jit: bool
) -> None:
    span, value = parser.span(leading_name(arg)), _parameter(parser, function, scope, arg, jit)
    if isinstance(value, Var | Buffer):
        scope.params.append(value)
    elif value is not None:
        parser.gap(span)
    names.declare(parser, arg.arg, name_value(parser, arg.arg, value, span), span)


def _parameter(parser: Parser, function: Function, scope: FunctionScope, arg: ast.arg, jit: bool) -> Value:
    is_positional = arg in function.node.args.args
    if arg.annotation is None:
        if is_positional:
            message = f"`{arg.arg}` needs a type, such as `T.Buffer(...)`, `T.handle` or `T.int32`"
            parser.report(rules.ANNOTATION, message, parser.span(arg))
        return FAILED
    annotation = parser.argument(arg.annotation)
    role = NameKind.PARAMETER
    if isinstance(annotation.value, OptionalAnnotation):
        role = NameKind.OPTIONAL_PARAMETER
        if not jit:
            parser.report(
                rules.ANNOTATION, "only a `@T.jit` function can have an optional parameter", annotation.span
            )
        elif (example := parser.run.examples.of_parameter(parser, function, arg.arg)) is None:
            return None
        elif example is not UNKNOWN:
            role = NameKind.PARAMETER
        annotation = annotation.value.type
    value = instantiate(parser, annotation) if is_positional else UNKNOWN
    if isinstance(value, Var):
        return _scalar_parameter(scope, arg.arg, value, role)
    if isinstance(value, Buffer):
        # The annotation may be a host's buffer, which other functions share.
        return Buffer(annotation.span, value.ty, kind=role)
    if is_understood(value) or isinstance(value, Native):
        message = f"`{arg.arg}` needs a TIR type, but `{annotation.span.text()}` is {noun(parser, value)}"
        if not isinstance(value, str):
            parser.report(rules.ANNOTATION, message, annotation.span)
    return FAILED if value is FAILED else UNKNOWN


def _scalar_parameter(scope: FunctionScope, name: str, var: Var, role: NameKind) -> Var:
    if name in scope.dimensions:
        return scope.dimensions[name]
    if not var.name:
        var.role = Role(role)
    return var
