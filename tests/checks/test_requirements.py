"""The fix of an unstated requirement states it, in a way that TVM accepts."""

import pytest

from ir_parser import analyze
from oracles import real_tvm
from support.suites import IMPORTS

KERNEL = '''
@T.prim_func(s_tir=True)
def f(a: T.handle, b: T.handle):
    """Copies."""
    m, n = T.int32(), T.int32()
    A = T.match_buffer(a, (m, n))
    B = T.match_buffer(b, (m, n))
    for i, j in T.grid(n, m):
        B[i, j] = A[i, j]
'''
GRAPH = """
@R.function
def f(x: R.Tensor(("n", "k"), "float32"), w: R.Tensor(("m", "k"), "float32")):
    with R.dataflow():
        y = {}
        R.output(y)
    return y
"""
PRECEDENCE = """
@T.prim_func(s_tir=True)
def f(A: T.Buffer((4, 4))):
    for i, j in T.grid(4, 4):
        if i == 0&j == 0:
            A[i, j] = 0.0
"""


@pytest.mark.parametrize(
    ("script", "line"),
    [
        (KERNEL, '(b, (m, n))\n    assert n == m, "requires n == m"\n    for'),
        (GRAPH.format("R.matmul(x, w)"), '        w = R.match_cast(w, R.Tensor((k, k), "float32"))\n'),
        (GRAPH.format("R.reshape(x, (n // 2, k * 2))"), "R.match_cast(x, R.Tensor((n // 2 * 2, k), "),
        (PRECEDENCE, "if i == 0 and j == 0:"),
    ],
)
def test_the_fix_ends_the_warning(script, line):
    source = IMPORTS + script
    (warning,) = analyze(source).diagnostics
    (edit,) = warning.fix.edits
    lines = source.split("\n")
    start, end = edit.range
    lines[start.line] = lines[start.line][: start.column] + edit.text + lines[end.line][end.column :]
    fixed = "\n".join(lines)
    assert line in fixed
    assert not analyze(fixed).diagnostics
    assert real_tvm.run(fixed).accepted
