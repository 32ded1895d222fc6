"""TileLang judges a file by building its `kernel` and lowering it to CUDA source, which needs no GPU."""

import importlib
import os


def load():
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    importlib.import_module("tilelang")


def judge(names, arch="sm_80"):
    """Return the CUDA source, and the bytes of shared memory that each launch asks for."""
    import tilelang

    kernel, target = names["kernel"], tilelang.tvm.target.Target({"kind": "cuda", "arch": arch})
    with target:
        lowered = tilelang.lower(kernel.get_tir() if hasattr(kernel, "get_tir") else kernel, target=target)
    functions = lowered.device_mod.functions.values()
    return {
        "source": str(lowered.kernel_source),
        "shared_bytes": [int(function.attrs.get("dyn_shared_memory_buf", 0)) for function in functions],
    }
