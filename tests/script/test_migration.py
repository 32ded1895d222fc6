"""Migration: what it writes, and that the real TVM takes the result as the original was meant."""

import functools
import textwrap

import pytest

from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, Workspace
from ir_parser.workspace.fixes import apply
from ir_parser.workspace.migration import migrate
from oracles import real_tvm

OLD = "from tvm.script import tir as T\n"
NEW = "from tvm.script import tirx as T\n"
SIGNATURE = 'def f(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "int32"), h: T.handle):\n'


def analyser(version="0.27"):
    return functools.partial(Workspace().analyze, 0, options=AnalysisOptions(tvm_version=version))


def migrated(source, version="0.27"):
    result = migrate(Text(source), analyser(version)).analysis.text.source
    assert migrate(Text(result), analyser(version)).analysis.text.source == result
    return result


def old(body):
    return f"{OLD}@T.prim_func\n{SIGNATURE}{textwrap.indent(body, '    ')}\n"


def new(body):
    return f"{NEW}@T.prim_func(s_tir=True)\n{SIGNATURE}{textwrap.indent(body, '    ')}\n"


BODIES = [
    (
        'with T.block("é"):  # T.block\n    T.block_attr({"k": 1})\n    B[0] = 0',
        'with T.sblock("é"):  # T.block\n    T.sblock_attr({"k": 1})\n    B[0] = 0',
    ),
    ("X = T.alloc_buffer((4,))\nX[0] = A[0]", "X = T.sblock_alloc_buffer((4,))\nX[0] = A[0]"),
    ("x = B[0] + 1\nB[1] = x", "x: T.let = B[0] + 1\nB[1] = x"),
    ("x: T.int32 = B[0]\nB[1] = x", "x: T.let[T.int32] = B[0]\nB[1] = x"),
    ("x, y = B[0], B[1]\nB[2] = x + y", "x, y = T.bind(B[0]), T.bind(B[1])\nB[2] = x + y"),
    ("n = T.int32()\nX = T.match_buffer(h, (n,))", "n = T.int32()\nX = T.match_buffer(h, (n,))"),
    ("T.func_attr({'tir.noalias': True})", "T.func_attr({'tirx.noalias': True})"),
    (
        "with T.LetStmt(B[0]) as v:  # why\n    # how\n\n    B[1] = v\nB[2] = 0",
        "v = T.bind(B[0])  # why\n# how\n\nB[1] = v\nB[2] = 0",
    ),
    (
        'with T.allocate([4], "int32", "local") as p:\n'
        '    with T.decl_buffer((4,), "int32", data=p) as X:\n        X[0] = 1',
        'p = T.alloc_buffer([4], "int32", scope="local").data\n'
        'X = T.decl_buffer((4,), "int32", data=p)\nX[0] = 1',
    ),
    ("X = T.Buffer((4,), data=A.data)\nX[0] = 0.0", "X = T.decl_buffer((4,), data=A.data)\nX[0] = 0.0"),
    ("A[0:4] = A[4:8]", "A[0:4] = A[T.Ramp(4, 1, 4)]"),
    ("v: T.int32x4 = B[0:4]\nB[4:8] = v", "v: T.let[T.int32x4] = B[T.Ramp(0, 1, 4)]\nB[4:8] = v"),
    ('v = B.vload([0], "int32x4")', 'v: T.let = B.vload([0], "int32x4")'),
    ("X = T.buffer_decl([4], data=A.data)\nX[0] = 0.0", "X = T.decl_buffer([4], data=A.data)\nX[0] = 0.0"),
    (
        'T.evaluate(T.mma_fill(4, A.data, 0, dtype="float32"))',
        'T.evaluate(T.cuda.mma_fill_legacy(4, A.data, 0, dtype="float32"))',
    ),
    (
        'B[0] = T.call_intrin("int32", "tirx.call_extern", "f", B[0:4])',
        'B[0] = T.call_intrin("int32", "tirx.call_extern", "f", B[T.Ramp(0, 1, 4)])',
    ),
    ("T.evaluate(T.ret(0))", "return 0"),
    ('X = T.match_buffer(h, (4,), "e4m3_float8")', 'X = T.match_buffer(h, (4,), "float8_e4m3fn")'),
    ("X = T.match_buffer(h, (4,), axis_separators=[])", "X = T.match_buffer(h, (4,))"),
    (
        'X = T.match_buffer(\n    h,\n    (4,),  # n\n    buffer_type="default",\n)',
        "X = T.match_buffer(\n    h,\n    (4,),  # n\n)",
    ),
]


