"""Assignment, which in TileLang stores to a buffer or a `T.alloc_var`, or gives a name a new meaning."""

from __future__ import annotations

import ast
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import dialect, program_of
from ir_parser.dialects.tilelang.handlers import indexing, lifetimes, signature
from ir_parser.dialects.tilelang.values import is_device_value, variable_in
from ir_parser.dialects.tir.builtins.types import bind_value
from ir_parser.dialects.tir.convert import wrong_kind
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.assignment import name_value
from ir_parser.dialects.tir.values import Meta, NewScalar
from ir_parser.ir.expr import Buffer, Expr, FloatImm, IntImm, TensorLoad, TensorRegion, Var
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT32
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import names, operators
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Unknown, Value


@dialect.handles(ast.Assign)
def _assignment(parser: Parser, node: ast.Assign) -> None:
    source = parser.argument(node.value)
    for target in node.targets:
        names.unpack(parser, target, source, partial(_assign, parser, source.span))


@dialect.handles(ast.AnnAssign)
def _annotated(parser: Parser, node: ast.AnnAssign) -> None:
    annotation = parser.argument(node.annotation)
    if node.value:
        _assign(parser, parser.span(node.value), node.target, parser.evaluate(node.value))
    elif isinstance(node.target, ast.Name):
        signature.type_parameter(parser, node.target, annotation)


@dialect.handles(ast.AugAssign)
def _augmented(parser: Parser, node: ast.AugAssign) -> None:
    current, change = parser.argument(node.target), parser.argument(node.value)
    if isinstance(current.value, Buffer):
        name = current.span.text()
        raise Fault(core.INVALID_OPERATION, f"`{name}` is a buffer; update its elements, as `{name}[i]`")
    value: Value = FAILED
    with parser.recovering(node):
        value = operators.binary(parser, type(node.op), current, change, parser.span(node))
    if current.value is not FAILED and not isinstance(node.target, ast.Attribute):
        _assign(parser, parser.span(node), node.target, value)


def _assign(parser: Parser, source: Span, target: ast.expr, value: Value) -> None:
    span = parser.span(target)
    if isinstance(target, ast.Subscript):
        _store(parser, target, Argument(value, source))
    elif not isinstance(target, ast.Name):
        parser.mark_escaped(parser.evaluate(getattr(target, "value", target)), value)
        parser.report(core.UNSUPPORTED_SYNTAX, "a TileLang kernel cannot assign to an attribute", span)
    elif (earlier := lifetimes.live_binding(parser, target.id)) is None:
        bind(parser, target, value)
    elif isinstance(value, int | float | Expr | Unknown) and (element := _referent(parser, earlier, value)):
        access.store(parser, element.source, Argument(element.indices, span), Argument(value, source), span)
        parser.note(target, earlier.value, earlier.span)
    elif isinstance(earlier.value, Unknown) and _may_be_variable(parser, earlier, value):
        parser.mark_escaped(value)
        parser.gap(span)
        parser.note(target, earlier.value, earlier.span)
    else:
        _check_accumulation(parser, earlier, Argument(value, source), span)
        bind(parser, target, value)


def _store(parser: Parser, target: ast.Subscript, source: Argument) -> None:
    owner, index = parser.argument(target.value), parser.argument(target.slice)
    if isinstance(owner.value, Buffer):
        indexing.store(parser, owner.value, index, source, parser.span(target))
        return
    parser.mark_escaped(owner.value, index.value, source.value)
    parser.gap(owner.span)
    if isinstance(owner.value, Expr) and owner.value.dtype:
        raise wrong_kind(parser, owner, "a buffer to store to")


def _macro_parameter(parser: Parser, binding: Binding) -> ast.arg | None:
    """Return the parameter of the enclosing macro that a binding stands for."""
    definition = parser.origin.fragment.body[0]
    if (
        binding.span
        and isinstance(definition, ast.FunctionDef)
        and (parser.expanding or not program_of(parser))
    ):
        return next(
            (arg for arg in parameter_nodes(definition.args) if leading_name(arg) == binding.span.node), None
        )
    return None


def _is_reference(parser: Parser, parameter: ast.arg) -> bool:
    with parser.muting():
        annotation = parser.evaluate(parameter.annotation) if parameter.annotation else None
    return isinstance(annotation, Entry) and annotation.name.endswith((".Ref", ".Var"))


def _referent(parser: Parser, binding: Binding, value: Value) -> TensorLoad | None:
    """Return the buffer element that an assignment to this name stores to."""
    if not isinstance(binding.value, TensorLoad) or isinstance(value, NewScalar):
        return None
    parameter = _macro_parameter(parser, binding)
    is_store = _is_reference(parser, parameter) if parameter else variable_in(binding.value)
    return binding.value if is_store else None


def _may_be_variable(parser: Parser, binding: Binding, value: Value) -> bool:
    """Whether a name that holds Unknown may be a `T.alloc_var`, so that this assignment may be a store."""
    if not isinstance(value, int | float | Expr) or isinstance(value, NewScalar):
        return False
    parameter = _macro_parameter(parser, binding)
    return _is_reference(parser, parameter) if parameter else True


def _check_accumulation(parser: Parser, earlier: Binding, source: Argument, span: Span) -> None:
    """Report `n = n + 1` in a loop of the kernel, for an `n` from outside it."""
    name, (value, where) = earlier.name, source
    parts = ast.walk(where.node) if earlier.certain and isinstance(where.node, ast.AST) else ()
    is_update = any(isinstance(part, ast.Name) and part.id == name for part in parts)
    loop = lifetimes.loop_since(parser, earlier) if is_update else None
    if not (loop and loop.span):
        return
    if isinstance(value, int | float):
        effect = "runs once, while the kernel is built, rather than in each iteration"
    elif is_device_value(value) and not lifetimes.is_named_after(parser, name, loop.span):
        # If it is read after the loop, that is an error of its own.
        effect = "starts again from the value before the loop in each iteration"
    else:
        return
    notes = [(earlier.span, f"`{name}` is first bound here")] if earlier.span else []
    parser.report(
        rules.LOST_REBINDING, f"this update of `{name}` {effect}; make it a `T.alloc_var`", span, *notes
    )


def bind(parser: Parser, target: ast.expr, value: Value) -> None:
    """Give a name to a value, and emit any statement that is needed for that."""
    span = parser.span(target)
    if not isinstance(target, ast.Name):
        parser.report(core.UNSUPPORTED_SYNTAX, "expected a name to bind", span)
        return
    value = _held(parser, value, span)
    if syntax_facts.is_volatile(target.id, value, syntax_facts.facts(parser.origin.fragment)) or span.damaged:
        parser.mark_escaped(value)
        value = UNKNOWN
    parser.frame.add(Binding(target.id, name_value(parser, target.id, value, span), span))
    parser.note(target, value, span)


def _held(parser: Parser, value: Value, span: Span) -> Value:
    match value:
        case Meta():
            return value.value
        case BuiltinScope():
            return value.enter(parser) or UNKNOWN
        case IntImm() if value.dtype == INT32:
            return value.value
        case NewScalar():
            return TensorLoad(span, value.ty, value.source, value.indices)
        case Var() | Buffer() | TensorRegion():
            return value
        case Expr() if is_device_value(value) or isinstance(value, FloatImm):
            return bind_value(parser, value, value.ty, span)
    return value
