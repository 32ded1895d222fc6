"""The rules of the language that follows TVM 0.27."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_HEAD = """\
from tvm_tirx.script import tirx as T

@T.function
def f(A: T.Tensor((8,), "float32")):
"""

LOST_UPDATE = Rule(
    "lost-update",
    "In `tvm_tirx` and on TVM's main branch, `x = ...` makes a new binding unless `x` was declared mutable. "
    "The code after the `if`, the next iteration of the loop, or the caller of the inline function still "
    "sees the old value.",
    f"{_HEAD}    i = 0\n    while i < 8:\n        A[i] = 0.0\n        i = i + 1",
    Severity.WARNING,
)
CONSTEXPR_OF_VARIABLE = Rule(
    "constexpr-of-variable",
    "`T.constexpr` compares a value that is known only when the kernel runs. Python then compares the two "
    "objects, so `==` is always false and `!=` is always true.",
    f"{_HEAD}    for i in range(8):\n        if T.constexpr(i == 0):\n            A[i] = 0.0",
    Severity.WARNING,
)
OLDER_LANGUAGE = Rule(
    "older-language",
    "`tvmVersion` names a release of the language that follows TVM 0.27, and the file is still written for "
    "0.27, by which it is checked. `ir-lsp check --fix --tvm-version` rewrites it.",
    "from tvm.script import tirx as T\n\n@T.prim_func\ndef f():\n    T.evaluate(0)",
    Severity.INFORMATION,
    migration=True,
    version="main",
)
