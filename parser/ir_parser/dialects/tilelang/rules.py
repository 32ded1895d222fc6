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
    fills = "T.copy(A[0, 0], a)", "T.copy(A[0, 0], b)"
    return _kernel(*_OPERANDS, f"c = {accumulator}", *fills, *lines, "T.gemm(a, b, c)")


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
    "In TileLang, a product or reduction cannot take the memory scope or dtype of an operand, or the target "
    "has no barriers.",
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
FRAGMENT_LAYOUT = Rule(
    "fragment-layout",
    "TileLang cannot divide a fragment among the threads in a way that suits all its uses. It is a warning "
    "where TileLang may accept the kernel, and then uses the wrong elements.",
    _kernel(
        "row = T.alloc_fragment((128,), T.float16)",
        "T.copy(A[0, 0], row)",
        "for i in T.Parallel(128):",
        "    A[1, i] = row[i] + row[127 - i]",
    ),
)
REDUCER = Rule(
    "reducer",
    "In TileLang, a reducer has an unknown operation, or is not "
    "started, updated and finalized in that order.",
    _kernel("total = T.alloc_reducer((1,), T.float16)", "T.clear(total)", "A[0, 0] = total[0]"),
)
PIPELINED_TILE = Rule(
    "pipelined-tile",
    "A tile that a `T.Pipelined` loop fills ahead of time is written "
    "again in the loop, or read after it. The "
    "first is an error if the target is older than sm_90.",
    _kernel(
        _OPERANDS[0],
        "for k in T.Pipelined(2, num_stages=2):",
        "    T.copy(A[k * 64, 0], a)",
        "    T.copy(a, A[k * 64, 32])",
        "T.copy(a, A[128, 0])",
    ),
    Severity.WARNING,
)
GRID_COVERAGE = Rule(
    "grid-coverage",
    "The blocks of a TileLang kernel write the same elements, leave some of an output unwritten, or have "
    "their indices swapped.",
    _kernel(_OPERANDS[0], "T.copy(A[b * 64, 0], a)", "T.copy(a, A[b, 32])").replace(
        "(1, threads=128)", "(4, threads=128) as b"
    ),
    Severity.WARNING,
)
UNFILLED_TILE = Rule(
    "unfilled-tile",
    "In TileLang, a tile is read before anything has written it, or an output is never written.",
    _kernel(_OPERANDS[0], "T.copy(a, A[0, 0])"),
    Severity.WARNING,
)
IGNORED_SLICE = Rule(
    "ignored-slice",
    "TileLang reduces the whole of a fragment, though it is given a slice.",
    _kernel(
        "row, top = T.alloc_fragment((256,), T.float16), T.alloc_fragment((1,), T.float16)",
        "T.copy(A[0, 0], row)",
        "T.reduce_max(row[0:128], top, dim=0)",
        "T.copy(top, A[1, 0])",
    ),
    Severity.WARNING,
)
JIT_ARGUMENT = Rule(
    "jit-argument",
    "`tilelang.jit` or `tilelang.compile` is given something that is no kernel, or an `out_idx` that names "
    "no parameter.",
    "import tilelang\n" + _kernel("T.clear(A)") + "\n\n\ncompiled = tilelang.compile(kernel, out_idx=[1])",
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
    "TileLang's `T.copy` is given a slice that is smaller than the tile, or whose length changes in a loop. "
    "The tile's extent wins, so the copy may go past the slice.",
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
