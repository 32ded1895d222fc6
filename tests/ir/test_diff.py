"""Structural equality. TVM confirms each verdict that is given."""

import re
import textwrap

import pytest

from ir_parser import Verdict, analyze, nodes, structural_diff
from oracles import structural_equality
from support.programs import ALL, KERNEL, MODULE, SYMBOLIC, THREADS, covered
from support.suites import IMPORTS, wrap

BLOCK = 'for i in range(8):\n    with T.sblock("b"):\n        v = T.axis.spatial(8, i)\n{}'


def compare(left, right, **options):
    return structural_diff(analyze(left).scripts[0], analyze(right).scripts[0], **options)


def block(*lines):
    return wrap(BLOCK.format(textwrap.indent("\n".join(lines), " " * 8)), "s_tir")


def changed(source, old, new):
    assert old in source
    return source, source.replace(old, new)


EQUAL = {
    "itself": (THREADS, THREADS),
    "bound names": changed(KERNEL, "vi", "row"),
    "symbolic extents": (SYMBOLIC, re.sub(r"\b[nm]\b", r"\g<0>2", SYMBOLIC)),
    "block names": changed(KERNEL, '"copy"', '"other"'),
    "a grid": (
        wrap("for i, j in T.grid(8, 8):\n  A[i, j] = x"),
        wrap("for a in range(8):\n for b in range(8):\n  A[a, b] = x"),
    ),
    "an inserted cast": changed(KERNEL, "C[vj] = B[vj]", 'C[vj] = T.Cast("float16", B[vj])'),
    "a macro": changed(THREADS, "clear(S, tx)", "S[tx] = 0"),
    "inferred regions": changed(KERNEL, "            T.reads(A[vi, vk])\n            T.writes(B[vi])\n", ""),
    "an inferred type": changed(MODULE, 'y: R.Tensor((4, 2), "float32") =', "y ="),
    "a nested call": changed(MODULE, "z = R.add(R.nn.relu(y), y)", "t = R.nn.relu(y); z = t + y"),
    "a default": changed(MODULE, "R.matmul(x, w)", "R.matmul(x, w, out_dtype=None)"),
    "a result inside its block": tuple(
        wrap(f"with R.dataflow():\n    y = R.abs(x)\n{end}return y", "relax")
        for end in ("    ", "    R.output(y)\n")
    ),
    "a cast that is an output": tuple(
        wrap(f"with R.dataflow():\n    {cast}, R.Tensor((4, 8)))\n    R.output(y)\nreturn y", "relax")
        for cast in ("y = R.match_cast(R.abs(x)", "z = R.abs(x); y = R.match_cast(z")
    ),
    "neighbouring blocks": tuple(
        wrap(
            f"with R.dataflow():\n    y = R.abs(x)\n{gap}    z = R.abs(x)\n    R.output(z)\nreturn z", "relax"
        )
        for gap in ("", "    R.output()\nwith R.dataflow():\n")
    ),
    "a branch that ends with a copy": tuple(
        wrap(f"if R.const(True):\n    {then}\nelse:\n    y = x\nreturn y", "relax")
        for then in ("y = R.abs(x)", "z = R.abs(x); y = z")
    ),
    "a target": (wrap('T.func_attr({"target": T.target("llvm")})'),) * 2,
}

DIFFERENT = [
    (*changed(KERNEL, "* 2.0", "* 3.0"), "2.0", "3.0"),
    (*changed(KERNEL, "B[vi] = 0.0", "B[vi] = -0.0"), "0.0", "-0.0"),
    (*changed(KERNEL, "t // 2", "t % 2"), "t // 2", "t % 2"),
    (*changed(KERNEL, "n * n", "n * t"), "n", "t"),
    (*changed(KERNEL, '"stage": 1', '"stage": True'), '"stage": 1', '"stage": True'),
    (*changed(KERNEL, '"unroll": 4', '"unroll": 2'), '"unroll": 4', '"unroll": 2'),
    (*changed(KERNEL, "align=128", "align=32"), "align=128", "align=32"),
    (*changed(KERNEL, "def kernel", "def kernel2"), "kernel", "kernel2"),
    (*changed(THREADS, "no work", "idle"), '"no work"', '"idle"'),
    (*changed(MODULE, "keepdims=True", "keepdims=False"), "keepdims=True", "keepdims=False"),
    (*changed(MODULE, "R.const(2.0", "R.const(2.5"), 'R.const(2.0, "float32")', 'R.const(2.5, "float32")'),
    (*changed(wrap('B[0] = T.call_extern("int32", "f", n, 1)'), "n, 1", "n, 2"), "1", "2"),
    (block("B[v] = 0"), block("T.writes(B[0])", "B[v] = 0"), "v", "0"),
]

