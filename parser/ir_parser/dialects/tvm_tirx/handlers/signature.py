"""A function's parameters, and the symbols that they share."""

from __future__ import annotations

import ast
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import FunctionScope
from ir_parser.dialects.tir.builtins.types import instantiate
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tir.handlers.assignment import name_value
from ir_parser.dialects.tir.handlers.dimensions import declare_type_parameters, names_in, require_postponement
from ir_parser.dialects.tir.values import OptionalAnnotation
from ir_parser.dialects.tvm_tirx.handlers import scopes
from ir_parser.ir.expr import Buffer, BufferType, Role, Type, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.types import parse_dtype
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.signatures import leading_name
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Function, Native, Value


def parse_signature(parser: Parser, function: Function, scope: FunctionScope, jit: bool) -> Type | None:
    """Bind the parameters, and return the type of the result."""
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    if function.span.damaged:
        parser.assume_any_name()
    for variadic in filter(None, (node.args.vararg, node.args.kwarg)):
        parser.report(
            core.UNSUPPORTED_SYNTAX, "a script takes no `*args` or `**kwargs`", parser.span(variadic)
        )
        scopes.bind(parser, variadic.arg, FAILED, parser.span(leading_name(variadic)))
    declare_type_parameters(parser, function)
    parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    entries = {parameter: _builtin_named(parser, parameter.annotation) for parameter in parameters}
    constants = [item for item, entry in entries.items() if entry and entry.name.endswith(".constexpr")]
    shared = _declare_shared_scalars(parser, entries, node.returns)
    for parameter in constants:
        _bind_constant(parser, function, parameter, jit)
    for parameter in (parameter for parameter in parameters if parameter not in constants):
        declare = partial(_declare_parameter, parser, scope, parameter, shared.get(parameter.arg), jit)
        if parameter.arg in shared:
            declare()
        else:
            parser.replay.step(parameter, parameter, declare)
    return _result(parser, node.returns) if node.returns else None


def _declare_parameter(
    parser: Parser, scope: FunctionScope, parameter: ast.arg, shared: Var | None, jit: bool
) -> None:
    span, value = parser.span(leading_name(parameter)), shared or _parameter(parser, parameter, jit)
    if isinstance(value, Var | Buffer):
        scope.params.append(value)
    else:
        scope.unknown_definitions.append(span)
        parser.gap(span)
    scopes.bind(parser, parameter.arg, name_value(parser, parameter.arg, value, span), span)


def _builtin_named(parser: Parser, annotation: ast.expr | None) -> Entry | None:
    value = parser.evaluate(annotation) if isinstance(annotation, ast.Attribute) else None
    return value if isinstance(value, Entry) else None


def _declare_shared_scalars(
    parser: Parser, entries: dict[ast.arg, Entry | None], returns: ast.expr | None
) -> dict[str, Var]:
    """Bind and return the scalar parameters that an annotation names before their own place."""
    parameters, shared = {parameter.arg: parameter for parameter in entries}, {}
    later = dict(parameters)
    for name, annotation in [*((item.arg, item.annotation) for item in entries), ("", returns)]:
        later.pop(name, None)
        for use in names_in(filter(None, [annotation])):
            if use.id in parameters and names.resolve(parser, use.id) is None:
                require_postponement(parser, parser.span(use))
                entry = entries[later[use.id]] if use.id in later else None
                if entry and entry.dtype:
                    span = parser.span(leading_name(later[use.id]))
                    shared[use.id] = Var(span, parse_dtype(entry.dtype), use.id, Role(NameKind.PARAMETER))
    for name, variable in shared.items():
        parser.frame.add(Binding(name, variable, variable.span))
    # A scalar parameter that has the name of a type parameter is that symbol.
    symbols = ((name, parser.frame.bindings.get(name)) for name, item in parameters.items() if entries[item])
    return {name: bound.value for name, bound in symbols if bound and isinstance(bound.value, Var)}


def _bind_constant(parser: Parser, function: Function, parameter: ast.arg, jit: bool) -> None:
    span, outer = parser.span(leading_name(parameter)), names.resolve(parser, parameter.arg)
    if not jit and outer is None:
        parser.report(rules.ANNOTATION, "only a `@T.jit` function can have a `T.constexpr` parameter", span)
    scopes.bind(
        parser, parameter.arg, parser.run.examples.of_parameter(parser, function, parameter.arg), span
    )


def _parameter(parser: Parser, parameter: ast.arg, jit: bool) -> Value:
    node, kind = parameter.annotation, NameKind.PARAMETER
    if node is None:
        message = f"`{parameter.arg}` needs a type, such as `T.Tensor(...)`, `T.handle` or `T.int32`"
        parser.report(rules.ANNOTATION, message, parser.span(parameter))
        return FAILED
    match node:
        case ast.BinOp(op=ast.BitOr(), left=inner, right=ast.Constant(value=None)):
            annotation = Argument(OptionalAnnotation(parser.argument(inner)), parser.span(node))
        case _:
            annotation = parser.argument(node)
    if isinstance(annotation.value, OptionalAnnotation):
        if not jit:
            message = "only a `@T.jit` function can have an optional parameter"
            parser.report(rules.ANNOTATION, message, annotation.span)
        annotation, kind = annotation.value.type, NameKind.OPTIONAL_PARAMETER
    value = _instance(parser, annotation, f"`{parameter.arg}`")
    if isinstance(value, BufferType | Buffer):
        return Buffer(annotation.span, value.ty if isinstance(value, Buffer) else value, kind=kind)
    if isinstance(value, Var) and not value.name:
        value.role = Role(kind)
    return value


def _result(parser: Parser, node: ast.expr) -> Type | None:
    annotation = parser.argument(node)
    value = None if annotation.value is None else _instance(parser, annotation, "the result")
    if value is not None and not (isinstance(value, Var) and value.ty):
        parser.gap(annotation.span)
    return value.ty if isinstance(value, Var) else None


def _instance(parser: Parser, annotation: Argument, subject: str) -> Value:
    """Return the variable or the tensor type that an annotation stands for, and report any other value."""
    value = instantiate(parser, annotation)
    if isinstance(value, Var | Buffer | BufferType):
        return value
    if is_understood(value) or isinstance(value, Native):
        message = f"{subject} needs a TIR type, but `{annotation.span.text()}` is {noun(parser, value)}"
        parser.report(rules.ANNOTATION, message, annotation.span)
        return FAILED
    return FAILED if value is FAILED else UNKNOWN
