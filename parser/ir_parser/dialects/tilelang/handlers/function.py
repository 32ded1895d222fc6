"""A whole function, and what can be judged only when all of it is known."""

from __future__ import annotations

import ast
import re
from functools import partial

from ir_parser.dialects.module.omissions import omissions_of
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import ProgramScope, is_for_cuda
from ir_parser.dialects.tilelang.checks import accumulators, fragments
from ir_parser.dialects.tilelang.checks.accesses import steps
from ir_parser.dialects.tilelang.handlers.signature import parse_signature, typed_later
from ir_parser.dialects.tilelang.nodes import TileProgram
from ir_parser.dialects.tilelang.values import Tile, memory_of
from ir_parser.dialects.tir.builder import Builder, sequence
from ir_parser.dialects.tir.handlers.function import compact_logs, variables_held_by
from ir_parser.ir.expr import Buffer, Opaque
from ir_parser.ir.stmt import Hazard, PrimFunc
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.values import UNKNOWN, Function

_HAZARDS = Hazard.LOCAL_BOUNDS | Hazard.CONSTANT_BOUNDS | Hazard.LOOP_RACES | Hazard.VALUES | Hazard.UNUSED
"""TileLang guards the global accesses whose index varies, binds the threads and places the barriers."""
_ARITHMETIC = re.compile(r"[\w\s*+/%-]*")


def parse_function(parser: Parser, function: Function, is_eager: bool) -> PrimFunc:
    node = function.node
    assert isinstance(node, ast.FunctionDef)
    span = parser.span(function.span.node)
    program = ProgramScope(
        span, ScopeKind.FUNCTION, parser.span(node.decorator_list[-1]), source=function, is_eager=is_eager
    )
    builder = parser.builder = Builder(program)
    later = typed_later(function)
    with parser.replayable(later, compact_logs), parser.scope(ScopeKind.FUNCTION, node):
        parser.replay.step(node, node.args, partial(parse_signature, parser, function, program, later))
        parser.execute(node.body)
        for where in program.untyped.values():
            parser.note(where.node, UNKNOWN, where)
    if len(builder.stack) > 1:
        builder.stack[1].exit(parser)
    body = sequence(program.statements, span)
    escaped = frozenset(variables_held_by(parser.escaped_values))
    found = list(steps([body]))
    beyond = {memory_of(buffer) for buffer in escaped if isinstance(buffer, Tile)}
    uses = fragments.uses(found, beyond | program.laid_out)
    if not parser.origin.fragment.damaged:
        _check_host_code(parser, program)
        _check_outputs(parser, program)
        _check_constants(parser, program)
        accumulators.check(parser, found, beyond)
        accumulators.check_outputs(parser, program.params, found, beyond)
        fragments.check_constant_indices(parser, uses)
    parser.gap(span, "is a TileLang function, whose IR is not followed in full")
    return TileProgram(
        span,
        tuple(program.params),
        None,
        body,
        {"global_symbol": function.name},
        name=function.name,
        s_tir=None,
        check_well_formed=False,
        unaccounted=escaped,
        escaped=escaped,
        omissions=omissions_of(parser),
        hazards=_HAZARDS,
        sized_by_use=fragments.sized_by_use(uses),
        unfollowed=frozenset(beyond),
        laid_out=frozenset(program.laid_out),
    )


def _check_host_code(parser: Parser, program: ProgramScope) -> None:
    for what, span in program.on_host[:1] if program.has_kernel and is_for_cuda(parser) else ():
        parser.report(rules.KERNEL_STRUCTURE, f"{what} must stand inside `T.Kernel`", span)


def _check_outputs(parser: Parser, program: ProgramScope) -> None:
    for output in program.outputs:
        message = f"`{output.name}` comes from `T.empty`, so the function must return it"
        parser.report(rules.KERNEL_STRUCTURE, message, output.span)


def _check_constants(parser: Parser, program: ProgramScope) -> None:
    """TileLang reads each `T.const` off a tensor, so it must be the whole of an extent or a stride."""
    types = [param.ty for param in program.params if isinstance(param, Buffer)]
    typed = {param.name for param in program.params}
    if any(ty.shape is None for ty in types) or not typed.issuperset(program.untyped):
        return
    parts = [part for ty in types for part in (*(ty.shape or ()), *ty.strides)]
    labels = {part.label for part in parts if isinstance(part, Opaque)}
    arguments = {arg.arg for arg in program.source.node.args.args} if program.source else set()
    for label in labels - program.constants.keys() - arguments:
        if label.isidentifier() or " if " in label or not _ARITHMETIC.fullmatch(label):
            return
    for name, span in program.constants.items():
        if name not in labels:
            message = f"`{name}` must by itself be an extent or stride of a tensor, to be read from it"
            parser.report(rules.KERNEL_STRUCTURE, message, span, subject=name)
