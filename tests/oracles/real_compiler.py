"""Compiles a file's script with the real TVM. This runs in the tool's process."""


def compile_script(names):
    """Call the file's own `build`, or compile its script for CUDA if it has threads, and else for LLVM."""
    import tvm
    import tvm_ffi

    # CUDA's source needs no GPU and no toolkit, if nothing assembles it.
    tvm_ffi.register_global_func("tvm_callback_cuda_compile", lambda *_: bytearray(b"0"), override=True)
    if "build" in names:
        names["build"](tvm)
        return
    script = next(names[name] for name in ("Module", "kernel", "graph") if name in names)
    text = script.script()
    is_tirx = any(f"T.{unit}_id" in text for unit in ("thread", "warp", "cta"))
    target = tvm.target.Target(
        {"kind": "cuda", "arch": "sm_80"} if is_tirx or "threadIdx" in text else "llvm"
    )
    with target:
        module = tvm.IRModule({"graph": script}) if "graph" in names else script
        tvm.compile(module, target=target, tir_pipeline="tirx" if is_tirx else "default")


def tile_variants():
    from tvm.tirx.operator.tile_primitive.dispatcher import list_registered_schedules

    registered = list_registered_schedules().items()
    return {name.rpartition(".")[2]: set(kinds["cuda"]) for name, kinds in registered if "cuda" in kinds}


def llvm_families():
    """Return the first two parts of each intrinsic's name. LLVM numbers those of XCore last."""
    from tvm.target import codegen

    numbers = range(1, codegen.llvm_lookup_intrinsic_id("llvm.xcore.zext") + 1)
    return {".".join(codegen.llvm_get_intrinsic_name(number).split(".")[:2]) for number in numbers}
