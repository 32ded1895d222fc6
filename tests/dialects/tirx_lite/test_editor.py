"""What the Markdown suites cannot show of TIRx-lite: the editor's features, fixes, and edits."""

import random

import pytest

from ir_lsp.features.assistance.completion import complete
from ir_lsp.features.assistance.signature_help import signature_help
from ir_lsp.features.navigation.references import references
from ir_parser import Text, analyze
from ir_parser.syntax import fragments
from ir_parser.workspace import Workspace
from ir_parser.workspace.fixes import apply
from support.assistance import at_cursor
from support.effort import scaled
from support.generators.edits import versions
from support.marked import Files
from support.suites import CASES, IMPORTS, LITE_IMPORTS, wrap


@pytest.mark.parametrize(
    ("body", "offered", "absent"),
    [
        ("txl.$0", ["local_scalar", "If", "cast", "PipelineState"], ["alloc_shared", "evaluate"]),
        ("txl.cuda.$0", ["cta_sync"], ["ldg"]),
        ("txl.ptx.ld.$0", ["global_", "shared"], ["If"]),
        (
            "txl.smem_pool().alloc((8,))\npool = txl.smem_pool()\npool.$0",
            ["alloc", "bytes"],
            ["move_base_to"],
        ),
        ("roles = txl.specialize()\nroles.$0", ["role", "warpgroup"], []),
        ("state = txl.PipelineState(2)\nstate.$0", ["advance", "stage"], []),
        ("with txl.If(tx < 1), txl.Then():\n    inner = tx + 1\ntxl.assign(x, $0)", ["inner", "n"], []),
        ("def load(index):\n    txl.assign(x, $0)\nload(tx)", ["index", "tx"], []),
        ("$0", ["If", "serial"], []),
    ],
)
def test_completion(body, offered, absent):
    labels = {item.label for item in complete(*at_cursor(body, "lite")).items}
    assert labels.issuperset(offered)
    assert labels.isdisjoint(absent)


def test_a_helper_outside_any_kernel_has_completion():
    analysis, position = at_cursor(f"{LITE_IMPORTS}def sync():\n    txl.cuda.warp_sync()\n    txl.$0\n", None)
    assert "assign" in {item.label for item in complete(analysis, position).items}


def test_signature_help_names_the_parameters():
    assert "dst, value" in signature_help(*at_cursor("txl.assign($0)", "lite")).label


@pytest.mark.parametrize(
    "body",
    [
        "with txl.If(tx < 1), txl.Then():\n    old$0 = 1\ntxl.assign(x, old)\n",
        "def show():\n    txl.assign(x, old)\nold$0 = 1\nshow()\nold = 2\nshow()\n",
        "old$0 = 0\nfor _ in range(int(input())):\n    old = old + 1\ntxl.assign(x, old)\n",
        "old$0 = 0\nwith txl.serial(4):\n    old += 1\ntxl.assign(r[0], old)\n",
    ],
)
def test_references_follow_python_s_scopes(body, tmp_path):
    files = Files(tmp_path, wrap(body, "lite"))
    assert len(references(files.project(), files.analysis, files.cursor)) == body.count("old")


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        (
            "with txl.serial(n):\n    x *= x + 1.0\n",
            "with txl.serial(n):\n    txl.assign(x, x * (x + 1.0))\n",
        ),
        ("txl.cuda.cta_sync\n", "txl.cuda.cta_sync()\n"),
    ],
)
def test_a_fix_mends_the_kernel(written, mended):
    analysis = analyze(wrap(written, "lite"))
    (diagnostic,) = (item for item in analysis.diagnostics if item.fix)
    assert apply(analysis.text, diagnostic.fix.edits).source == wrap(mended, "lite")


@pytest.mark.parametrize(
    ("source", "is_lite"),
    [
        (LITE_IMPORTS, True),
        ("from tirx_kernels import tirx_lite", True),
        ("def make():\n    from tirx_kernels.tirx_lite import kernel", True),
        ("from tirx_kernels.runner import compile_kernel  # tirx_lite", False),
        ("import tirx_kernels.tirx_lite_extras", False),
    ],
)
def test_the_imports_decide_the_language(source, is_lite):
    assert analyze(source).profile.startswith("tirx_kernels") == is_lite


def test_a_parsed_script_in_the_same_file_keeps_its_own_rules():
    source = f"{IMPORTS}{wrap('a[0] = x', 'lite')}\n{wrap('A[0, 0] = x').removeprefix(IMPORTS)}"
    assert [item.code for item in analyze(source).diagnostics if not item.faded] == ["direct-access"]


def test_the_package_s_other_modules_are_read_from_the_workspace(tmp_path):
    (tmp_path / "tirx_kernels").mkdir()
    (tmp_path / "tirx_kernels" / "sizes.py").write_text("LAST = 4\n")
    source = "from tirx_kernels.sizes import LAST\n" + wrap("txl.assign(r[LAST], 0)", "lite")
    found = analyze(source, path=tmp_path / "case.py").diagnostics
    assert [item.code for item in found if not item.faded] == ["out-of-bounds"]


def test_a_long_python_loop_is_not_unrolled_to_its_end():
    analysis = analyze(wrap("for i in range(5000):\n    txl.assign(x, x + 1.0)\na[0] = x", "lite"))
    assert [item.code for item in analysis.diagnostics if not item.faded] == ["direct-access"]


@pytest.mark.parametrize("seed", range(scaled(6, 60)))
def test_any_edits_end_in_a_fresh_analysis(seed, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    rng, workspace = random.Random(seed), Workspace()
    sources = [case.source for case in CASES if case.oracle == "tirx_lite"]
    header = wrap("", "lite")
    bodies = [source.removeprefix(header) for source in sources if source.startswith(header)]
    for source in versions(
        "\n".join([rng.choice(sources), header + "".join(rng.sample(bodies, 4))]), rng, 12
    ):
        analysis, fresh = workspace.analyze(0, Text(source)), analyze(source)
        assert (analysis.diagnostics, analysis.failures) == (fresh.diagnostics, ()), source
