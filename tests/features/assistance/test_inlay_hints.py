"""Each fixture is written with its hints in «», and must give exactly those."""

import re

import pytest

from ir_lsp.features.assistance.inlay_hints import inlay_hints
from ir_lsp.settings import INLAY_HINTS
from ir_parser import Range, analyze
from support.assistance import program

F32 = '"float32"'
LOOPS = 'for i, k in T.grid(8, n):\n    with T.sblock("b"):\n        '


def hinted(source, kinds=INLAY_HINTS, lines=range(100)):
    analysis = analyze(re.sub("«.*?»", "", source))
    text = analysis.text
    for hint in reversed([*inlay_hints(analysis, lines, kinds)]):
        text = text.replace(Range(hint.position, hint.position), f"«{hint.label}»")
    return text.source


def graph(body, result=""):
    return program(body, "relax").replace('"bool")):', f'"bool")){result}:')


@pytest.mark.parametrize(
    "body",
    [
        "y«: float32» = x * 2\ny = y + 1",
        "y«: int64», z«: bool» = n + m, n > 0",
        "y: T.let«[float16]» = half * half",
        "y: T.float32 = 0\nz: T.let[T.int32] = n",
        'y = T.float32(0)\nz = T.cast(x, "int8")\nk = T.int64()',
        "y: T.f32 = x\nz = T.u32(0)",
        'C = T.alloc_buffer((8,), "int8")',
        "y = undefined\nz«: int32» = n +  1\nw = T.exp(",
        "for i, j in T.grid(8, n):\n    pass\nfor i in range(2, 6):\n    pass",
        "for i«: int64» in range(m):\n    pass",
        "for i«: [0, 4)» in range(8 // 2):\n    pass",
        "for i«: [0, 8)» in range(A.shape[0]):\n    pass",
        LOOPS + 'vi«: spatial [0, 8)», vk«: reduction [0, n)» = T.axis.remap("SR", [i, k])',
        LOOPS + "vi = T.axis.spatial(8, i)\n        vk = T.axis.R(n, k)",
        LOOPS + "vi«: [0, 8)» = T.axis.spatial(B.shape[0], i)",
    ],
)
def test_tir(body):
    assert hinted(program(body, "s_tir")) == program(body, "s_tir")


@pytest.mark.parametrize(
    "body",
    [
        f"y«: Tensor((4, 2), {F32})» = R.matmul(x, w)",
        f"y«: Tensor((n, 2), {F32})» = R.matmul(rows, w)\ny«: Tensor((n * 2,), {F32})» = R.flatten(y)",
        f"y: R.Tensor((4, 8), {F32}) = R.exp(x)\nz: R.Tensor = R.exp(x)",
        f'y = R.call_dps_packed("f", (x,), R.Tensor((T.int64(4), n), dtype={F32}))',
        f'y = R.call_dps_packed("f", (x,), [R.Tensor((4,), {F32}), R.Tensor((2,), {F32})])',
        f"y = R.match_cast(x, R.Tensor([4, 8], {F32}))\nz = R.zeros((2, 2), {F32})",
        f"with R.dataflow():\n    y«: Tensor((4, 8), {F32})» = R.exp(x)\n    R.output(y)",
        f"y«: Tensor((4, 4), {F32})», z«: Tensor((4, 4), {F32})» = R.split(x, 2, axis=1)",
        f"y = R.exp(\nz«: Tensor((4, 8), {F32})» = R.exp(x)\nv = foreign(x)",
    ],
)
def test_relax(body):
    assert hinted(graph(body)) == graph(body)


def test_the_result_of_a_function():
    source = graph("return R.sum(x)", f"« -> Tensor((), {F32})»")
    assert hinted(source) == source
    assert "«" not in hinted(graph("return R.sum(x)", " -> R.Tensor"))


def test_a_long_type_is_cut_short_and_whole_in_the_tooltip():
    (hint,) = inlay_hints(analyze(graph("y = R.split(x, 4)")), range(100), INLAY_HINTS)
    assert hint.label.endswith("…")
    assert hint.tooltip.count("Tensor((1, 8)") == 4


def test_each_kind_can_be_switched_off():
    loops = LOOPS.replace("8", "m") + 'vi, vk = T.axis.remap("SR", [i, k])\n'
    source = program(loops, "s_tir") + graph("y = R.sum(x)")
    assert re.findall("«: (.*?)»", hinted(source, ["types"])) == [f"Tensor((), {F32})"]
    assert re.findall("«: (.*?)»", hinted(source, ["dtypes"])) == ["int64", "int64"]
    assert re.findall("«: (.*?)»", hinted(source, ["axes"])) == ["spatial [0, m)", "reduction [0, n)"]


def test_hints_keep_to_the_lines_asked_for_and_to_scripts():
    source = program("y = x\nz«: int32» = n\nw = m\n") + "host = 1\n"
    assert hinted(source, lines=range(7, 8)) == source
    assert "host«" not in hinted(source)


def test_a_macro_shows_only_what_holds_for_every_caller():
    source = program("@T.inline\ndef put(at):\n    y = at\n    z«: float32» = x\nput(n)")
    assert hinted(source) == source
