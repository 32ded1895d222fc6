"""What the Markdown suites cannot show of TileLang: settings, fixes, caching, and what other files pay."""

import random
import re
import subprocess
import sys

import pytest

from ir_parser import Text, analyze
from ir_parser.workspace import AnalysisOptions, Workspace
from ir_parser.workspace.fixes import apply
from support.effort import scaled
from support.folders import EXAMPLES
from support.generators.edits import versions
from support.suites import CASES, IMPORTS, wrap

EXAMPLE = (EXAMPLES / "tilelang" / "matmul.py").read_text(encoding="utf-8")


def codes(analysis):
    assert analysis.failures == ()
    return [diagnostic.code for diagnostic in analysis.diagnostics]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("b = T.alloc_shared((block_K, block_N)", "b = T.alloc_shared((block_N, block_K)", ["tile-shape"]),
        ("        T.clear(c)\n", "", ["uncleared-accumulator"]),
        ("K=1024, stages=3", "K=1024, stages=16", ["block-limit"]),
    ],
)
def test_the_example_does_what_it_says(old, new, expected):
    assert old in EXAMPLE
    assert codes(analyze(EXAMPLE.replace(old, new))) == expected


def test_the_limit_on_shared_memory_is_a_setting():
    workspace, text = Workspace(), Text(EXAMPLE)
    assert codes(workspace.analyze(0, text, options=AnalysisOptions(shared_memory_limit=49_152))) == []
    assert codes(workspace.analyze(0, text, options=AnalysisOptions(shared_memory_limit=49_151))) == [
        "block-limit"
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new", "mended"),
    [
        ("        T.clear(c)\n", "", None),
        ("T.gemm(a, b, c)", "T.gemm(a, b, c, transpose_B=True)", "T.gemm(a, b, c, transpose_B=False)"),
        ("T.gemm(a, b, c)", "T.gemm(a, a, c)", "T.gemm(a, a, c, transpose_B=True)"),
    ],
)
def test_a_fix_mends_the_product(old, new, mended, newline):
    analysis = analyze(EXAMPLE.replace(old, new).replace("\n", newline))
    (diagnostic,) = (item for item in analysis.diagnostics if item.fix)
    expected = EXAMPLE.replace(old, mended or old).replace("\n", newline)
    assert apply(analysis.text, diagnostic.fix.edits).source == expected


def test_a_file_of_tvm_scripts_does_not_load_the_dialect():
    program = f"""
import sys
from ir_parser import analyze
from ir_parser.catalog.model import load_library
analyze({wrap("B[0] = n")!r})
print(load_library.cache_info().currsize, *sorted(name for name in sys.modules if "tilelang." in name))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert re.sub(r"[\w.]+\.", "", printed.stdout).split() == ["0", "detection", "rules"]


@pytest.mark.parametrize(
    ("source", "is_tilelang"),
    [
        ("import tilelang", True),
        ("from tvm import DataType\nfrom tilelang.language import Kernel", True),
        ("try:\n    import tilelang.language as T\nexcept ImportError:\n    T = None", True),
        ("def make():\n    import tilelang.language as T", True),
        (f"{IMPORTS}def baseline():\n    import tilelang.language as T", False),
        (f"{IMPORTS}import tilelang", False),
        ("import tilelang_extras  # tilelang", False),
    ],
)
def test_the_imports_decide_the_language(source, is_tilelang):
    assert analyze(source).profile.startswith("tilelang") == is_tilelang


def test_an_edit_analyses_only_what_it_changed():
    workspace = Workspace()
    workspace.analyze(0, Text(EXAMPLE))
    analysis = workspace.analyze(0, Text(EXAMPLE.replace("stages=3).get", "stages=16).get")))
    assert "matmul" not in analysis.analysed
    assert codes(analysis) == ["block-limit"]


@pytest.mark.parametrize("seed", range(scaled(4, 20)))
def test_any_edits_end_in_a_fresh_analysis(seed):
    rng, workspace = random.Random(seed), Workspace()
    sources = [case.source for case in CASES if case.name.startswith("tilelang")]
    for source in versions("\n".join([*rng.sample(sources, 2), EXAMPLE]), rng, 12):
        analysis, fresh = workspace.analyze(0, Text(source)), analyze(source)
        assert (analysis.diagnostics, analysis.failures) == (fresh.diagnostics, ()), source
