"""The rules that are checked on finished IR."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule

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
LAUNCH_SHAPE = Rule(
    "launch-shape",
    "The scope ids of a kernel disagree on how many threads, warps or CTAs it has.",
    "@T.prim_func\ndef f():\n    T.device_entry()\n    warp = T.warp_id([4])\n    lane = T.lane_id([32])\n"
    "    thread = T.thread_id([64])",
)
