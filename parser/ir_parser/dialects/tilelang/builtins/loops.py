"""Loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang.builder import ParallelScope, dialect, forbid_in_parallel, short_name
from ir_parser.dialects.tilelang.checks.accesses import steps
from ir_parser.dialects.tilelang.checks.memory import SCHEDULED, STAGES
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tir.builder import builder_of
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import to_integer, to_list
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Opaque, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, Stmt, Undecided
from ir_parser.ir.types import INT32
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Value

_KINDS = {"serial": "serial", "unroll": "unrolled", "vectorized": "vectorized", "pipelined": "serial"}


def _variable(parser: Parser, start: Argument | None, stop: Argument, detail: str) -> Var:
    last = to_integer(parser, stop, "a loop bound")
    first = to_integer(parser, start, "a loop bound") if start else access.integer(0, stop.span, last)
    domain = access.between(first, last, stop.span) if start else Range(stop.span, first, last)
    # An extent that cannot be known is all but always a Python integer.
    dtype = max(first.dtype or INT32, last.dtype or INT32, key=lambda dtype: dtype.bits)
    return Var(stop.span, dtype, role=Role(NameKind.LOOP_VARIABLE, domain, f"Loop: {detail}"))


def _counted(parser: Parser, bounds: Sequence[Argument | None], kind: str, span: Span) -> LoopScope:
    first, second, given = bounds
    assert first
    step = to_integer(parser, given, "a step") if given else None
    if given and step and number(step) == 0:
        raise Fault(core.ARGUMENT_TYPE, "a loop's step cannot be 0", given.span)
    detail = kind + (f", in steps of {given.span.text()}" if given and step and number(step) != 1 else "")
    variable = _variable(parser, second and first, second or first, detail)
    if step and (number(step) or 0) < 1:
        # It may count down, which TIR's loops cannot say.
        variable.role = Role(
            NameKind.LOOP_VARIABLE, Range(span, Opaque(span, INT32), Opaque(span, INT32)), detail
        )
    return LoopScope(
        span,
        ScopeKind.LOOP,
        (variable,),
        _KINDS.get(kind, kind),
        None if step and number(step) == 1 else step,
    )


@dialect.builtin(
    Category.FOR,
    {
        **dict.fromkeys(
            ["serial", "Serial"], "A loop whose iterations run in order. `range` means the same."
        ),
        **dict.fromkeys(["unroll", "Unroll"], "A loop that is unrolled when the code is compiled."),
        **dict.fromkeys(["vectorized", "Vectorized"], "A loop that becomes one vector operation."),
    },
)
def _loop(call: BuiltinCall) -> Value:
    bounds = call["start"], call.given("stop"), call.given("step")
    loop = _counted(call.parser, bounds, _KINDS[short_name(call).lower()], call.span)
    if loop.loop_kind == "vectorized":
        return _Vectorized(loop.span, loop.kind, loop.variables, loop.loop_kind, loop.step)
    return loop


@dataclass(eq=False)
class _Vectorized(LoopScope):
    def wrap(self, body: Stmt) -> Stmt:
        # TileLang makes the loop serial if every lane stores to one element.
        stores = (step.statement for step in steps([body]) if isinstance(step.statement, BufferStore))
        is_serial = any(self.variables[0] not in walk(store.indices) for store in stores)
        return LoopScope.wrap(replace(self, loop_kind="serial") if is_serial else self, body)


def range_loop(parser: Parser, arguments: Arguments, span: Span) -> Value:
    given = arguments.positional
    if not arguments.complete or arguments.keywords:
        return UNKNOWN
    if not 1 <= len(given) <= 3:
        raise Fault(core.ARGUMENTS, f"`range` takes 1 to 3 arguments, not {len(given)}")
    return _counted(parser, [*given, None, None][:3], "serial", span)


@dialect.builtin(
    Category.FOR, {"Pipelined": "A serial loop whose copies run ahead of its computation, by `num_stages`."}
)
def _pipelined(call: BuiltinCall) -> Value:
    parser, stages = call.parser, to_integer(call.parser, call["num_stages"], "the number of stages")
    loop = _counted(parser, (call["start"], call.given("stop"), None), "pipelined", call.span)
    if number(stages) != 0:
        loop.annotations[STAGES] = stages
    if order := call.given("order"):
        loop.annotations[SCHEDULED] = order.span.text()
    if number(stages):
        forbid_in_parallel(
            parser, call.span, f"`{call.name}` cannot stand inside `T.Parallel`; swap the loops"
        )
    return loop


def _nest(call: BuiltinCall, extents: Sequence[Argument], detail: str) -> tuple[Var, ...]:
    if not extents:
        raise Fault(core.ARGUMENTS, f"`{call.name}` needs at least one extent")
    return tuple(_variable(call.parser, None, extent, detail) for extent in extents)


@dialect.builtin(
    Category.FOR, {"Parallel": "Nested elementwise loops, whose iterations are divided among the threads."}
)
def _parallel(call: BuiltinCall) -> Value:
    if call.bound.rest is None:
        return UNKNOWN
    builder = builder_of(call.parser)
    outer = builder.nearest(ParallelScope)
    if outer and not builder.undecided_within(outer):
        outer.nested.append(call.span)
    return ParallelScope(call.span, ScopeKind.LOOP, _nest(call, call.bound.rest, "parallel"), "parallel")


@dialect.builtin(Category.FOR, {"grid": "Nested serial loops, one for each extent."})
def _grid(call: BuiltinCall) -> Value:
    extents = call.bound.rest
    return (
        UNKNOWN if extents is None else LoopScope(call.span, ScopeKind.LOOP, _nest(call, extents, "serial"))
    )


@dataclass(eq=False)
class _Persistent(LoopScope):
    def wrap(self, body: Stmt) -> Stmt:
        # Which tiles a block gets, and in what order, is TileLang's choice.
        return Undecided(self.span, super().wrap(body))


@dialect.builtin(Category.FOR, {"Persistent": "A loop over the tiles of a domain that fall to this block."})
def _persistent(call: BuiltinCall) -> Value:
    extents = to_list(call.parser, call["domain"], "a list of extents")
    return (
        UNKNOWN
        if extents is None
        else _Persistent(call.span, ScopeKind.LOOP, _nest(call, extents, "persistent"))
    )
