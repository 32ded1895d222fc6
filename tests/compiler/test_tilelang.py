"""Real TileLang: example values, errors and layouts."""

import xml.etree.ElementTree as xml

import pytest

from ir_lsp.features.compiler import in_source, layouts
from ir_lsp.features.compiler.outputs import output
from ir_parser import Position, analyze

pytestmark = pytest.mark.long

MATMUL = """
    @tilelang.jit
    def matmul(A, B, tile=64):
        M, N, K = T.const("M, N, K")
        A: T.Tensor((M, K), T.float16)
        B: T.Tensor((K, N), T.float16)
        C = T.empty((M, N), T.float32)
        with T.Kernel(N // tile, M // tile, threads=128) as (bx, by):
            a = T.alloc_shared((tile, 32), T.float16)
            b = T.alloc_shared((32, tile), T.float16)
            total = T.alloc_fragment((tile, tile), T.float32)
            T.clear(total)
            for k in T.Pipelined(K // 32, num_stages=2):
                T.copy(A[by * tile, k * 32], a)
                T.copy(B[k * 32, bx * tile], b)
                T.gemm(a, b, total)
            T.copy(total, C[by * tile, bx * tile])
        return C
"""
MAIN = """
    def main():
        import torch
        x = torch.randn(256, 128, device="cuda", dtype=torch.float16)
        y = torch.randn(128, 512).cuda().half()
        for _ in range(1000):
            never(matmul(x, y))
"""


def test_sizes_come_from_tensors_on_a_gpu_that_is_not_there(build):
    result = build(MATMUL + MAIN, "tilelang", "sm_80")
    assert "A = a tensor of (256, 128), B = a tensor of (128, 512)" in result.summary
    assert output(result, "resources").text == "matmul_kernel: 128 threads, 16,384 bytes of shared memory"

    found = {layout["name"]: layout for layout in result.outcome["layouts"]}
    # In the accumulator of `mma.m16n8k16`, thread t holds row t // 4, column 2 * (t % 4) and the next.
    assert [row[:8] for row in layouts.cells(found["total"])[:8]] == [
        [4 * row + column // 2 for column in range(8)] for row in range(8)
    ]
    words = "Threads 0 to 127 hold 32 elements each, in runs of 2 along the last dimension."
    assert layouts.in_words(found["total"]) == words
    assert layouts.in_words(found["a"]).startswith("It is swizzled in shared memory, in pieces of 16 bytes.")
    assert "  1 |  4  4  5  5  6  6  7  7" in output(result, "layouts").text
    assert words in [node.text for node in xml.fromstring(output(result, "picture").text).iter()]

    moved = analyze("# A new line.\n" + result.subject.text.source)
    hints = {
        moved.text.line(at.line).split()[0]: label.strip()
        for at, label, _ in in_source.hints(moved, [result], range(99))
    }
    assert hints == {
        "a": "swizzled",
        "b": "swizzled",
        "total": "32 per thread x 128 threads",
        "@tilelang.jit": "128 threads, 16,384 bytes of shared memory",
    }
    from ir_lsp.features.assistance.hover import hover

    for word, note in (("total)", words), ("Kernel", "128 threads, 16,384 bytes of shared memory.")):
        line = next(at for at, text in enumerate(moved.text.lines) if word in text)
        place = Position(line, moved.text.line(line).index(word))
        assert (
            in_source.hover(moved, [result], place, hover(moved, place)).notes[-1]
            == f"Compiled for sm_80: {note}"
        )


def test_warp_specialisation_adds_threads(build):
    result = build(MATMUL + "    matmul.compile(M=128, N=128, K=128)", "tilelang")
    assert result.target == "sm_90a"
    assert result.outcome["resources"][0]["threads"] == 256
    assert "Threads 128 to 255 hold" in output(result, "layouts").text


def test_missing_sizes_are_named(build):
    assert "needs example values for `M`, `N`, `K`;" in build(MATMUL, "tilelang").problem


def test_a_tuned_factory_is_built_with_its_first_configuration_and_its_options(build):
    source = """
        @tilelang.autotune(configs=[{"threads": 64}, {"threads": 32}])
        @tilelang.jit(out_idx=[INDEX])
        def make(size=256, threads=None):
            @T.prim_func
            def clear(X: T.Tensor((size,), "float32")):
                with T.Kernel(1, threads=threads):
                    T.clear(X)
            return clear
        """
    assert build(source.replace("INDEX", "0"), "tilelang").outcome["resources"][0]["threads"] == 64
    result = build(source.replace("INDEX", "1"), "tilelang")
    assert "out_idx" in result.subject.text.line(result.diagnostics[0].range.start.line)


def test_a_lowering_error_that_names_no_line_is_placed(build):
    source = """
        @T.prim_func
        def rotate(X: T.Tensor((128,), "float32"), Y: T.Tensor((128,), "float32")):
            with T.Kernel(1, threads=128):
                row = T.alloc_fragment((128,), "float32")
                T.copy(X, row)
                for i in T.Parallel(128):
                    Y[i] = row[(i + 5) % 128]  # here
                T.clear(X)
        """
    result = build(source, "tilelang")
    assert result.subject.text.line(result.diagnostics[0].range.start.line).endswith("# here")
