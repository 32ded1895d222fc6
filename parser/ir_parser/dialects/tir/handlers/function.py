"""A whole function: its signature, its body, and the root block that TVM puts around blocks."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from ir_parser.dialects.migration.spelling import has_old_blocks
from ir_parser.dialects.module.omissions import compact_omissions, omissions_of
from ir_parser.dialects.module.printed import is_dump
from ir_parser.dialects.tir import migration
from ir_parser.dialects.tir.builder import Builder, FunctionScope, builder_of, sequence
from ir_parser.dialects.tir.handlers.signature import parse_signature
from ir_parser.ir.expr import Buffer, IntImm, Type, Var
from ir_parser.ir.node import Node, walk
from ir_parser.ir.stmt import PrimFunc, SBlock, SBlockRealize, Stmt
from ir_parser.ir.types import BOOL
from ir_parser.script.binder import Options, read_flag
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.state import ParseState
from ir_parser.script.values import UNKNOWN, Function, Value, nodes_in


def parse_function(parser: Parser, function: Function, options: Options, jit: bool) -> PrimFunc:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    span = parser.span(function.span.node)
    scope = FunctionScope(
        span,
        ScopeKind.FUNCTION,
        parser.span(node.decorator_list[-1]),
        read_flag(options, "s_tir", False),
        bool(read_flag(options, "private", False)),
    )
    scope.check_well_formed = bool(read_flag(options, "check_well_formed", True)) and not is_dump(parser)
    parser.builder = Builder(scope)
    scope.has_old_blocks = "s_tir" not in options and has_old_blocks(function.fragment)
    if "s_tir" not in options and not migration.written(parser).s_tir_flag:
        scope.s_tir, scope.lacks_flag = True, migration.target(parser).s_tir_flag
    with parser.replayable(compact=compact_logs), parser.scope(ScopeKind.FUNCTION, node):
        result = parser.replay.step(node, node.args, partial(parse_signature, parser, function, scope, jit))
        parser.execute(node.body)
    if scope.lacks_flag:
        migration.report_unflagged(parser, scope.decorator)
    return finish_function(parser, function, scope, options, result)


def finish_function(
    parser: Parser, function: Function, scope: FunctionScope, options: Options, result: Type | None
) -> PrimFunc:
    """Close the scopes that are still open, and return the function's IR."""
    builder, span = builder_of(parser), scope.span
    if len(builder.stack) > 1:
        builder.stack[1].exit(parser)
    body = sequence(scope.statements, span)
    if scope.s_tir is not False and _needs_root(scope, body):
        root = SBlock(span, (), None, None, "root", tuple(scope.root_buffers), (), None, body)
        body = SBlockRealize(span, (), IntImm(span, BOOL, 1), root)
    escaped = frozenset(variables_held_by(parser.escaped_values))
    matched = dict(scope.matched)
    return PrimFunc(
        span,
        tuple(matched.get(param, param) for param in scope.params),
        result,
        body,
        _attributes(function, scope, options),
        name=function.name,
        s_tir=scope.s_tir,
        check_well_formed=scope.check_well_formed,
        unaccounted=_unaccounted(parser, scope, escaped),
        omissions=omissions_of(parser),
        escaped=escaped,
    )


def compact_logs(parser: ParseState, escaped: int, omitted: int) -> None:
    """Reduce what a step recorded, so that each replay need not do it again."""
    if len(parser.escaped_values) > escaped:
        parser.escaped_values[escaped:] = variables_held_by(parser.escaped_values[escaped:])
    compact_omissions(parser, escaped, omitted)


def variables_held_by(values: Sequence[Value]) -> list[Var | Buffer]:
    nodes = [node for value in values for node in ((value,) if isinstance(value, Node) else nodes_in(value))]
    return [node for node in walk(nodes) if isinstance(node, Var | Buffer)]


def _attributes(function: Function, scope: FunctionScope, options: Options) -> dict[str, object]:
    """Return the attributes that the author set, and those that the decorator implies."""
    flags = {"s_tir": scope.s_tir, "tirx.persistent_kernel": read_flag(options, "persistent", False)}
    attrs: dict[str, object] = {key: flag or UNKNOWN for key, flag in flags.items() if flag is not False}
    if not scope.private:
        attrs["global_symbol"] = UNKNOWN if read_flag(options, "private", False) is None else function.name
    return attrs | {key: value for key, (value, _) in scope.attrs.items()}


def _needs_root(scope: FunctionScope, body: Stmt) -> bool:
    if scope.root_buffers:
        return True
    return bool(body.block.iter_vars) if isinstance(body, SBlockRealize) else scope.has_blocks


def _unaccounted(
    parser: Parser, scope: FunctionScope, escaped: frozenset[Var | Buffer]
) -> frozenset[Var | Buffer] | None:
    if scope.unknown_definitions or parser.origin.fragment.damaged:
        return None

    return escaped.union(param for param in scope.params if isinstance(param, Var))
