"""What the real compiler says stands on the statement marked `# here`, in one readable sentence."""

import pytest

from ir_parser.compiler.wording import headline
from ir_parser.workspace.language import RULES, example_program

HEAD = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer((8, 8), "float32"), N: T.Buffer((8,), "int32"), n: T.int32):
"""

REJECTED = {
    "Unknown llvm intrinsic function llvm.nothing": HEAD
    + """\
    A[0, 1] = 1.0
    A[0, 0] = T.call_llvm_pure_intrin("float32", "llvm.nothing", A[0, 0])  # here
""",
    "Divide by zero (in the pass StmtSimplify)": HEAD
    + """\
    for i in range(8):
        A[i, 0] = 1.0
        N[i] = n // (N[i] - N[i])  # here
        A[i, 1] = 2.0
""",
    "Cannot unroll non-constant loop (in the pass UnrollLoop)": HEAD
    + """\
    for j in T.unroll(8):
        N[j] = 0
    for i in T.unroll(n):  # here
        A[i, 0] = 1.0
""",
    "this target has no GPU threads": HEAD
    + """\
    for i in T.thread_binding(8, thread="threadIdx.x"):  # here
        N[i] = 0
tvm.compile(f, target="llvm")
""",
    "CodeGenVM cannot emit this Relax operator directly: `R.exp`": """\
@I.ir_module
class Model:
    @R.function
    def main(x: R.Tensor((8,), "float32")) -> R.Tensor(ndim=1, dtype="float32"):
        with R.dataflow():
            u = R.unique(x)
            y = R.exp(u)  # here
            z = R.unique(y)
            R.output(z)
        return z
""",
    "by zero (with m = 0 from the defaults)": """\
def make(m=0):
    size = 8 // m  # here
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((size,), "float32")):
        A[0] = 0.0
""",
}


def line_of(result, diagnostic):
    return result.subject.text.line(diagnostic.range.start.line)


@pytest.mark.parametrize("ending", REJECTED)
def test_a_rejection(build, ending):
    result = build(REJECTED[ending])
    (error,) = result.diagnostics
    assert (error.code, error.severity) == ("compile-error", "error")
    assert line_of(result, error).endswith("# here")
    assert error.message.endswith(ending)


def test_a_crash_of_the_compiler_is_placed_too(build, tmp_path):
    hook = "import os\ndef crash(code, target):\n    return os.abort() if '12345' in code else code"
    (tmp_path / "hooks.py").write_text(hook)
    result = build("""
        from hooks import crash
        tvm.register_global_func("tvm_callback_cuda_postproc", crash, override=True)

        @T.prim_func(s_tir=True)
        def f(A: T.Buffer((8, 3), "int32")):
            for i in T.thread_binding(8, thread="threadIdx.x"):
                A[i, 0] = 1
                A[i, 1] = 12345  # here
                A[i, 2] = 3
        """)
    (error,) = result.diagnostics
    assert error.message == "TVM crashed on this for sm_80: Aborted"
    assert line_of(result, error).endswith("# here")


def test_a_gpu_target_without_threads_is_a_warning(build):
    (warning,) = build(HEAD + "    N[0] = 0\n", target="sm_80").diagnostics
    assert warning.code == "compile-warning" and "no cuda code" in warning.message


@pytest.mark.parametrize("code", [code for code, rule in RULES.items() if rule.needs_compiler])
def test_the_example_of_a_rule_breaks_it(build, code):
    assert [found.code for found in build(example_program(RULES[code])).diagnostics] == [code]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('unknown intrinsic ir.Op(span=None, name="a.b", support_level=10)', "unknown intrinsic `a.b`"),
        ("verification failed with: \nNo value.\n  %x = call", "verification failed with: No value."),
        ("It is ill-formed. Turn it off.\n\nTraceback: j is unbound.", "It is ill-formed: j is unbound"),
        ("no dispatch\n| mma | exception — ValueError: A is flat. Fold it. |", "no dispatch: A is flat"),
    ],
)
def test_the_headline_gives_the_cause(message, expected):
    assert headline({"kind": "Error", "message": message, "traceback": "", "lines": []}) == expected
