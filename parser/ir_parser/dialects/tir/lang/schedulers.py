"""The schedulers that hand tiles to a persistent kernel.

Their loops are followed exactly. A tile's coordinates are Unknown, except where a trip count often depends
on them, as in attention.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.lang import pipelines
from ir_parser.dialects.tir.lang.objects import PACKAGE, Emitter, constructor, method
from ir_parser.dialects.tir.lang.pools import take
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import BufferType, Expr, Select
from ir_parser.ir.stmt import While
from ir_parser.ir.types import INT32, UINT32, DType
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Value

_SUMMARISED = "is followed in outline only"
_NO_TILE = 2**32 - 1
_RESPONSE_BYTES = 16
_PERSISTENT, _WORKER, _LAUNCH_CONTROL = (
    "ClusterPersistentScheduler2D",
    "_CLCWorker",
    "ClusterLaunchControlScheduler",
)


def _attention_linear(made: Emitter, own: Mapping[str, Value], index: Expr) -> dict[str, Expr]:
    rest = made.op("FloorDiv", index, own["_num_m_blocks"])
    return {
        "m_block_idx": made.op("FloorMod", index, own["_num_m_blocks"]),
        "head_idx": made.op("FloorMod", rest, own["_num_heads"]),
        "batch_idx": made.op("FloorDiv", rest, own["_num_heads"]),
    }


def _attention_longest_first(made: Emitter, own: Mapping[str, Value], index: Expr) -> dict[str, Expr]:
    """Heads are taken in groups, and within a group the last block of rows comes first."""
    op, width = made.op, own["_l2_swizzle"]
    heads, per_group = (
        op("Mul", own["_num_batches"], own["_num_heads"]),
        op("Mul", width, own["_num_m_blocks"]),
    )
    group, within = op("FloorDiv", index, per_group), op("FloorMod", index, per_group)
    is_whole = op("LT", group, op("FloorDiv", heads, width))
    size = Select(made.span, INT32, is_whole, made.number(width), op("Max", op("FloorMod", heads, width), 1))
    head = op("Add", op("Mul", group, width), op("FloorMod", within, size))
    return {
        "m_block_idx": op("Sub", op("Sub", own["_num_m_blocks"], 1), op("FloorDiv", within, size)),
        "head_idx": op("FloorMod", head, own["_num_heads"]),
        "batch_idx": op("FloorDiv", head, own["_num_heads"]),
    }


class _Scheduler(NamedTuple):
    summary: str
    scalars: str = ""
    """Its mutable scalars, beside `m_idx`, `n_idx` and `linear_idx`."""
    factors: str = ""
    """The constructor's parameters whose product is the number of tiles."""
    step: str = ""
    """The constructor's parameter by which `next_tile` moves, unless the method takes its own."""
    coordinates: Callable[[Emitter, Mapping[str, Value], Expr], dict[str, Expr]] = lambda made, own, index: {}


_ATTENTION = "batch_idx head_idx m_block_idx", "num_batches num_heads num_m_blocks", "num_ctas"
_SCHEDULERS = {
    "BaseTileScheduler": _Scheduler("The base of the tile schedulers."),
    _PERSISTENT: _Scheduler(
        "Deals a grid of tiles to persistent clusters.",
        "tile_count",
        "num_m_tiles num_n_tiles",
        "num_clusters",
    ),
    "GroupMajor3D": _Scheduler(
        "Goes through tiles of M, N and K in groups of rows.",
        "tile_idx k_idx",
        "m_tiles n_tiles k_tiles",
        "step",
    ),
    "RankAwareGroupMajorTileScheduler": _Scheduler(
        "Takes the tiles of other devices first.", factors="m_clusters n_clusters"
    ),
    "IndexedTripleTileScheduler": _Scheduler(
        "Takes its tiles from lists in memory.", "q_idx h_idx b_idx linear_lim"
    ),
    "FlashAttentionLinearScheduler": _Scheduler(
        "Deals attention's tiles in order.", *_ATTENTION, _attention_linear
    ),
    "FlashAttentionLPTScheduler": _Scheduler(
        "Deals attention's tiles, the longest first.", *_ATTENTION, _attention_longest_first
    ),
}
_ALL = [*_SCHEDULERS, _WORKER]
_COUNTERS = ("linear_idx", "tile_count", "tile_idx")


def _kind(scheduler: LibraryObject) -> _Scheduler:
    return _SCHEDULERS.get(scheduler.class_name, _SCHEDULERS[_PERSISTENT])


def _new_scheduler(made: Emitter, class_name: str, settings: Mapping[str, Value]) -> LibraryObject:
    scheduler = made.new(class_name, **{f"_{name}": value for name, value in settings.items()})
    own = scheduler.fields
    own |= {
        name: made.scalar() for name in ("m_idx", "n_idx", "linear_idx", *_kind(scheduler).scalars.split())
    }
    if "tile_count" in own:
        own |= {"work_idx": own["linear_idx"], "tile_idx": own["tile_count"]}
    return scheduler


