"""What TVM renamed or removed, where comparing two catalogs cannot tell the new spelling."""

from __future__ import annotations

from typing import NamedTuple


class NameChange(NamedTuple):
    release: str
    """The first release without the old spelling."""
    new: str | None = None
    """The name that takes the same arguments and means the same."""
    advice: str = ""
    interim: str | None = None
    """What `new` was called in the releases between."""


def _all(names: str, change: NameChange) -> dict[str, NameChange]:
    return dict.fromkeys(names.split(), change)


NAMES: dict[str, NameChange] = {
    **{
        f"T.{old}{lanes}": NameChange("0.20", f"T.{new}{lanes}")
        for old, new in (("e4m3_float8", "float8_e4m3fn"), ("e5m2_float8", "float8_e5m2"))
        for lanes in ("", "x4", "x8", "x16", "x32", "x64")
    },
    **_all("T.prefetch T.tvm_check_return", NameChange("0.21")),
    "R.gpu": NameChange("0.21", "R.cuda"),
    "T.block": NameChange("0.24", "T.sblock"),
    "T.block_attr": NameChange("0.24", "T.sblock_attr"),
    "T.allocate": NameChange("0.24", advice="use the `.data` of a `T.alloc_buffer`"),
    "T.allocate_const": NameChange("0.24", advice="pass the constant as a parameter"),
    "T.realize": NameChange("0.24", advice="use `T.alloc_buffer`"),
    "T.LetStmt": NameChange("0.24", "T.bind"),
    **_all(
        "T.ptx_mma_sp T.ptx_cp_async_bulk T.ptx_commit_group "
        "T.ptx_wait_group T.ptx_cp_async_barrier T.ptx_init_barrier_thread_count T.ptx_arrive_barrier "
        "T.ptx_arrive_barrier_expect_tx T.ptx_wait_barrier T.create_barriers",
        NameChange("0.25", advice="PTX instructions are under `T.ptx`, with other operands"),
    ),
    "T.ptx_mma": NameChange("0.25", "T.ptx_legacy.mma", interim="T.ptx.mma.legacy"),
    "T.ptx_ldmatrix": NameChange("0.25", "T.ptx_legacy.ldmatrix", interim="T.ptx.ldmatrix_legacy"),
    "T.ptx_cp_async": NameChange("0.25", "T.s_tir.cp_async_raw.legacy", interim="T.ptx.cp_async.legacy"),
    "T.mma_store": NameChange("0.25", "T.cuda.mma_store_legacy"),
    "T.mma_fill": NameChange("0.25", "T.cuda.mma_fill_legacy"),
    **{
        f"T.{name}": NameChange("0.25", f"T.metal.{name}")
        for name in (
            "make_filled_simdgroup_matrix",
            "simdgroup_load",
            "simdgroup_store",
            "simdgroup_multiply_accumulate",
        )
    },
    "T.ret": NameChange("0.26", advice="use a `return` statement"),
    "T.SizeVar": NameChange("0.26", "T.Var"),
    "R.emit_with_sinfo": NameChange("0.26", "R.emit_with_ty"),
    "R.func_ret_struct_info": NameChange("0.26", "R.func_ret_ty"),
    "T.StringImm": NameChange("0.27", advice="use `I.StringImm`, or a plain string"),
}