@pytest.mark.parametrize(("before", "after"), BODIES)
def test_a_body_is_rewritten_to_what_tvm_accepts(before, after):
    assert migrated(old(before)) == new(after)
    verdict = real_tvm.run(new(after))
    assert verdict.accepted, verdict.detail


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@T.prim_func()", "@T.prim_func(s_tir=True)"),
        ("@T.prim_func(private=True,)", "@T.prim_func(private=True, s_tir=True,)"),
        ("@T.prim_func(s_tir=False)", "@T.prim_func(s_tir=False)"),
    ],
)
def test_the_flag_joins_any_decorator(before, after):
    function = f'\n{SIGNATURE}    with T.sblock("b"):\n        B[0] = 0\n'
    assert migrated(NEW + before + function) == NEW + after + function


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from tvm.script import ir as I, tir", "from tvm.script import ir as I, tirx as tir"),
        ("import tvm.script.tir as U", "import tvm.script.tirx as U"),
        ("from tvm.script.tir import prim_func", "from tvm.script.tirx import prim_func"),
        ("from tvm import tir\nS = tir.Schedule", "from tvm import tirx as tir, s_tir\nS = s_tir.Schedule"),
        ("from tvm.tir import Schedule, Var", "from tvm.s_tir import Schedule\nfrom tvm.tirx import Var"),
        ("import tvm\nS = tvm.tir.Schedule, tvm.tir.Var", "import tvm\nS = tvm.s_tir.Schedule, tvm.tirx.Var"),
        ("def build():\n    return T.block('b')", "def build():\n    return T.sblock('b')"),
    ],
)
def test_host_code_follows_the_modules(before, after):
    result = migrated(f"{old('B[0] = 0')}{before}\n")
    assert result == f"{new('B[0] = 0')}{after}\n"
    verdict = real_tvm.run(result)
    assert verdict.accepted, verdict.detail


PROGRAM = """\
from tvm.script import ir as I, relax as R, tir as T

@T.macro
def twice(X, Y, i):
    value = X[i] * 2.0
    Y[i] = value

@I.ir_module
class Module:
    @T.prim_func
    def scale(A: T.Buffer((8,), "float32"), C: T.Buffer((8,), "float32")):
        T.func_attr({"tir.noalias": True})
        B = T.alloc_buffer((8,))
        for i in range(8):
            with T.block("B"):
                vi = T.axis.spatial(8, i)
                B[vi] = A[vi] + 1.0
        for i in range(8):
            with T.block("C"):
                vi = T.axis.spatial(8, i)
                twice(B, C, vi)

    @R.function(pure=False)
    def main(x: R.Tensor((8,), "float32")):
        y = R.call_tir(Module.scale, (x,), out_sinfo=R.Tensor((8,), "float32"))
        z = R.call_packed("f", y, sinfo_args=R.Tensor((8,), "float32"))
        return z
"""


def meaning(names):
    import tvm

    module = names["Module"]
    text = module["scale"].script()
    tvm.s_tir.Schedule(module["scale"]).compute_inline("B")
    result = [int(extent) for extent in module["main"].ret_ty.shape.values]
    return "value: T.let" in text, bool(module["scale"].attrs["tirx.noalias"]), result


def test_the_meaning_is_kept():
    assert real_tvm.run(migrated(PROGRAM), meaning) == (True, (True, True, [8]))


def result_dtype(names):
    return str(names["g"].ret_ty.dtype)


