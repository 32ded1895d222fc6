"""Scripts, and a patch that breaks the analysis, for the tests of the server and the command line."""

BODY_LINE, BODY_COLUMN = 4, 8


def kernel(body="A[i, j] = 0.0", name="fill", shape="(128, 64)"):
    return f"""\
from tvm.script import tirx as T
@T.prim_func
def {name}(A: T.Buffer({shape}, "float32")):
    for i, j in T.grid(128, 64):
        {body}
"""


VALID = kernel()
ONE_INDEX = kernel("A[i] = 0.0")
UNDEFINED = kernel("A[i, j] = missing")

# Valid if `sizes.py` is `TWO_AXES`.
IMPORTER = "from sizes import SHAPE\n" + kernel(shape="SHAPE")
TWO_AXES = "SHAPE = (128, 64)\n"
THREE_AXES = "SHAPE = (128, 64, 2)\n"

FAULTS = """
from ir_parser.dialects.tir.handlers import function as tir
from ir_parser.workspace import Workspace

def parse_function(parser, function, *args, real=tir.parse_function, **kwargs):
    if function.name == "explodes":
        raise RuntimeError("seeded fault")
    return real(parser, function, *args, **kwargs)

def analyze(self, key, text, real=Workspace.analyze, **kwargs):
    if "# crash" in text.source:
        raise RuntimeError("seeded crash")
    return real(self, key, text, **kwargs)

tir.parse_function, Workspace.analyze = parse_function, analyze
"""
