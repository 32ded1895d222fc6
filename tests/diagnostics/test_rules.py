"""Each rule's example breaks it, and the reference page is the table of rules."""

import pytest

import rule_reference
from ir_parser import Severity, analyze
from ir_parser.workspace.language import RULES, example_program
from oracles import real_tvm
from support.folders import ROOT

# `tests/compiler` has the rules that need a compiler.
PYTHON_RULES = {
    code: rule for code, rule in RULES.items() if rule.language == "python" and not rule.needs_compiler
}


@pytest.mark.parametrize("code", PYTHON_RULES)
def test_the_example_breaks_its_rule_alone(code):
    source = example_program(RULES[code])
    diagnostics = analyze(source, tvm_version=RULES[code].version or "0.27").diagnostics
    assert {diagnostic.code for diagnostic in diagnostics} == {code}


# `tests/dialects/tilelang` and `tirx_lite` ask those packages about their own.
TVM_ERRORS = [
    code
    for code, rule in PYTHON_RULES.items()
    if rule.severity is Severity.ERROR
    and not rule.example.startswith(("import tilelang", "import tirx_kernels"))
]


@pytest.mark.parametrize("code", TVM_ERRORS)
def test_tvm_rejects_the_example_of_an_error(code):
    assert not real_tvm.run(example_program(RULES[code])).accepted


def test_the_reference_page_is_current():
    page = ROOT / "docs" / "rules.md"
    assert page.read_text(encoding="utf-8") == rule_reference.page()
