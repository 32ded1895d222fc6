"""The rules under which the real compiler's own findings are reported."""

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

COMPILE_ERROR = Rule(
    "compile-error",
    "Your own compiler rejected the script, or crashed on it. Only `ir-lsp compile` and the editor's Compile "
    "command report this.",
    "for i in T.unroll(n):\n    B[i] = 0",
    needs_compiler=True,
)
COMPILE_WARNING = Rule(
    "compile-warning",
    "Your own compiler accepted the script with a warning, or made no device code for a GPU target. Only "
    "`ir-lsp compile` and the editor's Compile command report this.",
    """\
import tvm
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def f(A: T.Buffer((8,), "float32")):
    A[0] = 0.0

tvm.compile(f, target="cuda")
""",
    Severity.WARNING,
    needs_compiler=True,
)
