"""The rules for Relax that TVM accepts, but that cannot work."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_HEADER = '@R.function\ndef f(x: R.Tensor(("n", 8), "float32"))'

RETURN_TYPE = Rule(
    "return-type",
    "A Relax function's body contradicts the annotation of its result. TVM believes the annotation.",
    f'{_HEADER} -> R.Tensor(("n", 4), "float32"):\n    return R.exp(x)',
    Severity.WARNING,
)
RESHAPE_SIZE = Rule(
    "reshape-size",
    "A reshape changes the number of elements, for every value of its symbolic extents above 1.",
    f"{_HEADER}:\n    return R.reshape(x, (n, 4))",
    Severity.WARNING,
)
EXTENT_MISMATCH = Rule(
    "extent-mismatch",
    "Two extents that an operator, call, cast or annotation needs to be equal differ, for every value of "
    "their variables above 1. Unrelated variables, such as `n` and `m`, are an `unstated-requirement`.",
    f"{_HEADER}:\n    return R.add(x, R.concat([x, x]))",
    Severity.WARNING,
)
INPUT_WRITTEN = Rule(
    "input-written",
    "A kernel stores to a parameter that `R.call_tir` passes as an input. Relax takes the call for pure, and "
    "may share, reorder or reuse the tensor.",
    "@I.ir_module\nclass Module:\n"
    "    @T.prim_func(s_tir=True)\n"
    "    def swap(A: T.Buffer((1,)), B: T.Buffer((1,))):\n"
    "        B[0] = A[0]\n"
    "        A[0] = 0.0\n\n"
    "    @R.function\n"
    '    def main(x: R.Tensor((1,), "float32")):\n'
    '        return R.call_tir(Module.swap, (x,), R.Tensor((1,), "float32"))',
    Severity.WARNING,
)
