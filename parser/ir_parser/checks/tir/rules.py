"""Bugs that TVM accepts."""

from __future__ import annotations

from functools import partial

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_warning = partial(Rule, severity=Severity.WARNING)


def _block(letters: str, *lines: str) -> str:
    head = 'for i, k in T.grid(8, 8):\n    with T.sblock("b"):\n'
    return head + "\n".join(
        f"        {line}" for line in (f'vi, vk = T.axis.remap("{letters}", [i, k])', *lines)
    )


def _kernel(*lines: str) -> str:
    head = '@T.prim_func\ndef f(A: T.Buffer((64,), "float32")):\n'
    body = "T.device_entry()", "bx = T.cta_id([1])", "tx = T.thread_id([64])", *lines
    return head + "\n".join(f"    {line}" for line in body)


OUT_OF_BOUNDS = _warning(
    "out-of-bounds",
    "An index is negative or past the end of its dimension, for values that satisfy every guard around it.",
    "for io, ii in T.grid(3, 3):\n    B[io * 3 + ii] = 0",
)
UNDECLARED_ACCESS = _warning(
    "undeclared-access",
    "A block touches an element that its `T.reads` or `T.writes` leaves out, so a schedule may drop or "
    "reorder what it needs. The fix writes regions that hold every access.",
    _block("SS", "T.reads(B[vi])", "A[vi, vk] = B[vi] + B[vk]"),
)
AXIS_KIND = _warning(
    "axis-kind",
    "A block accumulates over an axis that is marked spatial, or a reduction axis picks the element written.",
    _block("SS", "with T.init():", "    B[vi] = 0", "B[vi] += vk"),
)
AXIS_EXTENT = _warning(
    "axis-extent",
    "An axis is bound to a value outside its declared extent, or to loops that cover only part of it.",
    'for i in range(8):\n    with T.sblock("b"):\n        vi = T.axis.spatial(4, i)\n        B[vi] = 0',
)
MISSING_INIT = _warning(
    "missing-init",
    "A reduction block has no `T.init`, and nothing before it writes what it accumulates into.",
    _block("SR", "B[vi] += vk"),
)
WRONG_IDENTITY = _warning(
    "wrong-identity",
    "A reduction starts from a constant that changes its result, as 0 does in a product.",
    _block("SR", "with T.init():", "    B[vi] = 0", "B[vi] *= vk + 1"),
)
DATA_RACE = _warning(
    "data-race",
    "Two iterations of a parallel, vectorized or thread-bound loop touch one element, and one writes it.",
    "for i in T.parallel(8):\n    B[0] += i",
)
MISSING_BARRIER = _warning(
    "missing-barrier",
    "One thread writes an element that another uses, with no barrier between. In a kernel without "
    "`T.device_entry`, the compiler adds the barriers for shared memory.",
    _kernel('S = T.alloc_buffer((64,), scope="shared")', "S[tx] = A[tx]", "A[tx] = S[63 - tx]"),
)
DIVERGENT_BARRIER = _warning(
    "divergent-barrier",
    "Only some threads of a block reach a barrier that waits for all of them.",
    _kernel("if tx < 32:", '    T.tvm_storage_sync("shared")', "A[tx] = 0.0"),
)
TOO_MANY_THREADS = _warning(
    "too-many-threads",
    "A launch is beyond CUDA's limits: 1,024 threads in a block, 64 along z, or 65,535 blocks along y or z.",
    'for tx in T.thread_binding(2048, thread="threadIdx.x"):\n    B[0] = 0',
)
UNKNOWN_THREAD = _warning(
    "unknown-thread",
    "A thread tag is not one that TVM can compile.",
    'for tx in T.thread_binding(8, thread="threadidx.x"):\n    B[tx] = 0',
)
UNKNOWN_SCOPE = _warning(
    "unknown-scope",
    "A memory scope is not one that TVM can compile, or is a misspelling of one.",
    'S = T.alloc_buffer((1,), "int32", scope="shard")\nS[0] = n\nB[0] = S[0]',
)
UNINITIALISED_READ = _warning(
    "uninitialised-read",
    "An element of an allocated buffer, or a scalar, is read before anything has written it.",
    'total = T.alloc_buffer((1,), "int32")\nfor i in range(8):\n    total[0] += i\nB[0] = total[0]',
)
PARTIAL_OUTPUT = _warning(
    "partial-output",
    "The loops that write a parameter, which is never read, stop short of one of its ends.",
    "for io, ii in T.grid(8 // 3, 3):\n    B[io * 3 + ii] = 0",
)
NARROWING_STORE = _warning(
    "narrowing-store",
    "A store silently drops a fraction or high bits, or overflows a float16. A cast says that it is meant.",
    "B[0] = A[0, 0] * 0.5",
)
TRUNCATING_SCALAR = _warning(
    "truncating-scalar",
    "A scalar is an integer because its first value was, and so drops the fraction of a later float.",
    "total = 0\nfor i in range(8):\n    total = total + A[0, i]\nA[1, 0] = total",
)
INTEGER_OVERFLOW = _warning(
    "integer-overflow",
    "Integer arithmetic overflows: on loop variables, on inputs before it is widened, or in a narrow sum.",
    "for i in range(8):\n    B[i] = i * 1000000000",
)
DIVISION_BY_ZERO = _warning(
    "division-by-zero",
    "A divisor is zero for values that satisfy every guard around it.",
    "for i in range(8):\n    B[i] = n // i",
)
EMPTY_LOOP = _warning(
    "empty-loop",
    "A loop never runs, or counts down, which TIR's loops cannot.",
    "for i in T.serial(8, 0):\n    B[i] = 0",
)
DISCARDED_COMPARISON = _warning(
    "discarded-comparison", "A statement compares with `==` where `=` was meant.", "B[0] == n"
)
DISCARDED_VALUE = _warning(
    "discarded-value", "A statement computes a value that has no effect, and drops it.", "T.max(B[0], n)"
)
OVERWRITTEN_REDUCTION = _warning(
    "overwritten-reduction",
    "Each step of a reduction replaces the result, so only the last step counts.",
    "B[0] = 0\nfor k in range(1, 8):\n    B[0] = T.int32(A[0, k])",
)
LOST_ASSIGNMENT = _warning(
    "lost-assignment",
    "A `T.let` name or a scalar parameter is assigned in a loop or branch. That makes a new scalar, which "
    "ends with the loop or branch.",
    "total: T.let = 0\nfor i in range(8):\n    total = total + i\nB[0] = total",
)
SHADOWED_LOOP_VARIABLE = _warning(
    "shadowed-loop-variable",
    "An inner loop takes the name of an outer one, where the code needs both.",
    "for i in range(8):\n    for i in range(8):\n        A[i, i] = 0.0",
)
UNUSED_VARIABLE = Rule(
    "unused-variable",
    "A variable or an allocated buffer is never read. A name that starts with `_` is left alone.",
    "twice = n * 2\nB[0] = n",
    Severity.HINT,
    faded=True,
)
