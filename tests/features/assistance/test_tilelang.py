"""The same features in TileLang, which has other builtins and other rules for names."""

import re
import textwrap

import pytest

from ir_lsp.features.assistance.completion import complete
from ir_lsp.features.assistance.inlay_hints import inlay_hints
from ir_lsp.features.assistance.signature_help import signature_help
from ir_lsp.settings import INLAY_HINTS
from ir_parser import analyze
from ir_parser.workspace.fixes import apply
from support.marked import unmarked

KERNEL = """\
import tilelang
import tilelang.language as T

@tilelang.jit
def make(M, block=64, dtype=T.float16):
    @T.prim_func
    def main(A: T.Tensor((M, 256), "float16"), C: T.Tensor((M, 256), dtype)):
        with T.Kernel(
            256 // 64, 2, threads=128
        ) as (bx, by):
            tile = T.alloc_shared((block, 32), "float16")
            {}
    return main
"""


def at_cursor(line, kernel=KERNEL):
    source, position, _ = unmarked(kernel.format(line))
    return analyze(source), position


def labels(*fixture):
    return [item.label for item in complete(*at_cursor(*fixture)).items]


@pytest.mark.parametrize(
    ("line", "among", "leading"),
    [
        ("T.copy($0", 3, "tile by bx"),
        ("for k in T.$0", 12, "Pipelined Parallel serial"),
        ("for k in $0", 12, "T.Pipelined range"),
        ("with T.$0", 12, "Kernel ws"),
        ("T.$0", 200, "gemm copy alloc_fragment"),
        ("y = tile.$0", 3, "shape dtype"),
        ("y = tile[0, 0].$0", 2, "astype dtype"),
        ("part = T.alloc_fragment((8,), T.$0", 25, "float32 bfloat16"),
        ('part = T.alloc_fragment((8,), "$0', 1, "float32"),
        ('part = T.alloc_shared((8,), "int8", scope="$0', 2, "shared.dyn"),
        ("for k in T.Pipelined(4, num_stages=2, $0", 6, "order= stage="),
        (
            "if bx > 0:\n                z = by\n                $0",
            1,
            "z",
        ),
    ],
)
def test_completion(line, among, leading):
    assert set(leading.split()) <= set(labels(line)[:among])


def test_snippets_are_tilelangs_own():
    def snippets(*fixture):
        return {item.label: item.plain("") for item in complete(*at_cursor(*fixture)).items if item.snippet}

    assert snippets("$0") == {
        "Pipelined": "for k in T.Pipelined(8, num_stages=2):\n    ",
        "Parallel": "for i, j in T.Parallel(64, 64):\n    ",
    }
    assert list(snippets("pass\n        $0")) == ["Kernel"]


def test_signature_help():
    assert signature_help(*at_cursor("T.copy(A[$0")).label == "A[dim0: M, dim1: 256] -> float16"
    found = signature_help(*at_cursor("T.gemm(tile, $0"))
    assert found.label[found.parameters[found.active]] == "B"


def hints(line, kernel=KERNEL):
    analysis = analyze(kernel.format(line))
    return {
        re.findall(r"\w+", analysis.text.line(at.line)[: at.column])[-1]: label
        for at, label, _ in inlay_hints(analysis, range(99), INLAY_HINTS)
    }


def test_hints_give_shapes_bytes_registers_and_extents_with_the_example_values():
    found = hints(
        "f = T.alloc_fragment((block, block), T.float32)\n            for i in "
        "T.Parallel(block):\n                y = A[bx, 0]"
    )
    assert found == {
        "bx": ": [0, 4)",
        "tile": ": (64, 32), 4,096 bytes",
        "f": ": (64, 64), 32 registers",
        "i": ": [0, 64)",
        "y": ": float16",
    }


def test_each_kernel_that_an_unknown_flag_chooses_has_hints():
    body = "@T.prim_func\ndef main():\n    with T.Kernel(1):\n        {} = T.alloc_shared((block,), 'int8')\n"
    first, second = (textwrap.indent(body.format(name), " " * 8) for name in ("first", "second"))
    factory = (
        f"def make(block, is_ragged):\n    if is_ragged:\n{first}    else:\n{second}make(64, bool(input()))"
    )
    assert hints("", f"import tilelang.language as T\n{factory}") == dict.fromkeys(
        ("first", "second"), ": (64,), 64 bytes"
    )


def test_hints_never_rest_on_a_guess():
    assert hints("pass", KERNEL.replace("block=64", "block") + "other(block=32)") == {"bx": ": [0, 4)"}


def test_the_commonest_builtins_come_first():
    assert labels("T.$0")[:4] == ["copy", "Parallel", "alloc_fragment", "alloc_shared"]


def test_policies_are_offered_after_their_keyword():
    assert labels("T.gemm(tile, tile, tile, policy=$0")[:3] == [
        f"T.GemmWarpPolicy.{name}" for name in ("FullRow", "FullCol", "Square")
    ]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("@tilelang.jit(pass_configs={{tilelang.PassConfigKey.$0}})", "TL_ENABLE_FAST_MATH"),
        ("@tilelang.jit($0)", "out_idx="),
        ("@tilelang.jit\n@tilelang.$0", "jit"),
    ],
)
def test_the_host_side_is_completed(line, wanted):
    assert wanted in labels("pass", KERNEL.replace("@tilelang.jit", line))


@pytest.mark.parametrize("name", ["sum", "max"])
def test_a_name_from_another_library_is_mended(name):
    analysis = analyze(KERNEL.format(f"T.{name}(tile, tile)"))
    (fix,) = (item.fix for item in analysis.diagnostics if item.fix)
    assert apply(analysis.text, fix.edits).source == KERNEL.format(f"T.reduce_{name}(tile, tile)")


def test_a_misspelling_is_mended():
    analysis = analyze(KERNEL.format("T.cpoy(A[0, 0], tile)"))
    (fix,) = (item.fix for item in analysis.diagnostics if item.fix)
    assert apply(analysis.text, fix.edits).source == KERNEL.format("T.copy(A[0, 0], tile)")
