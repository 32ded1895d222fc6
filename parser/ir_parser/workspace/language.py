"""The dialects, checks and rules that make up the product."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from ir_parser.catalog import model
from ir_parser.checks import launch_shape, well_formed
from ir_parser.checks import rules as check_rules
from ir_parser.dialects import module, relax, tir
from ir_parser.dialects.module import rules as module_rules
from ir_parser.dialects.relax import rules as relax_rules
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.script import rules as core_rules
from ir_parser.script.expressions import python
from ir_parser.script.findings import Rule
from ir_parser.script.registry import Language

RULES: Mapping[str, Rule] = {
    rule.code: rule
    for table in (core_rules, module_rules, tir_rules, relax_rules, check_rules)
    for rule in vars(table).values()
    if isinstance(rule, Rule)
}


def language_for(tvm_version: str, installed: model.Catalog | None) -> Language:
    if tvm_version != "auto":
        return _language(model.load(tvm_version))
    return _language(installed or model.load(model.VERSIONS[-1]))


@lru_cache(maxsize=8)
def _language(catalog: model.Catalog) -> Language:
    dialects = python, module.dialect, tir.dialect, relax.dialect
    return Language(catalog, dialects, (well_formed.check, launch_shape.check))
