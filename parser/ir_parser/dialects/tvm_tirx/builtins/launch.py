"""Launching a kernel, the indices of its threads, and loops."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import builder_of, emit
from ir_parser.dialects.tir.builtins.catalogued import operator_name
from ir_parser.dialects.tir.builtins.control import AttrScope
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import reject, to_integer, to_operand
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.dialects.tvm_tirx.builder import delegate, dialect
from ir_parser.ir.expr import Call, Cast, Expr, FloatImm, IntImm, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import DEVICE_ENTRY, ScopeIdDef, ScopeIdDefStmt
from ir_parser.ir.types import BOOL, INT32
from ir_parser.script import rules as core
from ir_parser.script.parser import Behaviour, BuiltinCall, Category, Parser
from ir_parser.script.values import Argument, Description, Unknown, Value

AXES = ("x", "y", "z")
_MOST_THREADS = 1024
_GRID, _BLOCK = ("kernel", "cta"), ("cta", "thread")
_INDICES = {"T.cuda.block_idx": _GRID, "T.cuda.thread_idx": _BLOCK}
_SIZES = {"T.cuda.grid_dim": _GRID, "T.cuda.block_dim": _BLOCK}
_THREADS_IN = {"thread": 1, "warp": 32, "warpgroup": 128}
_THREAD_IDS = {
    "T.cuda.linear_thread_id": _BLOCK,
    "T.cuda.warp_id": ("cta", "warp"),
    "T.cuda.lane_id": ("warp", "thread"),
    "T.cuda.warpgroup_id": ("cta", "warpgroup"),
    "T.cuda.warp_in_warpgroup": ("warpgroup", "warp"),
    "T.cuda.thread_in_warpgroup": ("warpgroup", "thread"),
}


@dataclass(frozen=True, eq=False)
class LaunchConfig:
    """The extents of a launch. They are None where they cannot be known."""

    grid: tuple[Expr, ...] | None
    block: tuple[Expr, ...] | None


@dataclass(eq=False)
class LaunchScope(AttrScope):
    """A kernel. Its indices are declared as scope ids, which is how the checks know its threads."""

    ids: tuple[ScopeIdDef, ...] = ()

    def enter(self, parser: Parser) -> Value:
        super().enter(parser)
        for definition in self.ids:
            emit(parser, ScopeIdDefStmt(self.span, definition))
        return None


@dialect.behaviour(LaunchConfig)
class _ConfigBehaviour(Behaviour[LaunchConfig]):
    def describe(self, value: LaunchConfig) -> Description:
        return Description(TirScopeKind.LAUNCH_CONFIG)


def _dimensions(parser: Parser, given: Argument) -> tuple[Expr, ...] | None:
    if isinstance(given.value, Unknown):
        return None
    items = given.items() if isinstance(given.value, tuple | list) else [given]
    if not 1 <= len(items) <= len(AXES):
        raise Fault(rules.THREAD_BINDING, f"a launch has 1 to 3 dimensions, not {len(items)}", given.span)
    extents = tuple(to_integer(parser, item, "an extent of a launch") for item in items)
    for extent in extents:
        if isinstance(extent, IntImm) and extent.value <= 0:
            raise Fault(rules.THREAD_BINDING, f"an extent of a launch cannot be {extent.value}", extent.span)
    return extents


@dialect.builtin(
    Category.SPECIAL, {"T.cuda.LaunchConfig": "The grid and the block with which a kernel runs."}
)
def _config(call: BuiltinCall) -> Value:
    parser, clusters = call.parser, call.given("cluster")
    grid, block = _dimensions(parser, call["grid"]), _dimensions(parser, call["block"])
    threads = math.prod(extent.value for extent in block or () if isinstance(extent, IntImm))
    if threads > _MOST_THREADS:
        message = f"this makes {threads:,} threads in a block, and a GPU runs at most {_MOST_THREADS:,}"
        raise Fault(rules.THREAD_BINDING, message, call["block"].span)
    for blocks, size in zip(grid or (), (clusters and _dimensions(parser, clusters)) or (), strict=False):
        if isinstance(blocks, IntImm) and isinstance(size, IntImm) and blocks.value % size.value:
            message = f"{blocks.value} blocks cannot be divided into clusters of {size.value}"
            raise Fault(rules.THREAD_BINDING, message, size.span)
    parser.mark_escaped(
        *(item.value for name, item in call.bound.named.items() if name not in ("grid", "block"))
    )
    return LaunchConfig(grid, block)


def _printed_config(call: BuiltinCall) -> LaunchConfig | None:
    """Read a launch as the printer writes it, with the values first and their names among the attributes."""
    attrs, values = call["attrs"].value, call.bound.rest or []
    fields = attrs.get("cuda.launch_fields") if isinstance(attrs, dict) else None
    if not isinstance(fields, tuple | list) or len(fields) != len(values):
        return None
    if isinstance(attrs, dict) and "cuda.smem_required" in attrs:
        # The printer writes a pool as this size and pointer arithmetic, and our IR for a pool has neither.
        call.parser.gap(call.span)
    named = {field: value for field, value in zip(fields, values, strict=True) if isinstance(field, str)}
    grid, block = (
        tuple(
            to_integer(call.parser, named[key], "an extent")
            for axis in AXES
            if (key := f"{part}.{axis}") in named
        )
        for part in ("grid", "block")
    )
    return LaunchConfig(grid or None, block or None)


def _define(level: tuple[str, str], extents: tuple[Expr, ...], names: list[str], span: Span) -> ScopeIdDef:
    detail = f"Numbers each {level[1]} within its {level[0]}"
    domains = (Range(span, access.integer(0, span), extent) for extent in extents)
    ids = (
        Var(span, INT32, name, Role(NameKind.SCOPE_ID, domain, detail))
        for name, domain in zip(names, domains, strict=False)
    )
    return ScopeIdDef(span, tuple(ids), extents, level)


@dialect.builtin(
    Category.WITH,
    {"T.device_entry": "Starts the code that runs on the device, as `launch` says."},
    concise=True,
)
def _device_entry(call: BuiltinCall) -> Value:
    given = call.given("launch")
    config = given.value if given else _printed_config(call)
    for stray in (item for item in call.bound.rest or () if given or isinstance(item.value, LaunchConfig)):
        raise Fault(core.ARGUMENTS, f"`{call.name}` takes its configuration only as `launch=`", stray.span)
    if given and not isinstance(config, LaunchConfig):
        reject(call.parser, given, "a `T.cuda.LaunchConfig`")
    ids = []
    # With a grid alone, the checks would take the kernel for one that has no threads.
    if isinstance(config, LaunchConfig) and config.block:
        for level, extents, name in ((_GRID, config.grid, "blockIdx"), (_BLOCK, config.block, "threadIdx")):
            while extents and len(extents) > 1 and isinstance(extents[-1], IntImm) and extents[-1].value == 1:
                extents = extents[:-1]
            ids += (
                [_define(level, extents, [f"{name}.{axis}" for axis in AXES], call.span)] if extents else []
            )
    is_set = IntImm(call.span, BOOL, 1)
    return LaunchScope(call.span, TirScopeKind.DEVICE_ENTRY, None, DEVICE_ENTRY, is_set, ids=tuple(ids))


def _launched(call: BuiltinCall, level: tuple[str, str]) -> ScopeIdDef | None:
    launch = builder_of(call.parser).nearest(LaunchScope)
    return (
        next((definition for definition in launch.ids if definition.scope == level), None) if launch else None
    )


def _unknown_index(call: BuiltinCall) -> Call:
    return Call(call.span, INT32, operator_name(call.entry), tuple(map(to_operand, call.ordered())))


@dialect.builtin(
    Category.INTRINSIC,
    {
        "T.cuda.block_idx": 'The index of this block in the grid, along "x", "y" or "z".',
        "T.cuda.thread_idx": 'The index of this thread in its block, along "x", "y" or "z".',
        "T.cuda.grid_dim": 'The number of blocks along "x", "y" or "z".',
        "T.cuda.block_dim": 'The number of threads in a block along "x", "y" or "z".',
        "T.cuda.cluster_id": 'The index of this cluster in the grid, along "x", "y" or "z".',
        "T.cuda.cluster_cta_id": 'The index of this block in its cluster, along "x", "y" or "z".',
        "T.cuda.cluster_dim": 'The number of blocks in a cluster along "x", "y" or "z".',
    },
)
def _along_axis(call: BuiltinCall) -> Value:
    (axis, span), name = call["axis"], call.entry.name
    if call.bound.rest:
        raise Fault(core.ARGUMENTS, f"`{call.name}` takes one axis", call.bound.rest[0].span)
    if isinstance(axis, str) and axis not in AXES:
        raise Fault(core.ARGUMENT_TYPE, f'an axis is "x", "y" or "z", not "{axis[:60]}"', span)
    if not isinstance(axis, str):
        reject(call.parser, call["axis"], 'an axis, which is "x", "y" or "z"')
    level = (_INDICES | _SIZES).get(name)
    definition = _launched(call, level) if level else None
    if (
        isinstance(axis, str)
        and definition
        and definition.extents
        and AXES.index(axis) < len(definition.extents)
    ):
        at = AXES.index(axis)
        if name in _INDICES:
            return definition.def_ids[at]
        if isinstance(extent := definition.extents[at], IntImm):
            # An operation keeps the value from folding, since TVM does not know it while it parses.
            return Cast(call.span, INT32, extent)
    return _unknown_index(call)


@dialect.builtin(
    Category.INTRINSIC,
    {name: f"The index of this {unit} within its {outer}." for name, (outer, unit) in _THREAD_IDS.items()},
)
def _thread_id(call: BuiltinCall) -> Value:
    (outer, unit), block = _THREAD_IDS[call.entry.name], _launched(call, _BLOCK)
    match block and block.extents:
        case (IntImm(value=threads),) if threads % _THREADS_IN.get(outer, _THREADS_IN[unit]) == 0:
            count = access.integer(_THREADS_IN.get(outer, threads) // _THREADS_IN[unit], call.span)
            definition = _define((outer, unit), (count,), [call.entry.name.rpartition(".")[2]], call.span)
            emit(call.parser, ScopeIdDefStmt(call.span, definition))
            return definition.def_ids[0]
    return _unknown_index(call)


@dialect.builtin(Category.WITH, {"T.launch_thread": tir.builtins["T.launch_thread"].summary}, concise=True)
def _launch_thread(call: BuiltinCall) -> Value:
    return delegate(call, "T.launch_thread", {"thread": call["thread_tag"]})


@dialect.builtin(
    Category.FOR,
    {
        **{name: tir.builtins[name].summary for name in ("T.serial", "T.vectorized", "T.unroll")},
        "T.parallel": 'A loop over CPU threads, or over the GPU threads that "thread_binding" names.',
    },
    concise=True,
)
def _loop(call: BuiltinCall) -> Value:
    bounds = {}
    for name in ("start", "stop"):
        given = call.given(name)
        is_computed = given and isinstance(given.value, Expr) and not isinstance(given.value, FloatImm)
        if given and is_computed and getattr(given.value, "dtype", None) != BOOL:
            bounds[name] = given._replace(value=to_integer(call.parser, given, "a loop bound"))
    loop = delegate(call, call.entry.name, bounds)
    assert isinstance(loop, LoopScope)
    thread = loop.annotations.get("thread_binding")
    if thread is None or call.entry.name != "T.parallel":
        return loop
    others = {key: value for key, value in loop.annotations.items() if key != "thread_binding"}
    renamed = {
        "thread": Argument(thread, call["annotations"].span),
        "annotations": Argument(others, call.span),
    }
    return delegate(call, "T.thread_binding", renamed)
