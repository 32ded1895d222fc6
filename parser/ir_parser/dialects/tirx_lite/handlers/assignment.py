"""Assignment, which binds Python's names and stores nothing, and the reading of those names."""

from __future__ import annotations

import ast
from functools import partial

from ir_parser.dialects.tir.lang.objects import depend_on
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.dialects.tirx_lite import contract, rules
from ir_parser.dialects.tirx_lite.aliases import as_alias, as_read, is_register
from ir_parser.dialects.tirx_lite.builder import dialect, is_certain
from ir_parser.dialects.tirx_lite.handlers import rebinding
from ir_parser.ir.expr import Buffer, TensorLoad
from ir_parser.ir.span import Reach, Span
from ir_parser.script.parser import Parser
from ir_parser.script.python import expressions, names, operators
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Value


def bind(parser: Parser, target: ast.expr, source: Argument) -> None:
    names.unpack(parser, target, source, partial(_store, parser))


def _store(parser: Parser, target: ast.expr, value: Value) -> None:
    span = parser.span(target)
    if isinstance(target, ast.Name):
        names.give_name(parser, value, target.id, span)
    elif isinstance(target, ast.Subscript):
        owner = parser.evaluate(target.value)
        parser.evaluate(target.slice)
        if isinstance(owner, Buffer | TensorLoad):
            _refuse_store(parser, owner, span)
    elif isinstance(target, ast.Attribute):
        owner = parser.evaluate(target.value)
        if isinstance(owner, LibraryObject):
            _set_field(parser, owner, target.attr, Argument(value, span))
    expressions.store(parser, target, value)


def _set_field(parser: Parser, owner: LibraryObject, name: str, new: Argument) -> None:
    value, span = new
    if is_register(owner.fields.get(name)) and not is_register(value):
        message = f"this replaces the attribute and stores nothing; use `txl.assign({span.text()}, ...)`"
        parser.report(rules.LOST_STORE, message, span)
    elif parser.origin.reach is not Reach.NEVER and not parser.is_uncalled:
        depend_on(parser, owner)
        owner.fields[name] = value if is_certain(parser) else UNKNOWN


def _refuse_store(parser: Parser, owner: Buffer | TensorLoad, target: Span) -> None:
    if isinstance(owner, Buffer) and contract.memory_space(owner):
        message = contract.access_message(owner, is_store=True)
    else:
        message = f"`=` cannot store to an element while tracing; use `txl.assign({target.text()}, ...)`"
    parser.report(rules.DIRECT_ACCESS, message, target)


@dialect.handles(ast.Assign, ast.AnnAssign)
def _assignment(parser: Parser, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is None:
        return
    source = parser.argument(node.value)
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        if isinstance(target, ast.Name):
            rebinding.check_rebinding(parser, node, target, source.value)
        bind(parser, target, Argument(_with_aliases(parser, target, node.value, source.value), source.span))


def _with_aliases(parser: Parser, target: ast.expr, source: ast.expr, value: Value) -> Value:
    """Mark each register to which an assignment only gives a second name."""
    match target, source:
        case ast.Name(), ast.Name() | ast.Attribute() | ast.Subscript():
            return as_alias(Argument(value, parser.span(source)), parser.span(target))
        case ast.Tuple(elts=targets), ast.Tuple(elts=sources) if isinstance(value, tuple):
            if len(targets) == len(sources) == len(value):
                return tuple(map(partial(_with_aliases, parser), targets, sources, value))
    return value


@dialect.handles(ast.AugAssign)
def _augmented(parser: Parser, node: ast.AugAssign) -> None:
    value: Value = FAILED
    with parser.recovering(node):
        left, right = parser.argument(node.target), parser.argument(node.value)
        value = operators.binary(parser, type(node.op), left, right, parser.span(node))
    if isinstance(node.target, ast.Name):
        rebinding.check_rebinding(parser, node, node.target, value)
    bind(parser, node.target, Argument(value, parser.span(node)))


@dialect.handles(ast.Name)
def _read(parser: Parser, node: ast.Name) -> Value:
    binding = parser.frame.bindings.get(node.id)
    if isinstance(binding, rebinding.Outlived):
        rebinding.check_read(parser, binding, parser.span(node))
    value = names.read(parser, node)
    return as_read(value, binding.span, parser.span(node)) if binding else value
