"""Barriers, warp groups, and the hints that steer TileLang's passes."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import partial, reduce

from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import dialect, program_of, short_name
from ir_parser.dialects.tilelang.convert import number, to_operand
from ir_parser.dialects.tilelang.values import FRAGMENT, TileLangScopeKind, memory_of
from ir_parser.dialects.tir import convert as tir
from ir_parser.dialects.tir.builder import UnknownScope, emit
from ir_parser.ir.expr import Binary, Buffer, Expr, IntImm
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Evaluate, Stmt, Undecided
from ir_parser.ir.types import BOOL, INT32, VOID
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import Value

_INTEGERS = ("parity", "cta_id", "tx", "barrier_id", "arrive_count", "panel_size")
_FOR_SHARED = re.compile(r"make_(\w*swizzled?|linear)_layout")


@dialect.builtin(
    Category.SPECIAL,
    {
        **dict.fromkeys(
            ["mbarrier_wait_parity", "barrier_wait"], "Waits until a barrier's phase has this parity."
        ),
        **dict.fromkeys(["mbarrier_arrive", "barrier_arrive"], "Arrives at a barrier."),
        "mbarrier_expect_tx": "Tells a barrier how many bytes are on their way.",
        "mbarrier_arrive_expect_tx": "Arrives at a barrier, and tells it how many bytes are on their way.",
        "sync_threads": "A barrier for all threads of the block, or for some of them.",
        "use_swizzle": "Orders the grid's blocks in panels, so that neighbours share the L2 cache.",
    },
)
def _synchronise(call: BuiltinCall) -> Value:
    parser = call.parser
    if barrier := call.given("mbarrier"):
        to_operand(parser, barrier)
    for given in filter(None, map(call.given, _INTEGERS)):
        tir.to_number(parser, given, "an integer")
    operands = tuple(map(tir.to_operand, call.ordered()))
    emit(parser, Evaluate(call.span, CallNode(call.span, VOID, f"tl.{short_name(call)}", operands)))
    return None


@dialect.builtin(
    Category.SPECIAL, {"annotate_layout": "Gives buffers the layouts that a dictionary maps them to."}
)
def _annotate_layout(call: BuiltinCall) -> Value:
    layouts = call["layout_map"].value
    if not isinstance(layouts, dict):
        tir.reject(call.parser, call["layout_map"], "a dictionary from buffers to layouts")
    elif program := program_of(call.parser):
        program.laid_out.update(memory_of(buffer) for buffer in layouts if isinstance(buffer, Buffer))
        _check_swizzles(call, layouts)
    return None


def _check_swizzles(call: BuiltinCall, layouts: dict[Value, Value]) -> None:
    origin, node = call["layout_map"].span
    written = node.values if isinstance(node, ast.Dict) and len(node.values) == len(layouts) else ()
    for buffer, layout in zip(layouts, written, strict=False):
        maker = "".join(dotted(layout.func)[-1:]) if isinstance(layout, ast.Call) else ""
        if (
            isinstance(buffer, Buffer)
            and buffer.ty.storage_scope == FRAGMENT
            and _FOR_SHARED.fullmatch(maker)
        ):
            message = f"`{maker}` lays out shared memory, but `{buffer.name}` is a fragment"
            call.parser.report(rules.TILE_OPERAND, message, Span(origin, layout), *tir.defined_here(buffer))


@dialect.builtin(
    Category.WITH,
    dict.fromkeys(["ws", "WarpSpecialize"], "Runs its body in the given warp groups only. Names outlive it."),
)
def _warp_groups(call: BuiltinCall) -> Value:
    groups = [number(tir.to_integer(call.parser, group, "a warp group")) for group in call.bound.rest or ()]
    return _WarpGroups(call.span, TileLangScopeKind.WARP_GROUP, _is_in(groups, call.span))


def _is_in(groups: list[int | None], span: Span) -> Expr | None:
    """Return the test of whether a thread is in one of some warp groups. Group -1 stands for all."""
    if -1 in groups:
        return IntImm(span, BOOL, 1)
    own = CallNode(span, INT32, "tl.get_warp_group_idx", ())
    tests = [Binary(span, BOOL, "EQ", own, IntImm(span, INT32, each)) for each in groups if each is not None]
    return reduce(partial(Binary, span, BOOL, "Or"), tests) if groups and None not in groups else None


@dataclass(eq=False)
class _WarpGroups(UnknownScope):
    condition: Expr | None

    def wrap(self, body: Stmt) -> Stmt:
        return Undecided(self.span, body, self.condition)
