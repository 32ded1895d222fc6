"""The rules for host code that uses a script."""

from ir_parser.diagnostics.findings import Rule

_MODULE = """\
import numpy as np
import tvm
from tvm.script import ir as I
from tvm.script import tirx as T

@I.ir_module
class Module:
    @T.prim_func
    def main(A: T.Buffer((8,), "float32")):
        for i in range(8):
            A[i] = 0.0

"""

UNKNOWN_FUNCTION = Rule(
    "unknown-function",
    "Host code asks a module, a built module or a virtual machine for a function that it does not have.",
    _MODULE + 'Module["forward"]',
)
RUN_ARGUMENT = Rule(
    "run-argument",
    "A compiled function is called with the wrong number of arguments, or with a tensor of the wrong "
    "shape or dtype.",
    _MODULE + 'tvm.compile(Module, target="llvm")(tvm.runtime.tensor(np.zeros(8)))',
)
