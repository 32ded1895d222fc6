"""The real compiler refuses a script if and only if it has a warning that it will not compile."""

import re

import pytest

from ir_parser.checks.compilation.tiles import VARIANTS
from ir_parser.checks.compilation.values import LLVM_FAMILIES
from oracles.real_compiler import compile_script, llvm_families, tile_variants
from oracles.tools import TOOLS
from support.effort import sampled
from support.suites import CASES


def variants(case):
    """Yield a case as it is. If it has several warnings, yield it with each of them alone, and with none."""
    lines, warned = case.source.split("\n"), [line for line, _, _ in case.markers("warning")]
    for kept in [*warned, None] if len(warned) > 1 else [*warned] or [None]:
        source = "\n".join(
            re.sub(r"\S.*", "pass", line) if number in warned and number != kept else line
            for number, line in enumerate(lines)
        )
        yield pytest.param(source, kept is None, id=f"{case.name}-{kept}")


SCRIPTS = [
    each for case in CASES if case.name.startswith("compilation/") and case.oracle for each in variants(case)
]


@pytest.mark.parametrize(("source", "compiles"), sampled(SCRIPTS, 4))
def test_the_compiler_agrees(source, compiles):
    verdict = TOOLS["tvm"].run(source, compile_script)
    assert verdict.accepted == compiles, verdict.detail


def test_the_variants_of_tile_primitives_are_those_of_tvm():
    assert {name: set(names) for name, names in VARIANTS.items()} == TOOLS["tvm"].call(tile_variants).detail


def test_the_families_of_intrinsics_are_those_of_llvm():
    assert TOOLS["tvm"].call(llvm_families).detail == LLVM_FAMILIES
