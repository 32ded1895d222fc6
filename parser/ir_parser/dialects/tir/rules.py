"""The rules of TIR."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

ANNOTATION = Rule(
    "annotation",
    "A parameter has no annotation, or an annotation is not a TIR type or cannot be evaluated.",
    "@T.prim_func\ndef f(A):\n    T.evaluate(0)",
)
UNKNOWN_DTYPE = Rule("unknown-dtype", "A string names no dtype.", 'C = T.alloc_buffer((8,), "flaot32")')
INDEX_COUNT = Rule(
    "index-count",
    "A buffer is read or written with more or fewer indices than it has dimensions.",
    "A[0] = 1.0",
)
DTYPE_MISMATCH = Rule(
    "dtype-mismatch",
    "An operand has a dtype that its operator does not take. Arithmetic promotes its operands; "
    "`==`, `!=`, `T.Select` and `T.let` do not.",
    "B[0] = n / 2",
)
LANES = Rule(
    "lanes",
    "Vectors of different widths meet, or a vector stands where a scalar must.",
    "A[0, 0:4] = T.float32(0)",
)
LITERAL_RANGE = Rule(
    "literal-range",
    "A constant does not fit its dtype, is a zero divisor, or shifts by more bits than there are.",
    "B[0] = T.uint32(-1)",
)
UNBINDABLE = Rule(
    "unbindable",
    "A Python value that is no part of TIR is assigned to a name, or stands as a statement. "
    "`T.meta_var` keeps one for use while parsing.",
    'dtype = "float16"',
)
PLACEMENT = Rule(
    "placement",
    "A declaration stands outside the block or function that it describes, or below the top of it.",
    "for i in range(8):\n    T.reads(B[i])",
)
REPEATED_DECLARATION = Rule(
    "repeated-declaration",
    "A block or function declares its regions, predicate, initialiser, name or an attribute twice.",
    'T.func_attr({"tirx.noalias": True})\nT.func_attr({"tirx.noalias": False})',
)
AXIS_BINDING = Rule(
    "axis-binding",
    "`T.axis.remap` needs one letter, `S` or `R`, for each of a list of enclosing loop variables.",
    'for i, j in T.grid(8, 8):\n    with T.sblock("b"):\n        vi, vj = T.axis.remap("S", [i, j])',
)
MATCH_BUFFER = Rule(
    "match-buffer",
    "`T.match_buffer` is given neither a parameter nor a region, or differs from its region in shape, "
    "dtype or scope.",
    'with T.sblock("b"):\n    row = T.match_buffer(A[0, 0:8], (4,))',
)
BUFFER_VIEW = Rule(
    "buffer-view",
    "A view does not fit the buffer that it is taken from.",
    "C = A.sub[0:16, 0]",
)
COPY_SHAPE = Rule(
    "copy-shape",
    "The two regions of `Tx.copy` or `Tx.copy_async` differ in shape or, with TMA, in size.",
    "Tx.copy(A[0:4, 0:8], A[4:8, 0:4])",
)
THREAD_BINDING = Rule(
    "thread-binding",
    "A thread is launched wrongly, or scope ids disagree on the shape of the launch.",
    "T.launch_thread(n, 32)",
)
SCHEDULABLE_ONLY = Rule(
    "schedulable-only",
    "Blocks and their buffers need `@T.prim_func(s_tir=True)`.",
    '@T.prim_func\ndef f(A: T.Buffer((8,))):\n    with T.sblock("b"):\n        A[0] = 0.0',
    migration=True,
)
PTX = Rule(
    "ptx",
    "A PTX instruction has an unknown, missing or conflicting modifier, or the wrong number of operands.",
    "T.ptx.ld.globl.f32(A[0, 0], A.ptr_to([0, 1]))",
    textual=True,
)
PTX_OPERAND = Rule(
    "ptx-operand",
    "An operand of a PTX instruction has the wrong dtype or address space, or a destination is not writable.",
    "T.ptx.ld.global_.f32(n, A.ptr_to([0, 1]))",
)
UNSTATED_REQUIREMENT = Rule(
    "unstated-requirement",
    "The code is right only if two sizes are equal, or one divides another, and nothing says so. The fix "
    "states the requirement. If one size only has to be large enough, the level is Information.",
    "@T.prim_func(s_tir=True)\ndef f(a: T.handle):\n"
    "    m, n = T.int32(), T.int32()\n    A = T.match_buffer(a, (m, n))\n"
    "    for i, j in T.grid(n, m):\n        A[i, j] = 0.0",
    Severity.WARNING,
)
COMPARISON_PRECEDENCE = Rule(
    "comparison-precedence",
    "`&` or `|` joins comparisons that have no parentheses, so Python applies it first. The fix writes `and` "
    "or `or`.",
    "for i, j in T.grid(8, 8):\n    if i == 0 & j == 0:\n        A[i, j] = 0.0",
    Severity.WARNING,
)
STATIC_ASSERT = Rule(
    "static-assert", "The condition of `T.static_assert` is false.", "T.static_assert(8 % 3 == 0)"
)
BAD_LAYOUT = Rule(
    "bad-layout",
    "A buffer's layout has fewer elements than the buffer, or puts two of them at one address.",
    'P = T.alloc_buffer((8, 8), "float32", layout=T.TileLayout(T.S[(8, 8):(7, 1)]))\nP[0, 0] = A[0, 0]\n'
    "A[1, 1] = P[0, 0]",
    Severity.WARNING,
)