_TIRX = "tirx-0.1.0a4"
MOVED_TO_S_TIR = ("sblock", "axis", "reads", "writes", "init", "where", "sblock_attr", "sblock_alloc_buffer")
"""The names that only `Ts` has on the main branch."""
DTYPE_FIRST = (
    *("T.call_extern", "T.call_pure_extern", "T.call_intrin", "T.call_llvm_intrin"),
    *("T.call_llvm_pure_intrin", "T.reinterpret", "T.max_value", "T.min_value", "T.infinity"),
)
"""The builtins that take a dtype as their first argument up to 0.27, and as `ty=` after it."""
_TO_GPU = (
    "storage_sync warp_shuffle warp_shuffle_up warp_shuffle_down warp_shuffle_xor warp_activemask "
    "thread_invariant fill_fragment load_matrix_sync store_matrix_sync mma_sync"
)
_WITHOUT_PREFIX = (
    "call_packed call_cpacked call_packed_lowered call_cpacked_lowered stack_alloca stack_make_shape "
    "throw_last_error kernel_replace_point"
)
SUCCESSOR_NAMES: dict[str, NameChange] = {
    "T.prim_func": NameChange(_TIRX, "T.function"),
    "T.Buffer": NameChange(_TIRX, "T.Tensor"),
    "T.thread_return": NameChange(_TIRX, "T.gpu_thread_return"),
    "T.dp4a": NameChange(_TIRX, "T.gpu_dp4a"),
    "T.tvm_bmma_sync": NameChange(_TIRX, "T.cuda.bmma_sync"),
    **{f"T.tvm_{name}": NameChange(_TIRX, f"T.gpu_{name}") for name in _TO_GPU.split()},
    **{f"T.tvm_{name}": NameChange(_TIRX, f"T.{name}") for name in _WITHOUT_PREFIX.split()},
    **{f"T.vector{name}": NameChange(_TIRX, f"T.vector_{name}") for name in ("low", "high", "combine")},
    "T.match_buffer": NameChange(_TIRX, advice="annotate the parameter with `T.Tensor(shape, dtype)`"),
    "T.alloc_buffer": NameChange(_TIRX, advice="use `T.alloc_tensor(ty_args=[T.Tensor(shape, dtype)])`"),
    "T.decl_buffer": NameChange(_TIRX, advice="use `T.decl_tensor(data, ty_args=[T.Tensor(shape, dtype)])`"),
    "T.buffer_store": NameChange(_TIRX, advice="use `T.tensor_store(tensor, indices, value)`"),
    "T.bind": NameChange(_TIRX, advice="a plain assignment now makes a binding"),
    "T.env_thread": NameChange(_TIRX, advice="give the thread's name to `T.launch_thread`"),
    "T.thread_binding": NameChange(_TIRX, advice="use `with T.launch_thread(thread, extent) as index`"),
    "T.SMEMPool": NameChange(_TIRX, advice="import it from `tvm_tirx.backend.cuda.lang`"),
    **_all(
        "T.cta_id T.thread_id T.warp_id T.lane_id T.warpgroup_id T.warp_id_in_wg T.thread_id_in_wg "
        "T.cluster_id T.cta_id_in_cluster T.cta_id_in_pair",
        NameChange(
            _TIRX,
            advice="give the extents to `T.device_entry(launch=T.cuda.LaunchConfig(...))`, "
            'and read an index such as `T.cuda.thread_idx("x")`',
        ),
    ),
    **{
        f"T.{name}": NameChange(_TIRX, advice="blocks are under `Ts`, which only TVM's main branch has")
        for name in MOVED_TO_S_TIR
    },
}
"""What became of the names of 0.27 in the language that follows it."""

OPERATORS = {"tirx.gpu_storage_sync": "tirx.tvm_storage_sync", "tirx.gpu_thread_return": "tirx.thread_return"}
"""The names under which our IR knows the operators that were renamed after 0.27."""

CALLS = {"T.let": NameChange("0.25", advice="use `T.Let(body, where={x: value})` or `T.bind`")}
"""Names that remain, but can no longer be called."""

OLDER_NAMES: dict[str, str] = {
    **{change.new: old for old, change in NAMES.items() if change.new and old != "T.SizeVar"},
    "R.Any": "R.Object",
    "tvm.tirx.const": "tvm.tir.const",
}
"""Where to find a builtin, whose rule is registered by its newest name, in an older catalog."""

KEYWORDS: dict[str, NameChange] = {
    "out_sinfo": NameChange("0.26", "out_ty"),
    "sinfo_args": NameChange("0.26", "ty_args"),
    "struct_info": NameChange("0.26", "ty"),
    "annotate_struct_info": NameChange("0.26", "annotate_ty"),
    "tir_vars": NameChange(
        "0.26", advice="pass scalars in the argument tuple, and put their parameters before the outputs"
    ),
}
"""Keywords of any builtin."""

