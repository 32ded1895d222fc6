"""What the suites cannot say of the checks of Relax: soundness on random sizes, edits, and unused names."""

import itertools
import random

import pytest

from ir_parser import analyze
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.polynomial import floordiv, variable
from ir_parser.affine.sizes import never_equal
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from support.suites import IMPORTS, wrap

MODULE = f"""{IMPORTS}
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def kernel(A: T.Buffer((1,)), B: T.Buffer((1,))):
        B[0] = A[0]
        B[0] = 1.0

    @R.function
    def main(x: R.Tensor((1,), "float32")):
        return R.call_tir(Module.kernel, (x,), R.Tensor((1,), "float32"))
"""


def size(chance, depth=2):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice([variable("n"), variable("n"), variable("m"), chance.randint(1, 8)])
    a, b = size(chance, depth - 1), size(chance, depth - 1)
    return chance.choice([a + b, a * b, a * b, a - 1, floordiv(a, chance.randint(2, 5))])


def test_sizes_that_are_said_to_differ_do_so_everywhere():
    chance, said, true = random.Random(0), 0, 0
    points = [{"n": n, "m": m} for n, m in itertools.product([*range(2, 14), 60, 1001], repeat=2)]
    for _ in range(400):
        a, b = size(chance), size(chance)
        gaps = [evaluate(a - b, point) for point in points]
        assert all(gaps) or not never_equal(a, b)
        if min(gaps) > 0 or max(gaps) < 0:
            said, true = said + never_equal(a, b), true + 1
    assert said > 0.8 * true > 50


def test_an_edit_to_a_kernel_is_checked_against_its_callers_without_analysing_them_again():
    workspace = Workspace()
    assert workspace.analyze(None, Text(MODULE)).diagnostics == ()
    edited = workspace.analyze(None, Text(MODULE.replace("B[0] = 1.0", "A[0] = 1.0")))
    (found,) = (item for item in edited.diagnostics if item.code == "input-written")
    assert [note.message for note in found.related] == ["the call"]
    assert "main" not in edited.analysed
    assert workspace.analyze(None, Text(MODULE)).diagnostics == ()


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("y = R.exp(x)\nreturn x", [0]),
        ("y = R.exp(x)\ny = R.abs(x)\nreturn y", [0]),
        ("y = R.exp(x)\ny = R.abs(y)\nreturn y", []),
        ("with R.dataflow():\n    y = R.exp(x)\n    z: R.Tensor = R.abs(x)\n    R.output(y)\nreturn y", [2]),
        ("_y = R.exp(x)\nreturn x", []),
        ("y, z = R.split(x, 2)\nreturn y", []),
        ("y = R.exp(x)\nreturn R.zeros(y.ty.shape, 'int8')", []),
        ("y = R.exp(x)\nreturn foreign(y)", []),
        ("k = T.int64()\ny = R.match_cast(rows, R.Tensor((k, 8), 'float32'))\nreturn R.shape([k])", []),
        ("y = R.call_packed('log', x, ty_args=R.Any)\nreturn x", []),
        ("if flag:\n    y = R.exp(x)\nelse:\n    y = x\nreturn y", []),
        ("y = R.exp(x)\nif flag:\n    y = R.abs(x)\n    z = y\nelse:\n    z = y\nreturn z", []),
        ("y = R.exp(x)\nreturn R.add(x, ", []),
    ],
)
def test_unused_variables_are_faded(body, lines):
    first = wrap("", "relax").count("\n")
    found = [item for item in analyze(wrap(body, "relax")).diagnostics if item.code == "unused-variable"]
    assert [item.range.start.line - first for item in found if item.faded] == lines