UNDECIDED = {
    "an unknown extent": (wrap('C = T.alloc_buffer((len(open("f").read()),))'),) * 2,
    "an unknown operand that may fold": (wrap('B[0] = n * len(open("f").read())'), wrap("B[0] = n")),
    "a foreign statement": ("import foreign\n" + wrap("foreign.emit(B)"),) * 2,
    "a foreign statement in a helper": (
        "import foreign\ndef helper():\n    foreign.emit()\n" + wrap("helper()"),
    )
    * 2,
    "a foreign statement that may be the missing one": (
        "import foreign\n" + wrap("foreign.emit(B)\nB[1] = 1"),
        wrap("B[0] = 0\nB[1] = 1"),
    ),
    "an unknown branch": ("import os\n" + wrap("if os.name == 'nt':\n    B[0] = 1"),) * 2,
    "an unknown choice": ("import os\n" + wrap("B[0] = n if os.name == 'nt' else B[1]"),) * 2,
    "unknown annotations": (
        "import os\n" + wrap("for i in T.serial(8, annotations=os.environ):\n    B[i] = 0"),
    )
    * 2,
    "an unknown attribute": ("import os\n" + wrap("T.func_attr({'a': os.name})"),) * 2,
    "an unknown type": ("import os\n" + wrap("y: os.ty = R.abs(x)\nreturn y", "relax"),) * 2,
    "an unknown constant": ("import numpy\n" + wrap("return R.const(numpy.ones(3))", "relax"),) * 2,
    "an error": (wrap("B[0, 0] = 1"),) * 2,
    "a syntax error": (wrap("B[0] = (1\nB[1] = 2"),) * 2,
    "a dropped argument": (wrap("T.hint('a')\nB[0] = 1"), wrap("T.hint('b')\nB[0] = 1")),
    "a keyword of an instruction": (
        wrap("T.ptx.add.s32(B[0], n, n, pred=flag)"),
        wrap("T.ptx.add.s32(B[0], n, n)"),
    ),
    "a view": (wrap("C = A.sub[0:8:2]\nC[0, 0] = x"), wrap("C = A.sub[1:8:2]\nC[0, 0] = x")),
    "module attributes": changed(MODULE, '"level": 3', '"level": 4'),
    "a member from elsewhere": (f"import other\n{IMPORTS}@I.ir_module\nclass M:\n    f = other.f\n",) * 2,
    "regions that need the simplifier": (
        block("B[v] = B[7 - v]"),
        block("T.reads(B[7 - v])", "B[v] = B[7 - v]"),
    ),
    "a whole buffer": (wrap("Tx.zero(B)"), wrap("Tx.zero(B[0:8])")),
    "a scalable extent": tuple(
        wrap(f"for i in T.vectorized({extent}):\n    B[i] = 0")
        for extent in ("4 * T.vscale()", "T.vscale() * 4")
    ),
    "an empty tuple": tuple(wrap(f"y = R.tuple()\nreturn {end}", "relax") for end in ("y", "R.tuple()")),
    "a device in short": tuple(
        wrap(f'return R.to_vdevice(x, "{device}")', "relax") for device in ("cuda", "cuda:0:global")
    ),
    "floats that TVM folds": (wrap("A[0, 0] = T.float32(2) * T.float32(3)"), wrap("A[0, 0] = 6.0")),
}


@pytest.mark.parametrize("name", EQUAL)
def test_equal(name):
    assert compare(*EQUAL[name]).verdict is Verdict.EQUAL
    assert [answer.message for answer in structural_equality.compare(*EQUAL[name])] == [None]


@pytest.mark.parametrize(("left", "right", "old", "new"), DIFFERENT, ids=[case[3] for case in DIFFERENT])
def test_the_paths_lead_to_the_first_difference(left, right, old, new):
    found = compare(left, right)
    assert found.verdict is Verdict.DIFFERENT
    places = [
        analyze(side).find_scripts()[0].locate(path)
        for side, path in ((left, found.left), (right, found.right))
    ]
    assert covered(right, places[1].range) == new
    assert covered(left, places[0].range) == old or not places[0].exact
    if "kernel2" not in right:
        assert structural_equality.compare(left, right)[0].message


def test_the_default_offset_of_a_scalar_buffer_has_64_bits():
    sides = changed(wrap("C = T.decl_buffer((), data=A.data)\nC[()] = x"), "data)", "data, elem_offset=0)")
    assert compare(*sides).verdict is Verdict.DIFFERENT
    assert structural_equality.compare(*sides)[0].message


@pytest.mark.parametrize("name", UNDECIDED)
def test_unknown_prevents_a_verdict(name):
    found = compare(*UNDECIDED[name])
    assert found.verdict is Verdict.UNDECIDED
    assert found.reason
    for source, path in zip(UNDECIDED[name], (found.left, found.right), strict=True):
        assert analyze(source).find_scripts()[0].locate(path).range


def test_a_missing_statement_has_the_paths_that_tvm_gives():
    left, right = wrap("B[0] = 0\nB[1] = 1"), wrap("B[0] = 0\nB[1] = 1\nB[2] = 2")
    found = compare(left, right)
    assert [str(found.left), str(found.right)] == structural_equality.compare(left, right)[0].paths
    assert str(found.left) == "<root>.body.seq[<missing:2>]"


def test_a_missing_function():
    found = compare(MODULE, MODULE + "\n    @T.prim_func\n    def extra():\n        T.evaluate(1)\n")
    assert str(found.left) == '<root>.functions[<missing:I.GlobalVar("extra")>]'
    assert str(found.right) == '<root>.functions[I.GlobalVar("extra")]'


def test_a_difference_beside_an_unknown_is_still_one():
    left, right = ("import os\n" + wrap(f"B[0] = os.size\nB[1] = {number}") for number in (1, 2))
    assert str(compare(left, right).left) == "<root>.body.seq[1].value.value"


def test_the_roots_names_can_be_left_out():
    assert compare(*changed(KERNEL, "def kernel", "def other"), ignore_name=True).verdict is Verdict.EQUAL


def test_scripts_of_different_kinds_differ_at_the_root():
    assert {str(compare(ALL[0], other).left) for other in (MODULE, SYMBOLIC)} == {"<root>"}


def test_deep_and_shared_expressions_cost_their_size():
    def doubled():
        value = analyze(wrap("B[0] = 1")).scripts[0].body.value
        for _ in range(5_000):
            value = nodes.Binary(value.span, value.ty, "Add", value, value)
        return value

    assert structural_diff(doubled(), doubled()).verdict is Verdict.EQUAL
