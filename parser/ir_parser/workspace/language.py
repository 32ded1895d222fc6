"""The dialects, checks and rules that make up the product."""

from __future__ import annotations

from collections.abc import Callable, Mapping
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
from ir_parser.script.python.expressions import python
from ir_parser.script.registry import Language, Target
from ir_parser.syntax.tree import Tree

RULES: Mapping[str, Rule] = {
    rule.code: rule
    for table in (core_rules, module_rules, tir_rules, relax_rules, tilelang_rules, mlir_rules, *RULE_TABLES)
    for rule in vars(table).values()
    if isinstance(rule, Rule)
}


def language_for(
    tvm_version: str,
    installed: model.Catalog | None,
    tree: Tree | None = None,
    installed_library: Callable[[str], model.Catalog | None] = lambda package: None,
    shared_memory_limit: int | None = None,
) -> Language:
    """`auto` means the installed TVM, else the release that the text is spelt for, else the newest."""
    if tree and tilelang_detection.is_used(tree):
        library = installed_library(tilelang_detection.PACKAGE) or model.load_library(
            tilelang_detection.PACKAGE
        )
        return _tilelang(library, Target(tilelang_detection.named_target(tree), shared_memory_limit))
    if tvm_version != "auto":
        catalog = model.load(tvm_version)
    else:
        catalog = installed or model.load((tree and spelling.own_version(tree)) or model.NEWEST)
    is_old = tree and spelling.has_old_scripts(tree)
    return _language(catalog, PROFILES[LEGACY] if is_old else catalog.profile)


@lru_cache(maxsize=16)
def _language(catalog: model.Catalog, written: Profile) -> Language:
    dialects = python, module.dialect, tir.dialect, relax.dialect
    return Language(catalog, dialects, CHECKS, written)


@lru_cache(maxsize=16)
def _tilelang(library: model.Catalog, target: Target) -> Language:
    """TileLang brings a TVM of its own, which is no release, so it is held to the loosest profile."""
    from ir_parser.dialects.tilelang.dialect import dialect

    dialects = python, module.dialect, tir.dialect, relax.dialect, dialect
    return Language(model.load(LEGACY), dialects, CHECKS, libraries=[library], target=target)
