"""The real TileLang agrees with the rules and the catalog. IR_LSP_TILELANG_PYTHON names its interpreter."""

import json
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from ir_lsp.features.assistance.hover import hover
from ir_parser import Position, Severity, analyze
from ir_parser.catalog import model
from ir_parser.workspace import RULES
from oracles.adapters import tilelang as adapter
from oracles.tools import TOOLS
from support.folders import EXAMPLES
from support.suites import CASES, wrap

TILELANG = TOOLS["tilelang"]
FIXTURES = [case for case in CASES if case.oracle == "tilelang"]
RULE_EXAMPLES = {code: rule for code, rule in RULES.items() if rule.example.startswith("import tilelang")}


def lower(source, arch="sm_80"):
    """Return what the adapter reports of the file's lowered `kernel`, or None if TileLang rejects it."""
    verdict = TILELANG.run(source, partial(adapter.judge, arch=arch))
    print(verdict.detail)
    return verdict.detail if verdict.accepted else None


UNTARGETED_MISTAKES = [case for case in FIXTURES if not case.valid and '"arch"' not in case.source]


@pytest.mark.parametrize("case", UNTARGETED_MISTAKES, ids=lambda case: case.name)
def test_an_error_of_the_suites_is_one_on_hopper_too(case):
    assert lower(case.source, "sm_90a") is None


@pytest.mark.parametrize("code", RULE_EXAMPLES)
def test_the_verdict_on_the_example_of_a_rule(code):
    rule = RULE_EXAMPLES[code]
    assert (lower(rule.example) is None) == (rule.severity is Severity.ERROR)


def test_the_example_is_valid():
    source = (EXAMPLES / "tilelang" / "matmul.py").read_text(encoding="utf-8")
    assert lower(f"{source}\nkernel = matmul.get_tir(M=1024, N=1024, K=1024)") is not None


@pytest.mark.parametrize(
    "case",
    [case for case in FIXTURES if re.search(r"Shared memory: \d", case.source)],
    ids=lambda case: case.name,
)
def test_the_shared_memory_on_hover_is_what_a_launch_asks_for(case):
    line, text = next((n, text) for n, text in enumerate(case.source.split("\n")) if "T.Kernel" in text)
    shown = hover(analyze(case.source), Position(line, text.index("Kernel"))).plain()
    (size,) = lower(case.source)["shared_bytes"]
    assert f"Shared memory: {size:,} bytes" in shown


def test_only_global_accesses_are_guarded():
    def is_guarded(body):
        return "if (" in lower(wrap(body, "tile"))["source"].partition("__launch_bounds__")[2]

    assert is_guarded("X[t + 100] = 1.0")
    assert not is_guarded("X[200] = 1.0")
    assert not is_guarded("C[t, 200] = 1.0")
    assert not is_guarded("s = T.alloc_shared((64,), T.float32)\ns[t] = X[t]\nX[t] = s[t]")


def test_parallel_loops_size_a_fragment_that_no_tile_operation_uses():
    def registers(first_use):
        body = f"f = T.alloc_fragment((64, 128), T.float32)\n{first_use}\n"
        body += "for i, j in T.Parallel(128, 128):\n    C[i, j] = f[i, j] * 2"
        return int(re.search(r"float f\[(\d+)\]", lower(wrap(body, "tile"))["source"])[1])

    assert registers("for i, j in T.Parallel(128, 128):\n    f[i, j] = C[i, j]") == 128
    assert registers("T.copy(C[0, 0], f)") == 64


@pytest.mark.parametrize(
    "case", [case for case in CASES if "warning: [tile-operand]" in case.source], ids=lambda case: case.name
)
def test_only_hopper_lowers_an_accumulator_of_the_wrong_dtype(case):
    assert lower(case.source) is None
    assert lower(case.source, "sm_90a") is not None


@pytest.mark.long
def test_the_catalog_is_current():
    program = Path(model.__file__).with_name("extract")
    printed = subprocess.run([TILELANG.python, program, "--tilelang"], capture_output=True, check=True).stdout
    assert json.loads(printed) == model.read_library("tilelang")
