"""The rules of TileLang."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_KERNEL = """\
import tilelang.language as T

@T.prim_func
def kernel(A: T.Tensor((256, 256), T.float16)):
    with T.Kernel(1, threads=128):
"""
_OPERANDS = "a = T.alloc_shared((64, 32), T.float16)", "b = T.alloc_shared((32, 64), T.float16)"


def _kernel(*lines: str) -> str:
    return _KERNEL + "\n".join(f"        {line}" for line in lines)


def _product(accumulator: str, *lines: str) -> str:
    return _kernel(*_OPERANDS, f"c = {accumulator}", *lines, "T.gemm(a, b, c)")


TILE_SHAPE = Rule(
    "tile-shape",
    "In TileLang, the operands of a product, copy, reduction or view have shapes that do not fit each other.",
    _product("T.alloc_fragment((64, 32), T.float32)", "T.clear(c)"),
)
TILE_MULTIPLE = Rule(
    "tile-multiple",
    "TileLang cannot split a `T.gemm` among its warps, or into the tiles that CUDA's instructions take.",
    _product("T.alloc_fragment((64, 64), T.float32)", "T.clear(c)").replace("threads=128", "threads=96"),
)
TILE_OPERAND = Rule(
    "tile-operand",
    "In TileLang, a product or reduction cannot take the memory scope or dtype of an operand.",
    _product("T.alloc_shared((64, 64), T.float32)", "T.clear(c)"),
)
INSIDE_PARALLEL = Rule(
    "inside-parallel",
    "TileLang's `T.Parallel` takes elementwise statements only: no tile operation, pipeline or separate "
    "parallel loop, no local buffer that its variables index, and no constant index but 0 into a fragment.",
    _kernel("for i in T.Parallel(256):", "    T.clear(A[i, :])"),
)
KERNEL_STRUCTURE = Rule(
    "kernel-structure",
    "In TileLang, device code stands outside `T.Kernel`, or a `T.const`, `T.empty`, `return` or macro call "
    "stands where the builder cannot take it.",
    _kernel("T.clear(A)") + "\n    A[0, 0] = 1.0",
)
UNCLEARED_ACCUMULATOR = Rule(
    "uncleared-accumulator",
    "In TileLang, `T.gemm`, a reduction with `clear=False` or `+=` adds to a tile that nothing has written.",
    _product("T.alloc_fragment((64, 64), T.float32)"),
    Severity.WARNING,
)
LOST_REBINDING = Rule(
    "lost-rebinding",
    "In TileLang, `=` gives a name a new meaning while the kernel is built, so the kernel's own `if` or loop "
    "has no say in it. A value that changes while the kernel runs needs `T.alloc_var`.",
    _kernel("x = A[0, 0]", "if x > 6.0:", "    x = 6.0", "A[0, 1] = x"),
    Severity.WARNING,
)
NARROW_COPY = Rule(
    "narrow-copy",
    "TileLang's `T.copy` is given a slice that is smaller than the tile. The tile's extent wins, so the copy "
    "goes past the slice.",
    _kernel(_OPERANDS[0], "T.copy(A[0:64, 0:16], a)", "T.copy(a, A[64, 0])"),
    Severity.WARNING,
)
BLOCK_LIMIT = Rule(
    "block-limit",
    "A TileLang kernel cannot be launched: its blocks need more shared memory than the `sharedMemoryLimit` "
    "setting allows, or more than 1,024 threads.",
    _kernel("a = T.alloc_shared((256, 256), T.float32)", "T.copy(A, a)", "T.copy(a, A)"),
    Severity.WARNING,
)