OWN_KEYWORDS: dict[tuple[str, str], NameChange] = {
    ("T.cast", "src"): NameChange("0.26", "value"),
    ("T.Var", "dtype"): NameChange("0.26", "ty"),
    ("T.attr", "node"): NameChange("0.25", "node_or_dict"),
    ("R.Prim", "value"): NameChange("0.26", advice="give the dtype alone"),
}
"""Keywords of one builtin."""

TARGET_READERS = frozenset(["T.target", "I.vdevice"])
"""Builtins whose strings name targets. The releases before 0.25 took options in them."""

INERT_ARGUMENTS: dict[str, tuple[object, ...]] = {
    "axis_separators": (None, [], ()),
    "input_axis_separators": (None, [], ()),
    "buffer_type": ("", "default"),
    "is_size_var": (False, True),
    "tir_vars": (None,),
}
"""The values with which a removed keyword can be left out, and the program computes the same."""

_NOW_IN_S_TIR = {
    "": "Schedule ScheduleError ScheduleState StmtSRef",
    "transform.": """
        CompactBufferAllocation ConvertBlocksToOpaque DecorateDeviceScope DefaultGPUSchedule HoistExpression
        HoistIfThenElse InferFragment InjectDoubleBuffer InjectPTXAsyncCopy InjectPermutedLayout
        InjectSoftwarePipeline InjectVirtualThread InstrumentBoundCheckers InstrumentProfileIntrinsics
        LiftThreadBinding LoopPartition LowerAutoCopy LowerCrossThreadReduction LowerInitBlock
        LowerMatchBuffer LowerOpaqueBlock LowerThreadAllreduce ManifestSharedMemoryLocalStage
        MergeSharedMemoryAllocations PlanAndUpdateBufferAllocationLocation RemoveStoreUndef
        RemoveWeightLayoutRewriteBlock RenormalizeSplitPattern RewriteUnsafeSelect ThreadSync
        TransformMmaBufferLayout UnifyThreadBinding UseAssumeToReduceBranches VerifyVTCMLimit
    """,
    "analysis.": """
        OOBChecker assert_pure_function calculate_allocated_bytes detect_buffer_access_lca estimate_tir_flops
        is_pure_function verify_gpu_code
    """,
}
"""What left `tvm.tir` when the rest became `tvm.tirx`. A migration reaches these in its second pass."""

HOST_PATHS: dict[str, NameChange] = {
    **{
        f"tvm.tirx.{module}{name}": NameChange("0.24", f"tvm.s_tir.{module}{name}")
        for module, names in _NOW_IN_S_TIR.items()
        for name in names.split()
    },
    **{
        f"tvm.tirx.analysis.{name}": NameChange(
            "0.24", f"tvm.s_tir.analysis.{name.replace('block', 'sblock')}"
        )
        for name in ("find_anchor_block", "get_block_access_region", "get_block_read_write_region")
    },
    "tvm.s_tir.schedule.BlockRV": NameChange("0.24", "tvm.s_tir.schedule.SBlockRV"),
    "tvm.tirx.transform.Simplify": NameChange("0.25", "tvm.tirx.transform.StmtSimplify"),
    **{
        f"tvm.contrib.tvmjs.{verb}_ndarray_cache": NameChange(
            "0.22", f"tvm.contrib.tvmjs.{verb}_tensor_cache"
        )
        for verb in ("dump", "load")
    },
    "tvm.runtime.relax_vm": NameChange("0.21", "tvm.runtime.vm"),
    **{
        f"{module}{old}": NameChange("0.22", f"tvm.runtime{new}")
        for module in ("tvm.nd", "tvm.runtime.ndarray")
        for old, new in (("", ""), (".array", ".tensor"), (".NDArray", ".Tensor"))
    },
    "tvm.runtime.NDArray": NameChange("0.22", "tvm.runtime.Tensor"),
    "tvm.register_func": NameChange("0.22", "tvm.register_global_func"),
    "tvm.gpu": NameChange("0.21", "tvm.cuda"),
    "tvm.cl": NameChange("0.21", "tvm.opencl"),
    "tvm.mtl": NameChange("0.21", "tvm.metal"),
    "tvm.relax.Executable": NameChange("0.20", "tvm.relax.VMExecutable"),
    "tvm.meta_schedule": NameChange("0.24", "tvm.s_tir.meta_schedule"),
    "tvm.dlight": NameChange("0.24", "tvm.s_tir.dlight"),
    **{
        f"tvm.contrib.{name}": NameChange("0.25", f"tvm.support.{name}")
        for name in ("cc", "clang", "emcc", "ndk", "nvcc", "popen_pool", "rocm", "tar", "utils", "xcode")
    },
    "tvm.relax.struct_info": NameChange("0.26", "tvm.relax.type"),
    **{
        f"{module}.{kind}StructInfo": NameChange("0.26", f"tvm.relax.{new}Type")
        for module in ("tvm.relax", "tvm.relax.struct_info")
        for kind, new in (
            ("", ""),
            ("Object", "Any"),
            *((k, k) for k in ("Tensor", "Shape", "Tuple", "Func")),
        )
    },
    "tvm.relax.PrimValue": NameChange("0.26", "tvm.relax.prim_value"),
}
"""The modules, classes and functions that host code uses, and that only changed their names."""

