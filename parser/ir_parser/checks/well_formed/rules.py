"""The rules that are checked on finished IR."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

LOOP_VARIABLE_IN_BLOCK = Rule(
    "loop-variable-in-block",
    "A block that has axes reads an outer loop's variable directly. `check_well_formed=False` allows this.",
    'for i, j in T.grid(8, 8):\n    with T.sblock("b"):\n        vi = T.axis.spatial(8, i)\n'
    "        A[vi, j] = 0.0",
)
REBOUND_VARIABLE = Rule(
    "rebound-variable",
    "One variable is given a value twice. `check_well_formed=False` allows this.",
    "m = T.int32()\nT.bind(1, var=m)\nT.bind(2, var=m)",
)
ILL_FORMED_MEMBER = Rule(
    "ill-formed-member",
    "A function of a module uses a variable that has no value there. `tvm_tirx` rejects this in a function "
    "that stands alone, but parses the module, which then fails to compile.",
    "from tvm_tirx.script import ir as I\nfrom tvm_tirx.script import tirx as T\n\n"
    '@I.ir_module\nclass Module:\n    @T.function\n    def f(A: T.Tensor((8,), "int32")):\n'
    "        for i in range(8):\n            A[i] = 0\n        A[0] = i",
    Severity.WARNING,
)
LAUNCH_SHAPE = Rule(
    "launch-shape",
    "The scope ids of a kernel disagree on how many threads, warps or CTAs it has.",
    "@T.prim_func\ndef f():\n    T.device_entry()\n    warp = T.warp_id([4])\n    lane = T.lane_id([32])\n"
    "    thread = T.thread_id([64])",
)
