"""Which buffers an expression may write to, by the table of pure operations."""

import pytest

from ir_parser import analyze
from ir_parser.ir.accesses import Referenced, evaluated
from ir_parser.ir.outline import substatements


@pytest.mark.parametrize(
    ("value", "lent", "has_effects"),
    [
        ("T.exp(A[0]) + T.abs(B[0])", "", False),
        ("T.if_then_else(A[0] > 0.0, T.sqrt(B[0]), 0.0)", "", False),
        ('T.call_extern("float32", "f", A[0], B[0] + 1.0)', "A", True),
        ('T.exp(T.call_extern("float32", "f", T.address_of(A[0]), B.data))', "AB", True),
    ],
)
def test_only_an_impure_call_may_write_to_what_it_is_given(value, lent, has_effects):
    (function,) = analyze(
        "from tvm.script import tirx as T\n"
        "@T.prim_func\n"
        "def f(A: T.Buffer((4,)), B: T.Buffer((4,)), C: T.Buffer((4,))):\n"
        f"    for i in range(4):\n        C[i] = {value}\n"
    ).scripts
    (store,) = substatements(function.body)
    found = Referenced(evaluated(store))
    assert {item.name for item in found.uses} == {"A", "B", "i"}
    assert ({buffer.name for buffer in found.lent}, found.has_effects) == (set(lent), has_effects)
