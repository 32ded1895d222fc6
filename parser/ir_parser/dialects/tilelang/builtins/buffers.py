"""Allocating buffers and viewing them."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Fault, did_you_mean
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import LaunchScope, dialect, is_for_cuda, short_name
from ir_parser.dialects.tilelang.builtins.launch import count_of
from ir_parser.dialects.tilelang.checks.memory import size_of
from ir_parser.dialects.tilelang.convert import spelling, to_tile
from ir_parser.dialects.tilelang.tensor_cores import HOPPER
from ir_parser.dialects.tilelang.values import (
    FRAGMENT,
    GLOBAL,
    LOCAL,
    REDUCER,
    REDUCER_OPERATIONS,
    Tile,
    dtype_of,
    is_device_value,
    memory_of,
)
from ir_parser.dialects.tir.builder import builder_of, emit
from ir_parser.dialects.tir.convert import defined_here, reject, to_string
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Buffer
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AllocBuffer
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

_ALLOCATIONS = {
    "alloc_shared": ("shared.dyn", "Allocates a tile in the block's shared memory."),
    "alloc_fragment": (FRAGMENT, "Allocates a tile in registers, divided among the block's threads."),
    "alloc_local": (LOCAL, "Allocates a buffer that is private to each thread."),
    "alloc_global": (GLOBAL, "Allocates a workspace in global memory."),
    "alloc_tmem": ("shared.tmem", "Allocates a tile in Blackwell's tensor memory."),
    "alloc_reducer": (REDUCER, "Allocates a fragment that gathers a reduction across the threads."),
    "alloc_buffer": (GLOBAL, "Allocates a buffer in a memory scope."),
    "sblock_alloc_buffer": (GLOBAL, "Allocates a buffer in a memory scope."),
}
_BARRIERS = {
    "alloc_barrier": ("shared.barrier", "Allocates one barrier for each arrival count."),
    "alloc_cluster_barrier": ("shared.cluster_barrier", "Allocates barriers that a cluster's blocks share."),
}
_DESCRIPTORS = {
    "alloc_descriptor": "uint64",
    "alloc_wgmma_desc": "uint64",
    "alloc_tcgen05_smem_desc": "uint64",
    "alloc_tcgen05_instr_desc": "uint32",
    "alloc_tcgen05_instruction_desc": "uint32",
}


def _allocated(call: BuiltinCall, tile: Tile, **annotations: object) -> Tile:
    emit(call.parser, AllocBuffer(call.span, tile, annotations))
    return tile


@dialect.builtin(Category.SPECIAL, {name: summary for name, (_, summary) in _ALLOCATIONS.items()})
def _allocate(call: BuiltinCall) -> Value:
    given = call.given("scope")
    scope = to_string(call.parser, given, "a memory scope") if given else _ALLOCATIONS[short_name(call)][0]
    tile = to_tile(call, call["shape"], call["dtype"], scope)
    if short_name(call) == "alloc_tmem" and len(tile.ty.shape or "??") < 2:
        call.parser.report(
            rules.TILE_SHAPE, "a tile in tensor memory needs two dimensions", call["shape"].span
        )
    if (
        scope in (FRAGMENT, LOCAL)
        and any(map(is_device_value, tile.ty.shape or ()))
        and is_for_cuda(call.parser)
    ):
        message = f"`{call.name}` takes registers, so its shape must be known when the kernel is built"
        call.parser.report(rules.TILE_SHAPE, message, call["shape"].span)
    if scope in (FRAGMENT, LOCAL) and (kernel := builder_of(call.parser).nearest(LaunchScope)):
        tile.holders = count_of(kernel.threads) if scope == FRAGMENT else 1
    if short_name(call) == "alloc_reducer":
        _check_reducer(call, tile)
    return _allocated(call, tile)


def _check_reducer(call: BuiltinCall, tile: Tile) -> None:
    op, span = call["op"]
    if isinstance(op, str) and op not in REDUCER_OPERATIONS:
        problem = f'a reducer cannot "{op[:40]}": it takes {", ".join(REDUCER_OPERATIONS)}'
        call.parser.report(rules.REDUCER, (problem, did_you_mean(op, REDUCER_OPERATIONS)), span)
    elif isinstance(op, str) and op.startswith("bit") and tile.ty.dtype and tile.ty.dtype.is_float:
        call.parser.report(rules.REDUCER, f'"{op}" needs integers, not {tile.ty.dtype}', span)
    replication, span = call["replication"]
    if isinstance(replication, str) and replication not in ("all", "none"):
        call.parser.report(rules.REDUCER, '`replication` is "all" or "none"', span)


@dialect.builtin(Category.SPECIAL, {name: summary for name, (_, summary) in _BARRIERS.items()})
def _barriers(call: BuiltinCall) -> Value:
    counts, target = call["arrive_count"], call.parser.target()
    if target and (target.capability or HOPPER) < HOPPER:
        message = f"`{call.name}` needs sm_90 or later, and the target is {target.arch}"
        call.parser.report(rules.TILE_OPERAND, message, call.span)
    if isinstance(counts.value, tuple | list | int):
        each = counts.items() if isinstance(counts.value, tuple | list) else [counts]
        for count, span in each:
            if isinstance(count, int) and count < 1:
                call.parser.report(core.ARGUMENT_TYPE, "a barrier needs at least 1 arrival", span)
        extent: Value = len(each)
    else:
        extent = Unknown(_barrier_count(counts))
    shape, dtype = Argument((extent,), counts.span), Argument("uint64", call.span)
    tile = to_tile(call, shape, dtype, _BARRIERS[short_name(call)][0])
    known = tuple(counts.value) if isinstance(counts.value, tuple | list) else (counts.value,)
    return _allocated(call, tile, arrive_counts=known if all(isinstance(n, int) for n in known) else None)


def _barrier_count(counts: Argument) -> str:
    match counts.span.node:
        case ast.BinOp(left=ast.List(elts=[_]), op=ast.Mult(), right=times):
            return Span(counts.span.origin, times).text()
    return f"len({spelling(counts)})" if isinstance(counts.span.node, ast.ListComp) else "?"


@dialect.builtin(
    Category.SPECIAL, dict.fromkeys(_DESCRIPTORS, "Allocates a descriptor for the tensor cores.")
)
def _descriptor(call: BuiltinCall) -> Value:
    dtype = call.given("dtype") or Argument(_DESCRIPTORS[short_name(call)], call.span)
    return _allocated(call, to_tile(call, Argument(1, call.span), dtype, "local.descriptor"))


@dialect.builtin(Category.SPECIAL, {"alloc_var": "Allocates a scalar that `=` and `+=` store to."})
def _variable(call: BuiltinCall) -> Value:
    parser, rest = call.parser, call.bound.rest or []
    scopes = [item for item in (*rest[-1:], call["scope"]) if isinstance(item.value, str)]
    values = [
        item for item in (*rest[:1], call.given("init")) if item and not isinstance(item.value, str | None)
    ]
    if len(values) > 1 or len(rest) > 2:
        raise Fault(core.ARGUMENTS, f"`{call.name}` takes one initial value, and a scope")
    scope = str(scopes[0].value) if scopes else None
    tile = _allocated(call, to_tile(call, Argument(1, call.span), call["dtype"], scope))
    for value in values:
        with parser.recovering(value.span.node):
            access.store(parser, tile, Argument(0, call.span), value, call.span)
    if scope != "local.var":
        return tile if scope else UNKNOWN
    tile.kind = NameKind.SCALAR
    return access.scalar_of(tile)


@dialect.builtin(
    Category.SPECIAL,
    {
        "reshape": "Views a buffer's elements in another shape.",
        "view": "Views a buffer's bits in another shape or dtype.",
    },
)
def _view(call: BuiltinCall) -> Value:
    source = call["src"].value
    if not isinstance(source, Buffer):
        reject(call.parser, call["src"], "a buffer")
        return UNKNOWN
    shape = call.given("shape") or Argument(source.ty.shape or UNKNOWN, call.span)
    dtype = call.given("dtype") or Argument(dtype_of(source), call.span)
    tile = to_tile(call, shape, dtype, source.ty.storage_scope)
    tile.viewed = memory_of(source)
    call.parser.mark_escaped(source)
    sizes = size_of(source), size_of(tile)
    if None not in sizes and sizes[0] != sizes[1]:
        message = f"`{call['src'].span.text()}` has {sizes[0]:,} bytes but the view has {sizes[1]:,}"
        call.parser.report(rules.TILE_SHAPE, message, call.span, *defined_here(source))
    return tile
