"""The packages that TVM's driver serves besides TVM, each in its own interpreter."""

import pytest

from ir_lsp.features.compiler.outputs import changes, output
from ir_parser import analyze
from ir_parser.queries.compiler import CompileOptions, compile_subject, of_script
from oracles.tools import TOOLS

pytestmark = pytest.mark.long

TIRX = """
    from tvm_tirx.script import tirx as T

    @T.function
    def scale(X: T.Tensor((128,), "float32")):
        T.device_entry(launch=T.cuda.LaunchConfig(grid=2, block=64))
        t = T.cuda.thread_idx("x")
        S = T.alloc_shared((64,), "float16")
        S[t] = T.float16(X[t])
        X[t] = T.float32(S[INDEX])  # here
        X[0] = 1.0
    """


def test_tvm_tirx(build):
    result = build(TIRX.replace("INDEX", "63 - t"), "tvm_tirx", wants_passes=True)
    assert output(result, "resources").text == "scale_kernel: 64 threads, 128 bytes of shared memory"
    assert "SplitHostDevice" in [change.name for change in changes(result)]

    result = build(TIRX.replace("INDEX", 'T.dynamic("unbound")'), "tvm_tirx")
    (error,) = result.diagnostics
    assert "undefined variable unbound" in error.message
    assert result.subject.text.line(error.range.start.line).endswith("# here")


LITE = """
    import tirx_kernels.tirx_lite as txl

    def make(warps):
        @txl.kernel(warps=warps, grid=1)
        def copy(a: txl.gptr[txl.f32, (64,)], b: txl.gptr[txl.f32, (64,)]):
            t = txl.thread_id()
            x = txl.local_scalar(txl.f32)
            txl.ptx.ld.global_.f32(x, a.ptr_to([t]))
            STORE  # here
        return copy

    make(2).compile()
    """


def test_tirx_lite(build):
    result = build(LITE.replace("STORE", "txl.ptx.st.global_.f32(b.ptr_to([t]), x)"), "tirx_lite")
    assert "st.global.f32" in output(result, "source").text
    assert result.outcome["resources"][0]["threads"] == 64

    result = build(LITE.replace("STORE", "b[t] = x"), "tirx_lite")
    assert result.subject.text.line(result.diagnostics[0].range.start.line).endswith("# here")


def test_the_tvm_that_tilelang_brings(compilers, tmp_path):
    analysis = analyze(
        "from tilelang import tvm\nfrom tvm.script import tirx as T\n"
        "@T.prim_func\ndef fill(A: T.Buffer((4,), 'int32')):\n    A[0] = 12345\n"
    )
    subject = of_script(analysis, analysis.find_scripts()[0], None)
    result = compile_subject(compilers, subject, CompileOptions(tmp_path / "a.py", TOOLS["tilelang"].python))
    assert "12345" in output(result, "source").text
