"""The real TileLang agrees with the fixtures, rules and catalog. Run with `pytest -m tilelang tests/tile`."""

import json
import re
import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from ir_lsp.features.assistance.hover import hover
from ir_parser import Position, Severity, analyze
from ir_parser.catalog import model
from ir_parser.workspace import RULES
from support.folders import EXAMPLES
from support.suites import CASES, wrap

pytestmark = pytest.mark.tilelang

FIXTURES = [case for case in CASES if case.for_tilelang]
RULE_EXAMPLES = {code: rule for code, rule in RULES.items() if rule.example.startswith("import tilelang")}


@pytest.fixture
def lower(tmp_path):
    """Build the file's `kernel` and lower it, which needs no GPU. Give None if TileLang rejects it."""
    import tilelang

    def lowered(source, arch="sm_80"):
        path = tmp_path / f"case{len(list(tmp_path.iterdir()))}.py"
        path.write_text(source, encoding="utf-8")
        target = tilelang.tvm.target.Target({"kind": "cuda", "arch": arch})
        try:
            with warnings.catch_warnings(action="ignore"), target:
                kernel = runpy.run_path(str(path))["kernel"]
                return tilelang.lower(
                    kernel.get_tir() if hasattr(kernel, "get_tir") else kernel, target=target
                )
        except Exception as error:
            print(error)
            return None

    return lowered


@pytest.mark.parametrize("case", FIXTURES, ids=lambda case: case.name)
def test_the_verdict_on_a_fixture(case, lower):
    assert (lower(case.source) is not None) == case.valid
    if not case.valid:
        assert lower(case.source, "sm_90a") is None


@pytest.mark.parametrize("code", RULE_EXAMPLES)
def test_the_verdict_on_the_example_of_a_rule(code, lower):
    rule = RULE_EXAMPLES[code]
    assert (lower(rule.example) is None) == (rule.severity is Severity.ERROR)


def test_the_example_is_valid(lower):
    source = (EXAMPLES / "tilelang" / "matmul.py").read_text(encoding="utf-8")
    assert lower(f"{source}\nkernel = matmul.get_tir(M=1024, N=1024, K=1024)") is not None


@pytest.mark.parametrize(
    "case",
    [case for case in FIXTURES if re.search(r"Shared memory: \d", case.source)],
    ids=lambda case: case.name,
)
def test_the_shared_memory_on_hover_is_what_a_launch_asks_for(case, lower):
    line, text = next((n, text) for n, text in enumerate(case.source.split("\n")) if "T.Kernel" in text)
    shown = hover(analyze(case.source), Position(line, text.index("Kernel"))).plain()
    (function,) = lower(case.source).device_mod.functions.values()
    assert f"Shared memory: {int(function.attrs['dyn_shared_memory_buf']):,} bytes" in shown


def test_only_global_accesses_are_guarded(lower):
    def is_guarded(body):
        return "if (" in lower(wrap(body, "tile")).kernel_source.partition("__launch_bounds__")[2]

    assert is_guarded("X[t + 100] = 1.0")
    assert not is_guarded("X[200] = 1.0")
    assert not is_guarded("C[t, 200] = 1.0")
    assert not is_guarded("s = T.alloc_shared((64,), T.float32)\ns[t] = X[t]\nX[t] = s[t]")


def test_parallel_loops_size_a_fragment_that_no_tile_operation_uses(lower):
    def registers(first_use):
        body = f"f = T.alloc_fragment((64, 128), T.float32)\n{first_use}\n"
        body += "for i, j in T.Parallel(128, 128):\n    C[i, j] = f[i, j] * 2"
        return int(re.search(r"float f\[(\d+)\]", lower(wrap(body, "tile")).kernel_source)[1])

    assert registers("for i, j in T.Parallel(128, 128):\n    f[i, j] = C[i, j]") == 128
    assert registers("T.copy(C[0, 0], f)") == 64


@pytest.mark.parametrize(
    "case", [case for case in CASES if "warning: [tile-operand]" in case.source], ids=lambda case: case.name
)
def test_only_hopper_lowers_an_accumulator_of_the_wrong_dtype(case, lower):
    assert lower(case.source) is None
    assert lower(case.source, "sm_90a") is not None


def test_the_catalog_is_current():
    program = Path(model.__file__).with_name("extract")
    printed = subprocess.run([sys.executable, program, "--tilelang"], capture_output=True, check=True).stdout
    assert json.loads(printed) == model.read_library("tilelang")