REMOVED_PATHS: dict[str, NameChange] = {
    **_all("tvm.relay tvm.contrib.graph_executor", NameChange("0.20", advice="use Relax")),
    **_all("tvm.autotvm tvm.auto_scheduler", NameChange("0.20", advice="use `tvm.s_tir.meta_schedule`")),
    "tvm.lower": NameChange("0.20", advice="use `tvm.compile`, or apply the passes yourself"),
    "tvm.te.create_schedule": NameChange("0.20", advice="use `s_tir.Schedule(te.create_prim_func(...))`"),
    "tvm.relax.DynTensorType": NameChange("0.20", advice="use `relax.TensorType(shape, dtype)`"),
    # The previews of Relax had these, and no release of TVM did.
    "tvm.relax.vm.build": NameChange("", advice="use `tvm.compile`"),
    "tvm.relax.op.relu": NameChange("", advice="use `relax.op.nn.relu`"),
    **_all("tvm.relax.op.dense tvm.relax.op.nn.dense", NameChange("", advice="use `relax.op.linear`")),
    "tvm._ffi": NameChange("0.21", advice="use the package `tvm_ffi`"),
    **{
        f"tvm.target.{name}": NameChange("0.24", advice="use `tvm.target.Target`")
        for name in ("create", "cuda", "rocm", "arm_cpu", "mali", "rasp", "hexagon", "riscv_cpu")
    },
    **_all(
        "tvm.tirx.Block tvm.tirx.BlockRealize", NameChange("0.24", advice="use `SBlock` or `SBlockRealize`")
    ),
    "tvm.tirx.Allocate": NameChange("0.24", advice="use `tirx.AllocBuffer`"),
    "tvm.tirx.ir_builder": NameChange("0.24", advice="use `tvm.script.ir_builder`"),
    "tvm.tirx.transform.CommonSubexprElimTIR": NameChange("0.24", advice="use `CommonSubexprElim()`"),
    "tvm.testing.CompareBeforeAfter": NameChange("0.24", advice="use `tvm.ir.assert_structural_equal`"),
    **_all(
        "tvm.testing.parameters tvm.testing.parametrize_targets",
        NameChange("0.26", advice="use `pytest.mark.parametrize`"),
    ),
    **_all("tvm.tirx.PrimExpr tvm.ir.PrimExpr", NameChange("0.26", advice="use `tvm.ir.Expr`")),
    "tvm.tirx.SizeVar": NameChange("0.26", advice="use `tirx.Var`"),
    "tvm.tirx.Call": NameChange("0.26", advice="use `tvm.ir.Call`"),
    "tvm.TVMError": NameChange("0.25", advice="catch `RuntimeError`"),
    **{
        f"tvm.ir.{name}": NameChange("0.25", advice=f"use `tvm_ffi.{name}`")
        for name in ("structural_equal", "structural_hash")
    },
    "tvm.relax.PrimStructInfo": NameChange("0.26", advice="use `tvm.ir.PrimType`"),
    "tvm.te.size_var": NameChange("0.26", advice="use `te.var`"),
}
"""What host code used that has no equivalent with the same arguments."""

