"""The source, IR, passes and resources that TVM gives, and how they are shown."""

import pytest

from ir_lsp.features.compiler.outputs import NothingToShow, changes, output
from support.requirements import require

GPU = """
    @T.prim_func
    def reverse(A: T.Buffer((96,), "float16")):
        T.device_entry()
        block = T.cta_id([1])
        t = T.thread_id([96])
        S = T.alloc_buffer((96, {width}), "float16", scope="shared")
        for j in T.unroll(2):
            S[t, j] = A[t]
        T.cuda.cta_sync()
        A[t] = S[95 - t, A.shape[0] % 2] + S[t, 1]
    """


def test_a_kernel_with_threads_is_compiled_for_cuda(build):
    result = build(GPU.format(width=2), wants_passes=True)
    assert result.target == "sm_80" and not result.diagnostics
    assert output(result, "source").language == "cuda"
    assert "__global__ void __launch_bounds__(96) reverse_kernel" in output(result, "source").text
    assert output(result, "resources").text == "reverse_kernel: 96 threads, 384 bytes of shared memory"
    assert "def reverse_kernel" in output(result, "ir").text

    names = [change.name for change in changes(result)]
    assert "UnrollLoop" in names and "VectorizeLoop" not in names
    assert [line.split()[0] for line in output(result, "passes").text.splitlines()] == names
    assert "T.unroll" in output(result, "ir", "tirx.VectorizeLoop").text
    assert "T.unroll" not in output(result, "ir", "UnrollLoop").text
    removed = [line for line in output(result, "diff", "UnrollLoop").text.splitlines() if line[:2] == "- "]
    assert "T.unroll(2)" in removed[0]
    with pytest.raises(NothingToShow, match="did you mean `UnrollLoop`"):
        output(result, "ir", "UnrolLoop")
    with pytest.raises(NothingToShow, match="no inferred layouts"):
        output(result, "layouts")


def test_the_file_s_own_call_comes_before_the_setting(build):
    kernel = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
    own = build(kernel + 'tvm.compile(f, target="c")', target="llvm")
    assert (own.target, output(own, "source").language) == ("c", "c")
    assert "@__tvm_ffi_f" in output(build(kernel, target="llvm"), "source").text
    assert "does not take the target" in build(kernel, target='{"kind": "llvm", "colour": 1}').problem


@pytest.mark.long
def test_nvcc_gives_registers_and_its_own_errors(build):
    result = build(GPU.format(width=2), wants_assembly=True)
    require(not result.outcome.get("notes"), "this test needs a working `nvcc` on PATH")
    assert output(result, "resources").text.endswith(" registers, no spills")
    (error,) = build(GPU.format(width=1024), wants_assembly=True).diagnostics
    assert error.message.startswith(
        "nvcc rejects this for sm_80: Entry function 'reverse_kernel' uses too much"
    )


def test_a_private_function_is_made_public_unless_the_file_compiles_it(build):
    kernel = '@T.prim_func(private=True, s_tir=True)\ndef f(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
    assert "made public" in output(build(kernel), "log").text
    assert "no function is public" in build(kernel + "tvm.compile(f)").diagnostics[0].message
