"""The library manual and the rule reference of the first release still hold.

The pages in `first_release/` are copies from commit a0c918a. Never edit them to make a test pass.
"""

import re
import textwrap
from pathlib import Path

import pytest

import ir_parser
from ir_parser import analyze
from support import mlir_suite
from support.manuals import run_python_sessions

PAGES = Path(__file__).with_name("first_release")
MANUAL, REFERENCE = ((PAGES / name).read_text(encoding="utf-8") for name in ("library.md", "rules.md"))
IMPORTS, KERNEL = re.search(r"```python\n(.*?)\n\n\n(.*?)    \.\.\.\n", REFERENCE, re.DOTALL).groups()
EXAMPLES = re.findall(r"^## `([\w-]+)`\n.*?^```(\w+)\n(.*?)^```", REFERENCE, re.DOTALL | re.MULTILINE)
SOURCE = f"{IMPORTS}\n{KERNEL}    for i in range(8):\n        B[i] = A[i]\n"
MEMBERS = {
    "Severity": "ERROR WARNING INFORMATION HINT",
    "StepKind": "ROOT ATTRIBUTE UNKNOWN_ATTRIBUTE ARRAY_INDEX MISSING_ARRAY_ELEMENT MAP_VALUE "
    "MISSING_MAP_ENTRY",
    "ObjectPath": "parse attribute array_index missing_array_element map_value missing_map_entry extended",
    "Walk": "ADVANCE SKIP",
    "DefRegion": "NONE NON_RECURSIVE RECURSIVE",
    "Verdict": "EQUAL DIFFERENT UNDECIDED",
    "Visitor": "enter leave fields visit",
    "nodes": "Binary Unary Buffer BufferType RelaxVar RelaxCall RelaxFunction Opaque RelaxOpaque Undecided",
}
EXPORTS = (
    "Analysis Comparison Diagnostic GlobalName Interrupt Located Location Position PrintedKey Range Related "
    "Script Step Visit WalkError analyze structural_diff structural_walk"
)


def missing(owner, names):
    return [name for name in names.split() if not hasattr(owner, name)]


def test_the_examples_of_the_manual_run_unchanged():
    assert run_python_sessions(MANUAL) == (0, MANUAL.count("\n>>> "))


def test_what_the_manual_names_without_an_example_exists(tmp_path):
    assert missing(ir_parser, EXPORTS) == []
    for owner, names in MEMBERS.items():
        assert missing(getattr(ir_parser, owner), names) == []
    analysis = analyze(SOURCE, path=tmp_path / "kernel.py", tvm_version="0.27")
    (diagnostic,), script = analysis.diagnostics, analysis.script_at(SOURCE.count("\n") - 1)
    assert missing(analysis, "text failures scripts find_scripts path_at") == []
    assert missing(analysis.text, "source line") == []
    assert missing(diagnostic, "code severity message range related fix object_path") == []
    assert missing(diagnostic.related[0], "message location") == []
    assert missing(diagnostic.related[0].location, "range path") == []
    assert missing(script, "name root range functions") == []
    assert missing(script.locate("<root>.body"), "range node exact reason reached") == []
    assert missing(ir_parser.structural_diff(script.root, script.root, ignore_name=True), "left right") == []


def test_every_rule_of_the_reference_has_an_example():
    assert len(EXAMPLES) == REFERENCE.count("\n## ")


@pytest.mark.parametrize(("code", "language", "example"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_a_rule_keeps_its_code(code, language, example):
    if language == "mlir":
        found = mlir_suite.diagnostics(example)
    else:
        if example.startswith("@") and not example.startswith("@T.inline"):
            example = f"{IMPORTS}\n{example}"
        elif not example.startswith(("from ", "import ")):
            example = f"{IMPORTS}\n{KERNEL}{textwrap.indent(example, '    ')}"
        found = analyze(example, tvm_version="0.27").diagnostics
    assert code in [diagnostic.code for diagnostic in found]
