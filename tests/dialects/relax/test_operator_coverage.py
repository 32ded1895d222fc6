"""Every operator of the catalog has a rule and a recipe, and the reference page says so truly."""

import re
from collections import defaultdict
from functools import partial
from importlib import import_module

import pytest

from ir_parser.workspace import AnalysisOptions
from ir_parser.workspace.language import language_for
from support.folders import ROOT
from support.generators.operator_recipes import RECIPES

PAGE = (ROOT / "docs" / "relax-operators.md").read_text(encoding="utf-8")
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


def test_the_page_names_the_operators_without_a_rule():
    language = language_for(AnalysisOptions("0.27"))
    without = {entry.name for entry in _operators() if language.builtin(entry) is None}
    section = PAGE.partition("## Operators without a rule")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(R\.[\w.]+)`", section)) == without


def test_every_rule_has_a_recipe_and_the_page_counts_them():
    families = defaultdict(set)
    for name, builtin in import_module("ir_parser.dialects.relax").dialect.builtins.items():
        rule = builtin.rule.func.__self__.infer if hasattr(builtin.rule, "func") else builtin.rule
        package, _, module = (rule.func if isinstance(rule, partial) else rule).__module__.rpartition(".")
        if package.endswith(".operators"):
            assert language_for(AnalysisOptions("0.27")).catalog.find(name), name
            families[module].add(name.removeprefix("R."))
    assert set().union(*families.values()) == set(RECIPES)
    listed = {module: int(number) for module, number in re.findall(r"^\| `(\w+)` +\| +(\d+) ", PAGE, re.M)}
    assert listed == {module: len(names) for module, names in families.items()}
    assert f"{len(RECIPES)} operators" in PAGE
