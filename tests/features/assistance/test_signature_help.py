"""Signature help names the parameter or dimension at the cursor."""

import pytest

from ir_lsp.features.assistance.signature_help import signature_help
from support.assistance import at_cursor

MACRO = "@T.inline\ndef put(at, *, value=0):\n    pass\n"
KERNELS = """\
@I.ir_module
class M:
    @T.prim_func
    def add(a: T.int32, b: T.int32) -> T.int32:
        return a + b
    @T.prim_func
    def main():
        M.add(1, $0
"""
RING = """\
@T.meta_class
class Ring:
    def __init__(self, size):
        pass
    @T.inline
    def step(self, by):
        pass
@T.prim_func
def f():
"""


def shown(body, style="tirx"):
    """Return the label, with the active parameter in «»."""
    found = signature_help(*at_cursor(body, style))
    if found is None or found.active is None:
        return found and found.label
    part = found.parameters[found.active]
    return f"{found.label[: part.start]}«{found.label[part]}»{found.label[part.stop :]}"


@pytest.mark.parametrize(
    ("body", "style", "expected"),
    [
        ("y = T.floordiv($0", "tirx", "T.floordiv(«a», b"),
        ("y = T.floordiv(T.max(n, 1), $0)", "tirx", "T.floordiv(a, «b»"),
        ("y = T.floordiv(n, (n + $0", "tirx", "T.floordiv(a, «b»"),
        ("y = T.floordiv(\n    n,  # a, b\n    $0\n)", "tirx", "T.floordiv(a, «b»"),
        ("C = T.alloc_buffer((8, $0", "tirx", "T.alloc_buffer(«shape», "),
        ('C = T.alloc_buffer((8,), scope="a, $0', "tirx", "«scope='global'»"),
        ("for i, j, k in T.grid(8, 8, $0", "tirx", "T.grid(«*extents»"),
        ("for i in range(0, $0", "tirx", "range(start, «stop=None»"),
        ("y = x.astype($0", "tirx", "x.astype(«dtype»"),
        ("y = R.sum(x, keepdims=True, $0", "relax", "R.sum(x, «axis=None», keepdims=False)"),
        (MACRO + "put($0", "tirx", "put(«at», *, value=0)"),
        (MACRO + "put(1, value=$0)", "tirx", "put(at, *, «value=0»)"),
        (RING + "    ring = Ring($0", None, "Ring(«size»)"),
        (RING + "    ring = Ring(2)\n    ring.step($0", None, "ring.step(«by»)"),
        (KERNELS, None, "M.add(a: int32, «b: int32») -> int32"),
        ("y = Module.graph(x, $0", "module", '«w: Tensor((8, 2), "float32")»'),
        ("y = R.call_tir(Module.kernel, ($0", "module", 'Module.kernel(«A: Tensor((4, 8), "float32")», B: '),
        ("y = R.call_tir(Module.kernel, (x,), $0", "module", "«out_ty»"),
        ("T.ptx.ld.shared.f32(x, $0", "tirx", "«addr»"),
        ("@T.prim_func\ndef f(A: T.Buffer((8,), $0", None, "T.Buffer(shape, «dtype="),
        ("@T.prim_func(s_tir=$0)\ndef f():\n    pass", None, "«s_tir=False»"),
    ],
)
def test_calls(body, style, expected):
    assert expected in shown(body, style)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("A[$0", "A[«dim0: 8», dim1: 8] -> float32"),
        ("A[0, $0] = 1.0", "A[dim0: 8, «dim1: 8»] -> float32"),
        ("A[0:2, B[$0", "B[«dim0: 8»] -> int32"),
        ("y = T.exp(A[B[0], $0", "A[dim0: 8, «dim1: 8»] -> float32"),
        ("B[0, $0", "B[dim0: 8] -> int32"),
        ("C = T.match_buffer(h, (n, n * 2), 'int8')\nC[0, $0", "C[dim0: n, «dim1: n * 2»] -> int8"),
    ],
)
def test_a_buffers_dimensions(body, expected):
    assert shown(body) == expected


def test_a_builtin_comes_with_its_summary():
    assert signature_help(*at_cursor("for i in T.grid($0")).notes[0].startswith("Nested serial loops")


@pytest.mark.parametrize(
    ("body", "style"),
    [
        ("T.floordiv($0", None),
        ("y = T.exp(x)$0", "tirx"),
        ("y = T.exp(foreign($0", "tirx"),
        ("y = 1  # T.exp($0", "tirx"),
        ("y = T.exp(x\nz = $0", "tirx"),
        ("def put(a):\n    pass\n@T.prim_func\ndef put($0):\n    pass", None),
    ],
)
def test_silence(body, style):
    assert shown(body, style) is None


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ("@T.prim_func($0", "T.prim_func(«func=None»"),
        ("@T.prim_func(private=$0)\n\nx = 1\n", "T.prim_func(func=None, «private=False»"),
        ("def make():\n    @R.function($0)\n", "R.function(«"),
        ("@I.ir_module($0", "I.ir_module(«"),
    ],
)
def test_a_decorator_has_help_before_a_function_follows(body, start):
    assert shown(body, None).startswith(start)


def test_a_decorator_of_plain_python_is_left_to_the_python_server():
    assert shown("import functools\n@functools.partial($0", None) is None
