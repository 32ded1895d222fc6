"""Reads the Markdown suites in `tests/suites/`. docs/development/contributing.md gives their format."""

import ast
import re
import textwrap
from dataclasses import dataclass, field

from support.folders import EXAMPLES, SUITES

IMPORTS = """\
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
"""
TILELANG_IMPORTS = "import tilelang\nimport tilelang.language as T\n"
TIRX_IMPORTS = "from tvm_tirx.script import ir as I\nfrom tvm_tirx.script import tirx as T\n"
LITE_IMPORTS = "import tirx_kernels.tirx_lite as txl\n"
ORACLE_IMPORTS = {
    "tirx_lite": LITE_IMPORTS,
    "tvm": IMPORTS,
    "tvm_tirx": TIRX_IMPORTS,
    "tilelang": TILELANG_IMPORTS,
}
"""The lines that start each case, by the oracle that its suite names."""
_PARAMETERS = (
    'A: T.Buffer((8, 8), "float32"), B: T.Buffer((8,), "int32"), h: T.handle, n: T.int32, '
    "m: T.int64, u: T.uint32, x: T.float32, half: T.float16, flag: T.bool"
)
WRAPPERS = {
    "tirx": f"@T.prim_func\ndef kernel({_PARAMETERS}):\n",
    "s_tir": f"@T.prim_func(s_tir=True)\ndef kernel({_PARAMETERS}):\n",
    "relax": (
        '@R.function\ndef graph(x: R.Tensor((4, 8), "float32"), w: R.Tensor((8, 2), "float32"), '
        'rows: R.Tensor(("n", 8), "float32"), flag: R.Tensor((), "bool")):\n'
    ),
}
WRAPPERS["tvm_tirx"] = WRAPPERS["tirx"].replace("prim_func", "function").replace("Buffer", "Tensor")
WRAPPERS["tile"] = """\
@T.prim_func
def kernel(A: T.Tensor((128, 64), T.float16), B: T.Tensor((64, 128), T.float16), C: T.Tensor((128, 128)), \
X: T.Tensor((128,)), I: T.Tensor((128,), T.int32), n: T.int32):
    with T.Kernel(1, threads=128) as block:
        t = T.get_thread_binding()
"""
WRAPPERS["lite"] = """\
@txl.kernel(warps=2, grid=1)
def kernel(a: txl.gptr[txl.f32, (64,)], n: txl.i32):
    tx, x, r = txl.thread_id(), txl.local_scalar(txl.f32, init=0.0), txl.alloc_local((4,), txl.i32)
"""
WRAPPERS["module"] = "@I.ir_module\nclass Module:\n" + textwrap.indent(
    "@T.prim_func(s_tir=True)\ndef kernel(A: T.Buffer((4, 8)), B: T.Buffer((4, 8))):\n    B[0, 0] = A[0, 0]\n"
    + WRAPPERS["relax"],
    "    ",
)
_PIECE = re.compile(r"^#+ (.+)$|^```python ?(.*)\n((?s:.*?))^```$", re.MULTILINE)
_ORACLE = re.compile(r"^<!-- oracle: (\w+) -->$", re.MULTILINE)
_MARKER = re.compile(r"# (error|warning|information|hint|hover|goto|here|mend): (.*?)(?=  # |$)")


@dataclass
class Case:
    name: str
    source: str
    files: dict = field(default_factory=dict)
    oracle: str | None = "tvm"
    """The name of the real tool whose verdict must match the markers, or None if no tool can judge it."""

    def markers(self, *kinds):
        """Yield the line, kind and text of each marker of these kinds."""
        for number, line in enumerate(self.source.split("\n")):
            yield from ((number, kind, text) for kind, text in _MARKER.findall(line) if kind in kinds)

    @property
    def valid(self):
        return not any(self.markers("error"))

    @property
    def runnable(self):
        """Whether the TVM of the tests' own environment judges the case."""
        return self.oracle == "tvm"

    def mended(self, but=None):
        """Return the source with each error taken out, except those on the line `but`."""
        lines = self.source.split("\n")
        mends = {number: text for number, _, text in self.markers("mend")}
        for number in {number for number, _, _ in self.markers("error")} - {but}:
            lines[number] = re.match(r"\s*", lines[number])[0] + mends.get(number, "pass")
        return "\n".join(lines)


def mistakes(analysis):
    """Return the diagnostics but for faded hints, which generated programs are full of."""
    return [diagnostic for diagnostic in analysis.diagnostics if not diagnostic.faded]


def wrap(body, style="tirx"):
    if style == "tile":
        return TILELANG_IMPORTS + WRAPPERS[style] + textwrap.indent(body, " " * 8)
    imports = {"tvm_tirx": TIRX_IMPORTS, "lite": LITE_IMPORTS}.get(style, IMPORTS)
    return imports + WRAPPERS[style] + textwrap.indent(body, "    " * (2 if style == "module" else 1))


def _cases(name, words, code, files, oracle):
    style = next((word for word in words if word in WRAPPERS), None)
    parts = re.split(r"\n\n+", code) if "each" in words else [code]
    for number, part in enumerate(parts, 1):
        imports = "" if "bare" in words else ORACLE_IMPORTS[oracle]
        source = (wrap(part, style) if style else imports + part).rstrip("\n") + "\n"
        yield Case(f"{name}-{number}", source, files, None if "unchecked" in words else oracle)


def _read(path):
    text = path.read_text(encoding="utf-8")
    oracle = named[1] if (named := _ORACLE.search(text)) else "tvm"
    heading, files, blocks = "", {}, 0
    for title, info, code in _PIECE.findall(text):
        if title:
            heading, files, blocks = re.sub(r"\W+", "-", title.lower()).strip("-"), {}, 0
        elif info.startswith("file="):
            files = {**files, info.removeprefix("file="): code}
        else:
            blocks += 1
            name = f"{path.parent.name}/{path.stem}/{heading}-{blocks}"
            yield from _cases(name, info.split(), code, files, oracle)


CASES = [case for path in sorted(SUITES.glob("*/*.md")) for case in _read(path)]


def valid_programs():
    """Return the sources of the examples, and of each fixture that stands alone and is valid."""
    fixtures = [case.source for case in CASES if case.valid and case.runnable and not case.files]
    examples = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLES.glob("*.py"))]
    return [source for source in (*examples, *fixtures) if ast.parse(source).body]
