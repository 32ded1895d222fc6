"""Every operator of the catalog has a rule and a recipe, and the reference page says so truly."""

import re

import pytest

from ir_parser.workspace import AnalysisOptions
from ir_parser.workspace.language import language_for
from support.folders import ROOT
from support.generators.operator_recipes import RECIPES

PAGE = (ROOT / "docs" / "languages" / "relax-operators.md").read_text(encoding="utf-8")
# The dialect itself types these, and `tests/suites/relax/` tests them.
CALLS_AND_EFFECTS = re.compile(r"(dist\.)?call_.*|.*_closure|assert_op|print|hint_on_device|null_value")
NAMESPACES = ["", "nn.", "image.", "vision.", "grad.", "ccl.", "memory.", "vm.", "builtin.", "dist."]


def _operators():
    """Yield the catalog's entries for which TVM's function comes from its package of operators."""
    script = pytest.importorskip("tvm.script.relax")
    catalog = language_for(AnalysisOptions("0.27")).catalog
    for namespace in NAMESPACES:
        owner = getattr(script, namespace[:-1]) if namespace else script
        for name, entry in catalog.find(f"R.{namespace}".rstrip(".")).members.items():
            if getattr(getattr(owner, name, None), "__module__", "").startswith("tvm.relax.op."):
                yield entry


def test_every_operator_has_a_rule():
    language = language_for(AnalysisOptions("0.27"))
    assert [entry.name for entry in _operators() if language.builtin(entry) is None] == []


def test_every_operator_has_a_recipe_and_the_page_counts_them():
    names = {entry.name.removeprefix("R.") for entry in _operators()}
    assert [name for name in names - set(RECIPES) if not CALLS_AND_EFFECTS.fullmatch(name)] == []
    catalog = language_for(AnalysisOptions("0.27")).catalog
    assert [name for name in RECIPES if not catalog.find(f"R.{name}")] == []
    assert f"{len(RECIPES)} operators" in PAGE
