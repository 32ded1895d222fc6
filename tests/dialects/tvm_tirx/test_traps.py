"""A script that gets a warning computes something else than the same text does in TVM 0.27."""

import pytest

from ir_parser import Severity, analyze
from oracles import cpu_runs, real_tirx, real_tvm
from support.suites import wrap

TRAPS = [
    "k = 1\nif n > 0:\n    k = 2\nB[0] = k",
    "k = 0\nfor i in range(8):\n    B[i] = k\n    k = k + 1",
    "k: T.int32 = 0\n@T.inline\ndef reset():\n    k = 5\nreset()\nB[0] = k",
    "A[0, 0] = T.if_then_else(n < 0, 0, A[0, 1])",
]


@pytest.mark.parametrize("body", TRAPS)
def test_a_trap_changes_the_result(body):
    source = wrap(body, "tvm_tirx")
    assert [item.severity for item in analyze(source).diagnostics] == [Severity.WARNING]
    old, new = real_tvm.run(wrap(body), cpu_runs.outputs), real_tirx.run(source, cpu_runs.outputs)
    assert old.accepted and new.accepted and old.detail != new.detail


def test_a_compile_time_test_of_a_loop_variable_drops_its_branch():
    source = wrap("for i in range(8):\n    if T.constexpr(i == 0):\n        B[i] = 77", "tvm_tirx")
    assert "77" not in real_tirx.printed(source)[0]
