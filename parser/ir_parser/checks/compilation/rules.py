"""The rules for scripts that TVM parses, and then cannot compile."""

from __future__ import annotations

from functools import partial

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_warning = partial(Rule, severity=Severity.WARNING)
_KERNEL = (
    '@T.prim_func\ndef f(A: T.Buffer((32,), "float32"), n: T.int32):\n'
    "    T.device_entry()\n    tx = T.thread_id([32])\n"
)

LOOP = _warning(
    "uncompilable-loop",
    "A loop cannot be vectorized, unrolled, run in parallel, pipelined or reduced across threads as it is "
    "written, or its step may not be positive.",
    "for i in T.unroll(n):\n    B[0] += i",
)
VALUE = _warning(
    "uncompilable-value",
    "An index is a float, a function is given a dtype that it has no instruction for, a call does not exist "
    "where it runs, or a buffer that is spread over threads is indexed.",
    "A[0, 0] = T.exp(n)",
)
ALLOCATION = _warning(
    "uncompilable-allocation",
    "A GPU kernel allocates global memory, or memory of a dynamic or excessive size, or its dynamic "
    "shared memory is not one pool that is committed once.",
    f"{_KERNEL}    row = T.alloc_local((n,))\n    row[0] = A[tx]\n    A[tx] = row[0]",
)
LAUNCH = _warning(
    "uncompilable-launch",
    "A kernel lacks `T.device_entry` or a thread id, its number of threads is not fixed before it runs, "
    "or its threads do not suit the target.",
    '@T.prim_func\ndef f(A: T.Buffer((32,), "float32")):\n    tx = T.thread_id([32])\n    A[tx] = 0.0',
)
BARRIER = _warning(
    "uncompilable-barrier",
    "Threads of a schedulable function exchange data through shared memory under a condition, where TVM "
    "cannot add a barrier.",
    '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((32,), "float32"), n: T.int32):\n'
    '    for t in T.thread_binding(32, thread="threadIdx.x"):\n'
    '        S = T.alloc_buffer((32,), scope="shared")\n'
    "        if n > 0:\n            S[t] = A[t]\n            A[t] = S[31 - t]",
)
BINDING = _warning(
    "uncompilable-binding",
    "TVM cannot work out a size from the arguments, or a matched buffer does not allow its region's offset.",
    "@T.prim_func(s_tir=True)\ndef f(a: T.handle):\n    n = T.int32()\n"
    "    A = T.match_buffer(a, (n * 2,))\n    for i in range(n * 2):\n        A[i] = 0.0",
)
TILE = _warning(
    "uncompilable-tile",
    "No implementation of a tile primitive takes these shapes, dtypes or memory scopes, or this `dispatch`.",
    f'{_KERNEL}    half = T.alloc_local((1,), "float16")\n    Tx.copy(half[:], A[tx : tx + 1])',
)
SYMBOL = _warning(
    "uncompilable-symbol",
    "Two kernels of a module have one `global_symbol`, or a private kernel is compiled by itself.",
    "@I.ir_module\nclass Module:\n"
    "    @T.prim_func(s_tir=True)\n    def first(A: T.Buffer((1,))):\n        A[0] = 1.0\n\n"
    "    @T.prim_func(s_tir=True)\n    def second(A: T.Buffer((1,))):\n"
    '        T.func_attr({"global_symbol": "first"})\n        A[0] = 2.0',
)
OPERATOR = _warning(
    "uncompilable-operator",
    "A Relax operator has an operand or a result whose shape or dtype TVM does not know, a negative extent, "
    "or a dtype for which it has no kernel.",
    '@R.function\ndef f(x: R.Tensor((8,), "float32")):\n    return R.exp(R.unique(x))',
)
