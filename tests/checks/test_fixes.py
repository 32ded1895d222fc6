"""A fix removes its warning, and TVM accepts the result."""

import pytest

from ir_parser import Text, analyze
from oracles import real_tvm
from support.suites import wrap


def fixed(source, code):
    text = Text(source)
    (warning,) = [item for item in analyze(source).diagnostics if item.code == code]
    for edit in reversed(warning.fix.edits):
        text = text.replace(edit.range, edit.text)
    assert code not in [item.code for item in analyze(text.source).diagnostics]
    assert real_tvm.run(text.source).accepted
    return text.source


@pytest.mark.parametrize(
    ("declared", "body", "wanted"),
    [
        ("T.reads(B[vi])", "A[0, 0] = B[vi] + B[vi + 1]", "T.reads(B[vi : vi + 2])"),
        ("T.reads([A[vi, 0]])", "A[0, 0] = A[vi, 0] + B[2 * vi]", "T.reads(A[vi, 0], B[vi * 2])"),
        ("T.reads(B[0], B[1])", "A[0, 0] = B[vi] + B[3 - vi]", "T.reads(B[0:8])"),
        ("T.reads(B[0], A[0, 0])", "A[0, 0] = B[vi // 2] + A[0, 0]", "T.reads(B[vi // 2], A[0, 0])"),
        ("T.reads(B[0])", "A[0, 0] = B[vi] + B[B[0]]", "T.reads(B[0:8])"),
        ("T.writes(A[vi, 0])", "for j in range(4): A[vi, 7 - j] = 0.0", "T.writes(A[vi, 4:8])"),
        ("T.writes(B[vi])", "for j in range(2): B[vi * 2 + j] = 0", "T.writes(B[vi * 2 : vi * 2 + 2])"),
        ("T.writes(B[0])", "for j in range(vi + 1): B[j] = 0", "T.writes(B[0 : vi + 1])"),
        ("T.writes(\n            B[0],  # é\n        )", "B[vi] = 0", "T.writes(B[vi])"),
    ],
)
def test_the_region_that_holds_every_access(declared, body, wanted):
    lines = 'vi = T.axis.remap("S", [i])', declared, body
    block = 'for i in range(4):\n    with T.sblock("b"):\n' + "".join(f"        {line}\n" for line in lines)
    assert f" {wanted}\n" in fixed(wrap(block, "s_tir"), "undeclared-access")


def test_a_comparison_becomes_an_assignment():
    assert "B[0] = (n + 1)\n" in fixed(wrap("B[0] == (n + 1)\n"), "discarded-comparison")


def test_a_misspelt_scope():
    source = wrap('_tile = T.alloc_buffer((8,), scope="shard")\n')
    assert 'scope="shared"' in fixed(source, "unknown-scope")
