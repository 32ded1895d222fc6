"""What an author reads: the types of bindings, and where and how a mistake is reported."""

import pytest

from ir_parser import analyze
from support.suites import mistakes

SCRIPT = """\
from tvm.script import ir as I, relax as R, tirx as T
import foreign

@I.ir_module
class Module:
    I.module_attrs({{"device_num": 2}})
    I.module_global_infos(
        {{
            "vdevice": [I.vdevice("llvm"), I.vdevice("cuda", 0)],
            "mesh": [R.dist.device_mesh((2,), I.Range(0, 2))],
        }}
    )

    @R.function(pure=False)
    def f(
        x: R.Tensor((4, 8), "float32"),
        w: R.Tensor((3, 5), "float32"),
        i: R.Tensor((4,), "int32"),
        s: R.Tensor(("n", 4, "m"), "float32"),
        image: R.Tensor((1, 3, "n", 32), "float32"),
        partly: R.Tensor((foreign.rows, 8), "float32"),
        host: R.Tensor((4,), "float32", "llvm"),
        gpu: R.Tensor((4,), "float32", "cuda"),
        spread: R.dist.DTensor((4, 8), "float32", "mesh[0]", "R"),
    ):
        n, m = T.int64(), T.int64()
        y = {call}
        return x
"""


def _analyse(call):
    text = SCRIPT.format(call=call)
    analysis = analyze(text)
    (function,) = analysis.scripts[0].functions.values()
    return text, mistakes(analysis), function.body.blocks[-1].bindings[-1].value


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        ("R.reshape(s, (m, 4, -1))", 'Tensor((m, 4, n), "float32")'),
        ("R.flatten(s)", 'Tensor((n * m * 4,), "float32")'),
        ("R.concat([s, s, s])", 'Tensor((n * 3, 4, m), "float32")'),
        ("R.nn.max_pool2d(image, 3, 2, 1)", 'Tensor((1, 3, (n + 1) // 2, 16), "float32")'),
        ("R.matmul(partly, R.permute_dims(x))", 'Tensor((foreign.rows, 4), "float32")'),
        ("R.sum(x, axis=foreign.axis, keepdims=True)", 'Tensor(dtype="float32", ndim=2)'),
        ("R.nn.pad(x, [0, 0, 1, foreign.after])", 'Tensor((4, ?), "float32")'),
        ("R.add(spread, spread)", 'DTensor((4, 8), "float32")'),
    ],
)
def test_type(call, shown):
    _, diagnostics, value = _analyse(call)
    assert not diagnostics
    assert str(value.ty) == shown


@pytest.mark.parametrize(
    ("call", "code", "blamed", "message"),
    [
        (
            "R.matmul(x, w)",
            "operand-shape",
            "w",
            "`x` has shape (4, 8) and `w` has shape (3, 5): the inner extents 8 and 3 differ",
        ),
        ("R.linear(x, w)", "operand-shape", "w", "`w` has shape (3, 5): the inner extents 8 and 5 differ"),
        ("R.exp(R.add(x, w))", "operand-shape", "w", "the extents 8 and 5 cannot be broadcast together"),
        ("R.reshape(x, (5, 7))", "operand-shape", "(5, 7)", "with 32 elements, but (5, 7) holds 35"),
        ("R.exp(i)", "operand-dtype", "i", "`i` is int32, but must be floating-point"),
        ("R.sum(x, axis=2)", "operator-attribute", "2", "so its axes are -2 to 1"),
        ('R.astype(x, "flaot16")', "operator-attribute", '"flaot16"', "did you mean `float16`?"),
        ("R.full((2,), 1.0)", "operand-kind", "1.0", "such as `R.const` makes, not the number 1.0"),
        ("R.add(host, gpu)", "operand-kind", "gpu", "move one with `R.to_vdevice`"),
    ],
)
def test_mistake(call, code, blamed, message):
    text, (diagnostic,), value = _analyse(call)
    start, end = diagnostic.range
    assert (diagnostic.code, text.splitlines()[start.line][start.column : end.column]) == (code, blamed)
    assert message in diagnostic.message
    assert value.ty is None


def test_a_device_is_carried():
    assert _analyse("R.add(R.exp(gpu), R.astype(i, 'float32'))")[2].ty.vdevice.startswith("cuda")


def test_equal_calls_have_equal_attributes():
    short = _analyse("R.nn.max_pool2d(image, 2, padding=1)")[2]
    full = _analyse('R.nn.max_pool2d(image, [2, 2], [1, 1], [1, 1, 1, 1], out_layout="NCHW")')[2]
    assert short.attrs == full.attrs


def test_freeing_is_impure():
    assert _analyse("R.vm.kill_object(x)")[2].is_pure is False


@pytest.mark.parametrize(
    "call",
    [
        "R.split(x, 10**12)",
        "R.tile(x, [10**18] * 300)",
        "R.arange(0, 1e308, 1e-308)",
        "R.zeros([2**70], 'int8')",
    ],
)
def test_huge_numbers_are_survived(call):
    assert all(diagnostic.code != "internal-error" for diagnostic in _analyse(call)[1])
