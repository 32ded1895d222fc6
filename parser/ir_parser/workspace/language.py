"""The dialects, checks and rules that make up the product."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from ir_parser.catalog import model
from ir_parser.catalog.releases.profile import LEGACY, PROFILES, Profile
from ir_parser.checks.suite import CHECKS, RULE_TABLES
from ir_parser.diagnostics.findings import Rule
from ir_parser.dialects import module, relax, tir
from ir_parser.dialects.module import rules as module_rules
from ir_parser.dialects.relax import rules as relax_rules
from ir_parser.dialects.tilelang import detection as tilelang_detection
from ir_parser.dialects.tilelang import rules as tilelang_rules
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.mlir import rules as mlir_rules
from ir_parser.script import rules as core_rules
from ir_parser.script.migration import spelling
from ir_parser.script.parser import Language, Target
from ir_parser.script.python.expressions import python
from ir_parser.script.registry import Registry
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.options import AnalysisOptions

RULES: Mapping[str, Rule] = {
    rule.code: rule
    for table in (core_rules, module_rules, tir_rules, relax_rules, tilelang_rules, mlir_rules, *RULE_TABLES)
    for rule in vars(table).values()
    if isinstance(rule, Rule)
}


def language_for(options: AnalysisOptions, tree: Tree | None = None) -> Language:
    """Return the dialects and the catalog by which a text is to be read."""
    if tree and tilelang_detection.is_used(tree):
        package = tilelang_detection.PACKAGE
        target = Target(tilelang_detection.named_target(tree), options.shared_memory_limit)
        return _tilelang(options.installed(package) or model.load_library(package), target)
    if options.tvm_version != "auto":
        catalog = model.load(options.tvm_version)
    else:
        catalog = options.installed(model.TVM) or model.load(
            (tree and spelling.own_version(tree)) or model.NEWEST
        )
    is_old = tree and spelling.has_old_scripts(tree)
    return _language(catalog, PROFILES[LEGACY] if is_old else catalog.profile)


@lru_cache(maxsize=16)
def _language(catalog: model.Catalog, written: Profile) -> Language:
    dialects = python, module.dialect, tir.dialect, relax.dialect
    return Registry(catalog, dialects, CHECKS, written)


@lru_cache(maxsize=16)
def _tilelang(library: model.Catalog, target: Target) -> Language:
    """TileLang brings a TVM of its own, which is no release, so it is held to the loosest profile."""
    from ir_parser.dialects.tilelang.dialect import dialect

    dialects = python, module.dialect, tir.dialect, relax.dialect, dialect
    return Registry(model.load(LEGACY), dialects, CHECKS, libraries=[library], target=target)
