"""Barriers, the pipelines that pair them, and the state that steps through a pipeline's stages."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.builtins.buffers import declare
from ir_parser.dialects.tir.convert import to_list
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.lang.objects import Emitter, constructor, integer, method
from ir_parser.dialects.tir.lang.pools import take
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import Buffer, BufferType, Call, Expr, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.stmt import Bind, For
from ir_parser.ir.types import INT32, UINT32, DType, PointerType
from ir_parser.script import rules as core
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

BARRIER_KINDS = {"mbar": "MBarrier", "tma": "TMABar", "tcgen05": "TCGen05Bar"}
_BARRIERS = BARRIER_KINDS.values()
_WORD = DType("uint", 64)


def new_state(made: Emitter, depth: Value, phase: Value) -> LibraryObject:
    state = made.new("PipelineState", stage=made.scalar(), phase=made.scalar(), depth=depth)
    if phase is not None:
        _restart(made, state, phase)
    return state


def _restart(made: Emitter, state: LibraryObject, phase: Value) -> None:
    made.store(state.fields["stage"], 0)
    made.store(state.fields["phase"], phase)


def advance(made: Emitter, state: LibraryObject) -> None:
    stage, phase, depth = (state.fields[name] for name in ("stage", "phase", "depth"))
    if isinstance(depth, Unknown):
        made.parser.gap(made.span)
    if isinstance(depth, int) and depth <= 1:
        made.store(phase, made.op("BitwiseXor", phase, 1))
        return
    made.store(stage, made.op("Add", stage, 1))
    with made.when(made.op("EQ", stage, depth)):
        made.store(stage, 0)
        made.store(phase, made.op("BitwiseXor", phase, 1))


@constructor({"PipelineState": "The stage and phase of one role's place in a ring of stages."})
def _state(made: Emitter) -> Value:
    return new_state(made, made.call["depth"].value, made.call["phase"].value)


@method(["PipelineState"], init="Goes back to stage 0, in the given phase.")
def _init_state(made: Emitter) -> Value:
    _restart(made, made.receiver, made.call["phase"])
    return None


@method(["PipelineState"], advance="Goes to the next stage. After the last one, the phase flips.")
def _advance(made: Emitter) -> Value:
    advance(made, made.receiver)
    return None


def _new_barrier(
    made: Emitter, class_name: str, pool: Value, depth: Value, offset: Value = 0
) -> LibraryObject:
    buffer = take(made, pool, BufferType(made.span, _WORD, "shared.dyn", (made.number(depth),)), 8)
    given = made.call.bound.named.get("leader")
    leader = (
        made.op("EQ", made.intrinsic("cuda.thread_rank", INT32), 0)
        if not given or given.value is None
        else given.value
    )
    return made.new(class_name, buf=buffer, depth=depth, phase_offset=offset, leader=leader, _is_remote=False)


@constructor(
    {
        "MBarrier": "A barrier for each stage, at which threads arrive.",
        "TMABar": "A barrier for each stage, which also counts the bytes of bulk copies.",
        "TCGen05Bar": "A barrier for each stage, at which the tensor cores arrive when their work is done.",
    }
)
def _barrier(made: Emitter) -> Value:
    call = made.call
    values = (call[name].value for name in ("pool", "depth", "phase_offset"))
    return _new_barrier(made, call.entry.name.rpartition(".")[2], *values)


def _local(made: Emitter, action: str) -> LibraryObject:
    if made.receiver.fields["_is_remote"]:
        raise made.refuse(f"a view of another block's barrier cannot be {action}")
    return made.receiver


def _initialise(made: Emitter, barrier: LibraryObject, count: Value) -> None:
    span, depth = made.span, made.number(barrier.fields["depth"])
    domain = Range(span, access.integer(0, span), depth)
    stage = Var(span, INT32, "i", Role(NameKind.LOOP_VARIABLE, domain))
    with (
        made.when(barrier.fields["leader"]),
        made.inside(lambda body: For(span, stage, domain.min, depth, "unrolled", body)),
    ):
        address = made.pointer(barrier.fields["buf"], stage)
        made.run("ptx.mbarrier.init.shared.b64", addr=address, count=made.unsigned(count))


@method(_BARRIERS, init="Has one thread set how many arrivals complete a phase, for every stage.")
def _init(made: Emitter) -> Value:
    _initialise(made, _local(made, "initialised"), made.call["count"])
    return None


def wait(made: Emitter, barrier: LibraryObject, stage: Value, phase: Value) -> None:
    parity = (
        phase
        if barrier.fields["phase_offset"] == 0
        else made.op("BitwiseXor", phase, barrier.fields["phase_offset"])
    )
    made.run("cuda.mbarrier_wait", bar=made.pointer(barrier.fields["buf"], stage), phase=made.number(parity))


@method(_BARRIERS, wait="Waits until the stage's phase of this parity is complete.")
def _wait(made: Emitter) -> Value:
    wait(made, _local(made, "waited for"), made.call["stage"], made.call["phase"])
    return None


def arrive(
    made: Emitter,
    barrier: LibraryObject,
    stage: Value,
    remote: Value = None,
    predicate: Expr | None = None,
    count: Value = None,
    expected_bytes: Value = None,
) -> None:
    address = made.pointer(barrier.fields["buf"], stage)
    space = "shared::cluster" if remote is not None or barrier.fields["_is_remote"] else "shared"
    if remote is not None:
        window = made.intrinsic("cuda.cvta_generic_to_shared", UINT32, ptr=address)
        address = made.scalar(UINT32)
        made.run("ptx.mapa.shared::cluster.u32", address, a=window, b=made.unsigned(remote))
    if expected_bytes is None:
        arrivals = made.unsigned(1 if count is None else count)
        made.run(f"ptx.mbarrier.arrive.{space}.b64", addr=address, count=arrivals, pred=predicate)
    else:
        size = made.unsigned(expected_bytes)
        made.run(f"ptx.mbarrier.arrive.expect_tx.{space}.b64", addr=address, tx_count=size, pred=predicate)


def _predicate(made: Emitter) -> Expr | None:
    return made["pred"] if made.call.given("pred") else None


@method(["MBarrier"], arrive="Arrives at the stage's barrier, here or in the block `remote`.")
@method(["TMABar"], arrive="Arrives at the stage's barrier, and tells it to expect `tx_count` bytes.")
def _arrive(made: Emitter) -> Value:
    call, barrier = made.call, made.receiver
    remote, is_view = call.given("remote"), barrier.fields["_is_remote"]
    if remote and is_view and not isinstance(remote.value, Unknown):
        raise made.refuse("a view of another block's barrier takes no `remote`")
    # A `TMABar` ignores the predicate of an arrival in its own block.
    predicate = _predicate(made) if barrier.class_name == "MBarrier" or remote or is_view else None
    arrive(made, barrier, call["stage"], remote, predicate, call.given("count"), call.given("tx_count"))
    return None


@method(["TCGen05Bar"], arrive="Arrives at the stage's barrier once this thread's tensor core work is done.")
def _commit(made: Emitter) -> Value:
    call, mask = made.call, made.call["cta_mask"].value
    name = f"ptx.tcgen05.commit.cta_group::{call['cta_group'].value}.mbarrier::arrive::one.shared::cluster"
    address = made.pointer(made.receiver.fields["buf"], call["stage"])
    if mask is None or ((bits := integer(mask)) is not None and bits.bit_count() <= 1):
        made.run(f"{name}.b64", mbar=address, pred=_predicate(made))
    else:
        blocks = made.unsigned(mask, DType("uint", 16))
        made.run(f"{name}.multicast::cluster.b64", mbar=address, mask=blocks, pred=_predicate(made))
    return None


@method(_BARRIERS, ptr_to="The address of one stage's barrier.")
def _pointer(made: Emitter) -> Value:
    indices = to_list(made.parser, made.call["idx"], "a list of one index")
    return made.pointer(made.receiver.fields["buf"], indices[0]) if indices else UNKNOWN


@method(_BARRIERS, remote_view="The same barriers in another block of the cluster, to arrive at.")
def _remote_view(made: Emitter) -> Value:
    barrier, span = _local(made, "viewed again"), made.span
    mapped, ty = made.scalar(_WORD), PointerType(_WORD, "shared")
    made.run(
        "ptx.mapa.u64", mapped, a=made.pointer(barrier.fields["buf"]), b=made.unsigned(made.call["rank"])
    )
    pointer = Var(span, ty, "remote_mbar_ptr", Role(NameKind.BINDING))
    emit(made.parser, Bind(span, pointer, Call(span, ty, "tirx.reinterpret", (mapped,))))
    buffer = Buffer(span, BufferType(span, _WORD, "shared", (made.number(barrier.fields["depth"]),)))
    view = declare(made.parser, buffer, pointer, span)
    return made.new(barrier.class_name, **barrier.fields | {"buf": view, "_is_remote": True})


def new_pipeline(
    made: Emitter,
    pool: Value,
    stages: Value,
    kinds: tuple[str, str],
    counts: tuple[Value, Value],
    offset: Value = 0,
) -> LibraryObject:
    full = _new_barrier(made, BARRIER_KINDS[kinds[0]], pool, stages)
    _initialise(made, full, counts[0])
    empty = _new_barrier(made, BARRIER_KINDS[kinds[1]], pool, stages, offset)
    _initialise(made, empty, counts[1])
    return made.new("Pipeline", stages=stages, full=full, empty=empty)


def _kind(given: Argument) -> str | None:
    if isinstance(given.value, str) and given.value not in BARRIER_KINDS:
        kinds = ", ".join(f'"{kind}"' for kind in BARRIER_KINDS)
        raise Fault(
            core.ARGUMENT_TYPE, f"{given.span.text()} is no kind of barrier; use one of {kinds}", given.span
        )
    return given.value if isinstance(given.value, str) else None


@constructor({"Pipeline": "A `full` and an `empty` barrier for each stage, which it also initialises."})
def _pipeline(made: Emitter) -> Value:
    call = made.call
    pool, full, empty = call["pool"].value, _kind(call["full"]), _kind(call["empty"])
    counts, offset = (call["init_full"], call["init_empty"]), call["empty_phase_offset"].value
    pipeline = new_pipeline(
        made, pool, call["stages"].value, (full or "mbar", empty or "mbar"), counts, offset
    )
    return pipeline if full and empty else UNKNOWN