@constructor({name: scheduler.summary for name, scheduler in _SCHEDULERS.items()})
def _scheduler(made: Emitter) -> Value:
    call = made.call
    names = [parameter.name for parameter in call.entry.signature.parameters] if call.entry.signature else []
    made.parser.mark_escaped(*[argument.value for argument in call.ordered()])
    return _new_scheduler(
        made, call.entry.name.rpartition(".")[2], {name: call[name].value for name in names}
    )


def _go_to(made: Emitter, scheduler: LibraryObject, index: Expr) -> None:
    made.parser.gap(made.span, _SUMMARISED)
    own, kind = scheduler.fields, _kind(scheduler)
    known = kind.coordinates(made, own, index)
    for name in ("m_idx", "n_idx", *kind.scalars.split()):
        if name not in _COUNTERS:
            made.store(own[name], known.get(name) or made.unknown())


def _first_argument(made: Emitter) -> Expr | None:
    return next(map(made.number, made.call.ordered()), None)


@method(_ALL, update_current_m_n_idx="Works out a tile's coordinates from its number.")
def _update(made: Emitter) -> Value:
    _go_to(made, made.receiver, _first_argument(made) or made.unknown())
    return None


@method(_ALL, init="Starts at the given tile.")
def _init(made: Emitter) -> Value:
    scheduler, own = made.receiver, made.receiver.fields
    made.store(own["linear_idx"], ("linear_lim" not in own and _first_argument(made)) or made.unknown())
    for name in ("tile_idx", "_done"):
        made.store(own.get(name), 0)
    _go_to(made, scheduler, made.number(own["linear_idx"]))
    return None


def _total(made: Emitter, scheduler: LibraryObject) -> Expr:
    own, names = scheduler.fields, _kind(scheduler).factors.split()
    total = made.number(1) if names else made.unknown()
    for name, cluster in zip(names, ("_cluster_m", "_cluster_n", ""), strict=False):
        size = own.get(cluster, 1)
        rounded = made.op("FloorDiv", made.op("Sub", made.op("Add", own[f"_{name}"], size), 1), size)
        total = made.op("Mul", total, made.op("Mul", rounded, size))
    return total


@method(
    _ALL,
    next_tile="Moves to this block's next tile.",
    next_tile_stride="Moves on by the given number of tiles.",
)
def _next(made: Emitter) -> Value:
    scheduler, own = made.receiver, made.receiver.fields
    step = _first_argument(made) or own.get(f"_{_kind(scheduler).step}", UNKNOWN)
    made.store(
        own["linear_idx"],
        _total(made, scheduler) if step is None else made.op("Add", own["linear_idx"], step),
    )
    if "tile_idx" in own:
        made.store(own["tile_idx"], made.op("Add", own["tile_idx"], 1))
    _go_to(made, scheduler, made.number(own["linear_idx"]))
    return None


@method(_ALL, valid="Whether there is a tile to work on.")
def _valid(made: Emitter) -> Value:
    own = made.receiver.fields
    if "_done" in own:
        return made.op("EQ", own["_done"], 0)
    return made.op("LT", own["linear_idx"], _first_argument(made) or _total(made, made.receiver))


@constructor({f"{PACKAGE}.tile_scheduler.{_LAUNCH_CONTROL}": "Takes over the tiles of waiting clusters."})
def _launch_control(made: Emitter) -> Value:
    call, pool = made.call, made.call["pool"].value
    arrived = pipelines.new_pipeline(made, pool, 1, ("tma", "mbar"), (1, 1))
    finished = pipelines.new_pipeline(made, pool, 1, ("mbar", "mbar"), (1, call["finish_arrivals"]))
    response = take(
        made, pool, BufferType(made.span, UINT32, "shared.dyn", (access.integer(4, made.span),)), 16
    )
    settings = {name: call[name].value for name in ("num_m_tiles", "num_n_tiles")}
    scalars = {"_done": made.scalar(), "_next": made.scalar(UINT32)}
    fields = {"sched_arr": arrived, "sched_fin": finished, "clc_handle": response, "_settings": settings}
    return made.new(_LAUNCH_CONTROL, **fields, **scalars)


def _part(owner: Value, *path: str) -> LibraryObject:
    for name in path:
        assert isinstance(owner, LibraryObject)
        owner = owner.fields[name]
    assert isinstance(owner, LibraryObject)
    return owner