@pytest.mark.parametrize(
    "call", ['R.matmul(x, x, out_dtype="void")', 'R.linear(x, x, None, "")', 'R.zeros_like(x, dtype="void")']
)
def test_a_void_dtype_still_keeps_the_operands(call):
    head = 'from tvm.script import relax as R\n@R.function\ndef g(x: R.Tensor((4, 4), "float16")):\n'
    source = f"{head}    return {call}\n"
    assert real_tvm.run(source, result_dtype) == (True, "")
    assert real_tvm.run(migrated(source), result_dtype) == (True, "float16")
    assert migrated(source, "0.25") == source


TYPES_AND_TARGETS = """
from tvm.script import ir as I, relax as R, tirx as T

@I.ir_module
class Module:
    I.module_global_infos({"vdevice": [I.vdevice("cuda -arch=sm_80 -max_num_threads=512")]})

    @T.prim_func(s_tir=True)
    def kernel():
        T.func_attr({"target": T.target("cuda", host="llvm -mattr=+avx2,+fma")})
        T.evaluate(0)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return R.call_dps_packed("f", x, x.struct_info)
"""


def types_and_targets(names):
    module = names["Module"]
    device, host = module.global_infos["vdevice"][0].target, module["kernel"].attrs["target"].host
    return int(device.attrs["max_num_threads"]), [*map(str, host.attrs["mattr"])], module["main"].ret_ty.ndim


def test_types_and_targets_are_respelt():
    assert real_tvm.run(migrated(TYPES_AND_TARGETS), types_and_targets) == (True, (512, ["+avx2", "+fma"], 1))
    assert "x.struct_info" in migrated(TYPES_AND_TARGETS, "0.25")
    assert not analyser("legacy")(Text(TYPES_AND_TARGETS.replace("s_tir=True", ""))).diagnostics


def test_an_older_target_keeps_what_it_understands():
    result = migrated(PROGRAM, "0.25")
    assert "T.sblock(" in result
    assert "out_sinfo=" in result
    assert migrated(PROGRAM, "legacy") == PROGRAM


def test_the_fix_on_the_import_migrates_the_whole_file():
    text = Text(PROGRAM)
    assert apply(text, analyser()(text).diagnostics[0].fix.edits).source == migrated(PROGRAM)


def test_old_blocks_date_a_function_whose_import_is_new():
    assert migrated(PROGRAM.replace("tir as T", "tirx as T")).count("sblock_alloc_buffer") == 1


def test_new_code_and_guesses_are_left_alone():
    source = new("x = 0\nx = B[0]\nX = T.alloc_buffer((4,), scop='local')\nB[0] = T.flordiv(x, 2)")
    assert migrated(source) == source


def test_an_ignored_line_is_left_alone():
    body = "x = B[0]  # ir-lsp: ignore[changed-meaning]"
    assert migrated(old(body)) == new(body)


def test_a_change_of_meaning_without_a_fix_is_still_told():
    source = "from tvm.tir import Schedule, Var\nfrom elsewhere import make\n" + old("x = make(B)")
    result = migrate(Text(source), analyser())
    [leftover] = result.leftovers
    assert result.analysis.text.line(leftover.line) == "    x = make(B)"


def test_a_file_with_a_syntax_error_is_not_half_migrated():
    text = Text(old("x = (B[0] +"))
    result = migrate(text, analyser())
    assert (result.analysis.text, result.refusal) == (text, "it has a syntax error")


def test_a_scope_is_kept_where_its_name_would_hide_another():
    body = "with T.LetStmt(B[0]) as h:\n    B[1] = h\nT.evaluate(h)"
    assert migrated(old(body)) == new(body)


def test_a_namespace_that_is_spelt_out_is_migrated_in_what_a_fix_adds():
    source = "import tvm\n@tvm.script.tir.prim_func\ndef f(n: tvm.script.tir.int32):\n    x = n + 1\n"
    assert real_tvm.run(migrated(source)).accepted
