"""A kernel's parameters, which are typed where they are listed or by a bare annotation in the body."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tilelang.builder import ProgramScope, program_of
from ir_parser.dialects.tilelang.values import Dtype, Tile
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.ir.expr import Buffer, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.types import PointerType, parse_dtype
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Function, Value


@syntax_facts.gathering
def _annotated(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and not node.value:
        yield node.target.id


def typed_later(function: Function) -> frozenset[str]:
    """Return the names that have a bare annotation in the body."""
    return _annotated(function.body)


def parse_signature(parser: Parser, function: Function, program: ProgramScope, later: frozenset[str]) -> None:
    if function.span.damaged:
        parser.assume_any_name()
    # No annotation sees a parameter.
    parameters = [
        (arg, parser.replay.step(arg, arg, partial(_parameter, parser, arg)))
        for arg in parameter_nodes(function.node.args)
    ]
    for arg, value in parameters:
        name, span = arg.arg, parser.span(leading_name(arg))
        if name in later and not isinstance(value, Buffer):
            program.untyped[name] = span
            parser.frame.add(Binding(name, UNKNOWN, span))
        else:
            _declare(parser, program, name, value or _untyped(parser, function, program, arg), span)


def _parameter(parser: Parser, arg: ast.arg) -> Value:
    value = _instance(parser.argument(arg.annotation)) if arg.annotation else None
    if value:
        value.name, value.span = arg.arg, parser.span(leading_name(arg))
    return value


def _instance(annotation: Argument) -> Var | Tile | None:
    """Return a parameter of the type that an annotation stands for, if it is one of TileLang's."""
    match annotation.value:
        case Tile() as tile:
            return replace(tile, span=annotation.span, name="", kind=NameKind.PARAMETER)
        case Dtype() as dtype:
            return Var(annotation.span, parse_dtype(dtype), role=Role(NameKind.PARAMETER))
        case Var(ty=ty):
            return Var(annotation.span, ty, role=Role(NameKind.PARAMETER))
        case Entry(name=name) if name.endswith((".ptr", ".handle")):
            return Var(annotation.span, PointerType(), role=Role(NameKind.PARAMETER))
    return None


def _untyped(parser: Parser, function: Function, program: ProgramScope, arg: ast.arg) -> Value:
    spec = function.node.args
    if program.is_eager:
        is_plain = arg not in (spec.vararg, spec.kwarg)
        return parser.run.examples.of_parameter(parser, function, arg.arg) if is_plain else UNKNOWN
    if arg.annotation or arg in (spec.vararg, spec.kwarg):
        return UNKNOWN
    if arg.arg in function.defaults:
        return function.defaults[arg.arg]
    message = f"`{arg.arg}` needs a type, such as `T.Tensor(...)` or `T.int32`"
    parser.report(tir_rules.ANNOTATION, message, parser.span(arg))
    return FAILED


def _declare(parser: Parser, program: ProgramScope, name: str, value: Value, span: Span) -> None:
    if isinstance(value, Var | Buffer):
        value.name, value.span = name, span
        program.params.append(value)
    parser.frame.add(Binding(name, value, span))
    parser.note(span.node, value, span)


def type_parameter(parser: Parser, target: ast.Name, annotation: Argument) -> None:
    """Read `A: T.Tensor(...)` in a body."""
    program = program_of(parser)
    span = program.untyped.get(target.id) if program and not parser.expanding else None
    if program and span:
        _declare(parser, program, target.id, _instance(annotation) or UNKNOWN, span)
    if binding := parser.unit.lookup(parser.frame, target.id):
        parser.note(target, binding.value, binding.span)
