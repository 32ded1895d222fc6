"""The rules for the steps of a schedule."""

from ir_parser.diagnostics.findings import Rule

_SCHEDULE = """\
from tvm import s_tir
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def row_sum(A: T.Buffer((8, 8), "float32"), B: T.Buffer((8,), "float32")):
    for i, k in T.grid(8, 8):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0.0
            B[vi] = B[vi] + A[vi, vk]

sch = s_tir.Schedule(row_sum)
i, k = sch.get_loops("sum")
"""

UNKNOWN_BLOCK = Rule(
    "unknown-block",
    "A schedule asks for a block by a name that no block has at that step, or that several have.",
    _SCHEDULE + 'sch.get_sblock("summ")',
)
STALE_HANDLE = Rule(
    "stale-handle",
    "A step uses a loop or block that an earlier step replaced or removed, or one of another schedule.",
    _SCHEDULE + "sch.split(i, [None, 4])\nsch.parallel(i)",
)
SCHEDULE_ARGUMENT = Rule(
    "schedule-argument",
    "An argument of a schedule primitive is of the wrong kind or out of range, such as a block in place "
    "of a loop, a buffer index, a split factor, a memory scope or a thread tag.",
    _SCHEDULE + "sch.split(i, [2, 2])",
)
SCHEDULE_STEP = Rule(
    "schedule-step",
    "A primitive cannot be applied to these loops or blocks as they are at that step.",
    _SCHEDULE + "sch.vectorize(k)",
)