SCHEDULE_METHODS = {"get_block": NameChange("0.24", "get_sblock"), "set_axis_separator": NameChange("0.26")}
MODULE_MEMBERS = {
    "imported_modules": NameChange("0.22", "imports"),
    "get_source": NameChange("0.22", "inspect_source"),
}
DISTINCT_MEMBERS = {
    "struct_info": NameChange("0.26", "ty"),
    "ret_struct_info": NameChange("0.26", "ret_ty"),
    "imported_modules": MODULE_MEMBERS["imported_modules"],
}
"""Members whose names alone show that they are TVM's."""
DEVICE_OF_TARGET = NameChange("0.26", "device_from_target")

MODULES: dict[str, NameChange] = {
    "tvm.script.tir": NameChange("0.24", "tvm.script.tirx"),
    "tvm.script.parser.tir": NameChange("0.24", "tvm.script.parser.tirx"),
    "tvm.script.ir_builder.tir": NameChange("0.24", "tvm.script.ir_builder.tirx"),
    "tvm.tir": NameChange("0.24", "tvm.tirx"),
    **{
        f"tvm.tir.{name}": NameChange("0.24", f"tvm.s_tir.{name}")
        for name in (
            "schedule",
            "tensor_intrin",
            "Schedule",
            "ScheduleError",
            "ScheduleState",
            "TensorIntrin",
        )
    },
    **HOST_PATHS,
}
"""Import paths. The longest one that matches applies."""

DTYPES = {
    "e4m3_float8": NameChange("0.20", "float8_e4m3fn"),
    "e5m2_float8": NameChange("0.20", "float8_e5m2"),
}

ATTRIBUTES: dict[str, NameChange] = {
    f"tir.{key}": NameChange("0.24", f"tirx.{key}")
    for key in ("noalias", "is_entry_func", "is_global_func", "is_host_func", "is_scheduled")
}
"""Keys of a function's attributes. TVM takes any key, so an old one just has no effect."""

REMOVED_LIBRARY_KEYWORDS: dict[str, dict[str, str]] = {
    "tilelang.language.gemm": {
        "k_pack": "import `tilelang.rocm.language`, which does",
        "wg_wait": "call `wgmma_gemm`, and then `wait_wgmma`",
    },
    "tilelang.language.Kernel": {"is_cpu": "import `tilelang.cpu.language`"},
    "tilelang.language.reduce": {"nan_propagate": "call `reduce_max`, `reduce_min` or `reduce_absmax`"},
    "tilelang.language.Pipelined": dict.fromkeys(["sync", "group"], "leave it out"),
}
"""Keywords that a library's earlier releases took, with what to do instead."""


def keyword_change(builtin: str, keyword: str) -> NameChange | None:
    return OWN_KEYWORDS.get((builtin, keyword)) or KEYWORDS.get(keyword)


def removal(dotted: str) -> tuple[str, NameChange] | None:
    """Return the removed module or name that an import path leads through, and its removal."""
    return next(
        ((old, why) for old, why in REMOVED_PATHS.items() if f"{dotted}.".startswith(f"{old}.")), None
    )


def moved(dotted: str) -> tuple[str, NameChange] | None:
    """Return the newest spelling of an import path that has moved, and the move."""
    prefix = dotted
    while prefix and prefix not in MODULES:
        prefix = prefix.rpartition(".")[0]
    return (f"{MODULES[prefix].new}{dotted[len(prefix) :]}", MODULES[prefix]) if prefix else None
