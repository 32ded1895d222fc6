"""The effect of each instruction, intrinsic and tile operation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from ir_parser.checks.sync.instructions import barriers, copies, loads, registers, teams, tensor_cores, tiles
from ir_parser.checks.sync.instructions.operation import Effect, Invocation, unknown
from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.program.expressions import is_private
from ir_parser.checks.sync.program.functions import ACROSS_LANES, FUNCTIONS, ON_WORDS
from ir_parser.checks.sync.program.provenance import buffer_of
from ir_parser.ir.expr import Call, StringImm
from ir_parser.ir.types import VOID

_SYNCHRONISING_SOURCE = re.compile(r"sync|bar|wait|commit|fence|while|cp\.")


def _nothing(operation: Invocation) -> None:
    pass


def _converge(operation: Invocation) -> None:
    operation.kernel.outline.converge()


def _may_write(operation: Invocation) -> None:
    """A helper that synchronises nothing, but may store through any pointer that it is given."""
    kernel = operation.kernel
    for buffer in filter(None, (buffer_of(kernel.outline, node) for node in operation.arguments)):
        allocation = kernel.expressions.allocations.get(kernel.root(buffer))
        if not is_private(buffer):
            kernel.outline.note_write(kernel.root(buffer))
            kernel.outline.effect(lambda found=allocation: lambda cluster, _: cluster.memory.forget(found))  # type: ignore[misc]


def _inline_source(operation: Invocation) -> None:
    source = operation.get("source_code")
    is_plain = isinstance(source, StringImm) and not _SYNCHRONISING_SOURCE.search(source.value)
    (_may_write if is_plain else unknown)(operation)


def _block_reduction(operation: Invocation) -> None:
    _may_write(operation)
    barriers.whole_block(operation)


def _host_call(operation: Invocation) -> None:
    copies.describe_tensor_map(operation)


# The first row whose mnemonic and further modifiers an instruction has is the one that applies.
_PTX: Mapping[str, Effect] = {
    "ld": loads.load,
    "ldu": loads.load,
    "st async mbarrier::complete_tx::bytes": copies.remote_store,
    "st async": loads.atomic,
    "st bulk": _may_write,
    "st": loads.store,
    "red async mbarrier::complete_tx::bytes": unknown,
    "red": loads.atomic,
    "atom": loads.atomic,
    "ldmatrix": loads.matrix,
    "stmatrix": loads.matrix,
    "mbarrier init": barriers.initialise,
    "mbarrier inval": _nothing,
    "mbarrier arrive_drop": unknown,
    "mbarrier multicast": unknown,
    "mbarrier arrive": barriers.arrive,
    "mbarrier expect_tx": barriers.arrive,
    "mbarrier try_wait": barriers.wait,
    "mbarrier test_wait": barriers.wait,
    "mbarrier": unknown,
    "bar warp": barriers.whole_warp,
    "bar": barriers.numbered,
    "barrier cluster": barriers.whole_cluster,
    "barrier": barriers.numbered,
    "fence proxy async": barriers.proxy_fence,
    "fence": _nothing,
    "cp prefetch": _nothing,
    "cp bulk commit_group": copies.commit(Queue.BULK),
    "cp bulk wait_group": copies.wait_for_groups(Queue.BULK),
    "cp bulk bulk_group": copies.bulk_store,
    "cp reduce": unknown,
    "cp bulk": copies.bulk_load,
    "cp commit_group": copies.commit(Queue.COPY),
    "cp wait_group": copies.wait_for_groups(Queue.COPY),
    "cp wait_all": copies.wait_for_all,
    "cp mbarrier": copies.arrive_after_copies,
    "cp": copies.small_copy,
    "clusterlaunchcontrol try_cancel": copies.try_cancel,
    "clusterlaunchcontrol query_cancel": registers.query_cancel,
    "wgmma mma_async": tensor_cores.multiply(Queue.WGMMA),
    "wgmma commit_group": copies.commit(Queue.WGMMA),
    "wgmma wait_group": copies.wait_for_groups(Queue.WGMMA),
    "wgmma fence": _converge,
    "tcgen05 mma": tensor_cores.multiply(Queue.TCGEN05),
    "tcgen05 cp": tensor_cores.multiply(Queue.TCGEN05),
    "tcgen05 commit": tensor_cores.commit,
    "tcgen05 alloc": tensor_cores.allocate,
    "tcgen05 ld": tensor_cores.move,
    "tcgen05 st": tensor_cores.move,
    "tcgen05 sync": _converge,
    "tcgen05": _nothing,
    "mov": registers.move,
    "cvt": registers.convert,
    "cvta": registers.convert,
    "mapa": registers.map_address,
    "setp": registers.compare,
    "selp": registers.choose,
    "elect": registers.elect,
    "shfl": registers.shuffle,
    **{
        mnemonic: registers.operator(op)
        for mnemonic, op in zip(
            ("add", "sub", "mul", "and", "or", "xor", "shl", "shr", "min", "max"),
            ("Add", "Sub", "Mul", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LShift", "RShift", "Min", "Max"),
            strict=True,
        )
    },
    **{key: registers.on_words(function) for key, function in ON_WORDS.items()},
    "tensormap": _may_write,
    "setmaxnreg": _converge,
    **dict.fromkeys(
        ("prefetch", "prefetchu", "applypriority", "discard", "griddepcontrol", "addr", "pred"), _nothing
    ),
}
_INTRINSICS: Mapping[str, Effect] = {
    **dict.fromkeys(FUNCTIONS, _nothing),
    **dict.fromkeys(ACROSS_LANES, _converge),
    "tirx.cuda.cta_sync": barriers.whole_block,
    "tirx.cuda.syncthreads_and": barriers.whole_block,
    "tirx.cuda.syncthreads_or": barriers.whole_block,
    "tirx.cuda.cta_reduce": _block_reduction,
    "tirx.tvm_thread_allreduce": unknown,
    "tirx.tvm_storage_sync": barriers.storage_sync,
    "tirx.cuda.warp_sync": barriers.whole_warp,
    "tirx.cuda.warpgroup_sync": barriers.warpgroup,
    "tirx.cuda.cluster_sync": barriers.whole_cluster,
    "tirx.cuda.grid_sync": barriers.whole_cluster,
    "tirx.cuda.mbarrier_wait": barriers.wait,
    "tirx.cuda.mbarrier_wait_acquire_cluster": barriers.wait,
    "tirx.cuda.ldg": loads.cached_load,
    "tirx.cuda.atomic_add": loads.atomic,
    "tirx.cuda.atomic_cas": loads.atomic,
    "tirx.cuda.func_call": _inline_source,
    "tirx.call_extern": unknown,
    "tirx.call_packed": _host_call,
    "tirx.tvm_call_packed": _host_call,
    **{
        f"tirx.cuda.{name}": effect
        for names, effect in (
            ("warp_reduce reduce_add_sync_u32 reduce_min_sync_u32", _converge),
            (
                "tcgen05_encode_matrix_descriptor wgmma_encode_matrix_descriptor",
                tensor_cores.encode_descriptor,
            ),
            ("tcgen05_encode_instr_descriptor tcgen05_encode_instr_descriptor_block_scaled", _nothing),
            ("float22half2 float8tohalf8 half8tofloat8", _may_write),
            ("thread_fence nano_sleep printf trap_when_assert_failed runtime_instr_desc", _nothing),
            ("wgmma_noop_barrier iket_mark iket_range_end iket_range_pop iket_range_push", _nothing),
        )
        for name in names.split()
    },
}
_TILES: Mapping[str, Effect] = {
    "copy_async": tiles.copy_async,
    "gemm_async": tiles.multiply,
    **dict.fromkeys(
        ("sum", "max", "min", "reduce_negate", "binary_reduce", "unary_reduce", "permute_layout", "gemm"),
        tiles.reduce,
    ),
}

_ARRIVE = teams.like(barriers.arrive, "mbarrier.arrive")
_IN_TEAMS: Mapping[str, Effect] = {
    name: effect
    for names, effect in (
        ("barrier_wait mbarrier_wait_parity", teams.like(barriers.wait, "mbarrier.try_wait", "phase")),
        ("barrier_arrive mbarrier_arrive ptx_arrive_barrier", _ARRIVE),
        ("cp_async_barrier_noinc ptx_cp_async_barrier_noinc", _ARRIVE),
        ("mbarrier_expect_tx", teams.like(barriers.arrive, "mbarrier.expect_tx", "tx_count")),
        (
            "mbarrier_arrive_expect_tx ptx_arrive_barrier_expect_tx",
            teams.like(barriers.arrive, "mbarrier.arrive.expect_tx", "tx_count"),
        ),
        ("sync_threads", teams.synchronise),
        ("named_barrier_arrive", teams.arrive_at_numbered),
        ("tma_copy", teams.copy),
        ("tcgen05_gemm tcgen05_gemm_accumulate", teams.multiply),
        ("tcgen05_mma_arrive", teams.commit),
        ("call_extern tvm_storage_sync cluster_sync cluster_arrive cluster_wait sync_grid", unknown),
    )
    for name in names.split()
}


@lru_cache(maxsize=1024)
def _ptx_effect(name: str) -> Effect | None:
    mnemonic, *modifiers = name.split(".")
    words = {*modifiers, *(modifier.partition("::")[0] for modifier in modifiers if "multicast" in modifier)}
    rows = ((key.split(), effect) for key, effect in _PTX.items())
    return next(
        (effect for (first, *rest), effect in rows if first == mnemonic and words.issuperset(rest)), None
    )


def effect_of(operation: Invocation) -> Effect:
    node, name = operation.node, operation.name
    if operation.kernel.has_teams:
        return _IN_TEAMS.get(
            operation.modifiers[-1], teams.other if isinstance(node, Call) else teams.compute
        )
    if not isinstance(node, Call):
        return _TILES.get(operation.modifiers[-1], tiles.compute) if name.startswith("Tx.") else unknown
    if name in _INTRINSICS:
        return _INTRINSICS[name]
    if name.startswith("tirx.ptx."):
        if len(operation.names) != len(operation.arguments):
            return _nothing if name.startswith("tirx.ptx.tcgen05.mma") else unknown  # It signals nothing.
        is_computation = operation.outputs and not operation.get("addr")
        return _ptx_effect(name.removeprefix("tirx.ptx.")) or (
            registers.unknown if is_computation else unknown
        )
    # What gives a value only computes it. A function of the module has no prefix, and may do anything.
    return _nothing if node.ty != VOID and "." in name else unknown