@method([_LAUNCH_CONTROL], worker="One role's own view of the schedule.")
def _worker(made: Emitter) -> Value:
    settings = made.receiver.fields["_settings"]
    assert isinstance(settings, dict)
    worker = _new_scheduler(made, _WORKER, settings)
    state = pipelines.new_state(made, 1, 0)
    worker.fields |= {
        "_control": made.receiver,
        "_state": state,
        "_done": made.scalar(),
        "_next": made.scalar(UINT32),
    }
    return worker


def _decode(made: Emitter, target: Value, pointer: Expr) -> None:
    response, is_granted = made.scalar(DType("uint", 128)), made.scalar(UINT32)
    made.run("ptx.ld.shared.b128", response, addr=pointer)
    made.run("ptx.clusterlaunchcontrol.query_cancel.is_canceled.pred.b128", is_granted, response=response)
    made.store(target, arithmetic.constant(_NO_TILE, UINT32, made.span))
    query = "ptx.clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128"
    made.run(query, made.number(target), response=response, pred=is_granted)
    made.run("ptx.fence.proxy.async.shared::cta")


@dialect.builtin(
    Category.SPECIAL,
    {f"{PACKAGE}.clc.query_cancel_first_ctaid_x": "Reads the cancelled block, or 0xFFFFFFFF."},
)
def _query(call: BuiltinCall) -> Value:
    made, pointer = Emitter(call), call["handle"].value
    _decode(made, call["first_ctaid_x"].value, pointer if isinstance(pointer, Expr) else made.pointer(None))
    return None


def _receive(made: Emitter, control: LibraryObject, state: LibraryObject, target: Value) -> None:
    pipelines.wait(made, _part(control, "sched_arr", "full"), 0, state.fields["phase"])
    pipelines.advance(made, state)
    _decode(made, target, made.pointer(control.fields["clc_handle"]))


def _release(made: Emitter, control: LibraryObject) -> None:
    pipelines.arrive(made, _part(control, "sched_fin", "empty"), 0, remote=0)


def _finish_if_drained(made: Emitter, owner: LibraryObject) -> None:
    with made.when(made.op("EQ", owner.fields["_next"], arithmetic.constant(_NO_TILE, UINT32, made.span))):
        made.store(owner.fields["_done"], 1)


@method([_LAUNCH_CONTROL], run_scheduler="Has one thread ask for tiles until there are none.")
def _run_scheduler(made: Emitter) -> Value:
    control, own = made.receiver, made.receiver.fields
    full = _part(control, "sched_arr", "full")
    with made.when(made.intrinsic("cuda.elect_sync", UINT32)):
        arrived, finished = pipelines.new_state(made, 1, 0), pipelines.new_state(made, 1, 1)
        made.store(own["_done"], 0)
        with made.inside(lambda body: While(made.span, made.op("EQ", own["_done"], 0), body)):
            with made.when(made.op("EQ", made["cbx"], 0)):
                pipelines.wait(made, _part(control, "sched_fin", "empty"), 0, finished.fields["phase"])
                pipelines.advance(made, finished)
                made.run(
                    "ptx.clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes"
                    ".multicast::cluster::all.b128",
                    addr=made.pointer(own["clc_handle"]),
                    mbar=made.pointer(full.fields["buf"]),
                )
            pipelines.arrive(made, full, 0, expected_bytes=_RESPONSE_BYTES)
            _receive(made, control, arrived, own["_next"])
            _release(made, control)
            _finish_if_drained(made, control)
    return None


@method([_WORKER], reset="Starts the role's loop, with no coordinates.")
def _reset(made: Emitter) -> Value:
    made.store(made.receiver.fields["_done"], 0)
    return None


@method([_WORKER], consume="Has one thread wait for the next tile, and then free the scheduler's slot.")
def _consume(made: Emitter) -> Value:
    control = _part(made.receiver, "_control")
    _receive(made, control, _part(made.receiver, "_state"), made.receiver.fields["_next"])
    _release(made, control)
    return None


@method([_WORKER], consume_wg="Has a warpgroup wait for the next tile, and then free the scheduler's slot.")
def _consume_together(made: Emitter) -> Value:
    control = _part(made.receiver, "_control")
    _receive(made, control, _part(made.receiver, "_state"), made.receiver.fields["_next"])
    made.run("cuda.warpgroup_sync", bar_no=made.op("Add", made["wg_id"], 1))
    with made.when(
        made.op("BitwiseAnd", made.op("EQ", made["warp_id"], 0), made.op("EQ", made["lane_id"], 0))
    ):
        _release(made, control)
    return None


@method([_WORKER], advance_coords="Takes the coordinates of the tile that was received.")
def _advance_coordinates(made: Emitter) -> Value:
    _go_to(made, made.receiver, made.unknown())
    return None


@method([_WORKER], mark_done_if_drained="Ends the role's loop if no tile was received.")
def _mark_done(made: Emitter) -> Value:
    _finish_if_drained(made, made.receiver)
    return None
