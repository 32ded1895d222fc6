"""The table of the packages and dialects that make up the product. No other core module names one."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import lru_cache, partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from ir_parser.catalog import model
from ir_parser.catalog.model import TVM, Catalog
from ir_parser.catalog.releases.profile import LEGACY, PROFILES, SUCCESSORS, TVM_TIRX, Profile
from ir_parser.checks import compiler_rules
from ir_parser.checks.compilation import rules as compilation_rules
from ir_parser.checks.compilation.scripts import check_against_target
from ir_parser.checks.relax import rules as graph_rules
from ir_parser.checks.sync import rules as sync_rules
from ir_parser.checks.tir import rules as bug_rules
from ir_parser.checks.well_formed import rules as well_formed_rules
from ir_parser.diagnostics.findings import Finding, Rule
from ir_parser.diagnostics.model import Location
from ir_parser.dialects.host import rules as host_rules
from ir_parser.dialects.host.detection import uses_scripts
from ir_parser.dialects.migration import hooks, spelling
from ir_parser.dialects.migration import rules as migration_rules
from ir_parser.dialects.module import dialect as modules
from ir_parser.dialects.module import printed as printed
from ir_parser.dialects.module import recognition as recognition
from ir_parser.dialects.schedule import rules as schedule_rules
from ir_parser.dialects.tilelang import detection as tilelang
from ir_parser.dialects.tirx_lite import detection as tirx_lite
from ir_parser.dialects.tvm_tirx import detection as tvm_tirx
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.mlir import rules as mlir_rules
from ir_parser.script import rules as core_rules
from ir_parser.script.examples.values import ExampleSet
from ir_parser.script.incremental.units import Record
from ir_parser.script.parser import Hardware, Language, Parser
from ir_parser.script.python.expressions import python
from ir_parser.script.registry import DeferredDialect, Dialect, Registry
from ir_parser.script.run import Run
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.options import AnalysisOptions

if TYPE_CHECKING:
    from ir_parser.dialects.host.index import HostIndex as HostIndex


class Package(NamedTuple):
    """A Python package that scripts are written with."""

    name: str
    """The name under which it is imported. Its embedded catalog has the same name."""
    title: str
    is_used: Callable[[Tree], bool]
    dialects: tuple[str, ...] = ()
    """Its own folders in `dialects/`. Each has the modules `dialect`, `rules` and `guide`."""
    built_on: str | None = None
    """For a library, the TVM version or the other package whose catalog describes what lies beneath it."""
    target: Callable[[Tree], str | None] = lambda tree: None
    driver: str = TVM
    """The module in `compiler/program/drivers/` that runs its compiler."""
    infers_layouts: bool = False
    """Whether its compiler decides which thread holds each element of a buffer."""
    distribution: str | None = None
    """Its name for `pip install`, if that is not `name`."""


# A file belongs to the first package that it uses.
PACKAGES: Mapping[str, Package] = {
    package.name: package
    for package in (
        # TileLang brings a TVM of its own, which is no release, so it is held to the loosest profile.
        Package(
            "tilelang",
            "TileLang",
            tilelang.is_used,
            ("tilelang",),
            LEGACY,
            tilelang.named_target,
            driver="tilelang",
            infers_layouts=True,
        ),
        Package(tirx_lite.PACKAGE, "TIRx-lite", tirx_lite.is_used, ("tirx_lite",), "0.27"),
        Package(TVM_TIRX, "TIRx", tvm_tirx.is_used, ("tvm_tirx",), distribution="apache-tvm-tirx"),
        Package(TVM, "TVM", lambda tree: True, ("module", "tir", "relax"), distribution="apache-tvm"),
    )
}


def _check_tiles(script: Node, parser: Parser) -> Iterable[Finding]:
    is_tilelang = tilelang.PACKAGE in parser.language.libraries
    return _part("tilelang", "checks.deep").check(script, parser) if is_tilelang else ()


def _check_tile_file(run: Run, values_at: Callable[[int], list[ExampleSet]]) -> Iterable[Finding]:
    is_tilelang = tilelang.PACKAGE in run.language.libraries
    return _part("tilelang", "checks.deep").check_file(run, values_at) if is_tilelang else ()


FILE_CHECKS = [_check_tile_file]
"""The deep checks of a whole file. Each also gets a function that gives the example values at a line."""

DEEP_CHECKS: list[Callable[[Node, Parser], Iterable[Finding]]] = [check_against_target, _check_tiles]
"""The checks of the deep tier. Each gets every finished function, also as built with example values.

A check imports its analysis only when it meets a function that it applies to. It calls `pause` often.
`parser.run.examples.of_name` gives it the value that a `let` comment states for a run-time parameter.
"""


def _part(folder: str, name: str) -> ModuleType:
    return import_module(f"ir_parser.dialects.{folder}.{name}")


def _dialect(folder: str) -> Dialect:
    dialect: Dialect = _part(folder, "dialect").dialect
    return dialect


def _dialect_folders(package: Package) -> list[str]:
    return list(dict.fromkeys((*PACKAGES[TVM].dialects, *package.dialects)))


_DEFERRED = {"relax": DeferredDialect("R", partial(_dialect, "relax"))}
_RULE_TABLES = [_part(folder, "rules") for package in PACKAGES.values() for folder in package.dialects]
RULES: Mapping[str, Rule] = {
    rule.code: rule
    for table in (
        core_rules,
        migration_rules,
        *_RULE_TABLES,
        schedule_rules,
        host_rules,
        mlir_rules,
        well_formed_rules,
        bug_rules,
        compilation_rules,
        sync_rules,
        graph_rules,
        compiler_rules,
    )
    for rule in vars(table).values()
    if isinstance(rule, Rule)
}
WELL_FORMED_RULES = [rule.code for rule in vars(well_formed_rules).values() if isinstance(rule, Rule)]
CHANGED_MEANING = migration_rules.CHANGED_MEANING
MODULE_TOKEN = modules.dialect.token


def package_of(tree: Tree | None) -> Package:
    return next((package for package in PACKAGES.values() if tree and package.is_used(tree)), PACKAGES[TVM])


def language_for(options: AnalysisOptions, tree: Tree | None = None) -> Language:
    """Return the dialects and the catalog by which a text is to be read."""

    def catalog_of(name: str) -> Catalog:
        return options.installed(name) or model.load_library(name) if name in PACKAGES else model.load(name)

    package = package_of(tree)
    hardware = Hardware(options.target, package.target(tree) if tree else None, options.shared_memory_limit)
    language = partial(_language, runs_checks=options.runs_checks)
    if package.name not in (TVM, TVM_TIRX):
        own = catalog_of(package.name)
        if package.built_on is None:
            return language(package, own, hardware)
        return language(package, catalog_of(package.built_on), hardware, libraries=(own,))
    catalog = _catalog_of_tvm(options, tree)
    if catalog.profile.translated:
        return language(PACKAGES[TVM_TIRX], catalog, hardware)
    is_old = tree and spelling.has_old_scripts(tree)
    return language(package, catalog, hardware, PROFILES[LEGACY] if is_old else catalog.profile)


def compiler_of(package: str, tree: Tree) -> Package:
    """Return the package that compiles a file's scripts. TileLang's own TVM is imported through it."""
    if package == TVM and tilelang.lends_tvm(tree):
        return PACKAGES[tilelang.PACKAGE]._replace(driver=TVM)
    return PACKAGES[package]


def _catalog_of_tvm(options: AnalysisOptions, tree: Tree | None) -> Catalog:
    setting = options.tvm_version
    if tree and tilelang.lends_tvm(tree):
        return model.load(LEGACY)
    if release := tree and tvm_tirx.release_of(tree, setting):
        own = None if setting in SUCCESSORS else options.installed(SUCCESSORS[release].package)
        return own if own and own.profile.translated else model.load(release)
    if setting != "auto":
        # A file in the older language is still checked by it, until it is migrated.
        return model.load(model.NEWEST if tree and setting in SUCCESSORS else setting)
    return options.installed(TVM) or model.load((tree and hooks.own_version(tree)) or model.NEWEST)


def migration_findings(options: AnalysisOptions, run: Run) -> list[Finding]:
    """If the chosen release has a newer language than the analysed file, offer to rewrite the file."""
    catalog = run.language.catalog
    if options.tvm_version not in SUCCESSORS or run.language.package != TVM or catalog.profile.translated:
        return []
    return list(_part(TVM_TIRX, "migration.whole_file").findings(run, model.load(options.tvm_version)))


@lru_cache(maxsize=32)
def _language(
    package: Package,
    catalog: Catalog,
    hardware: Hardware,
    written: Profile | None = None,
    libraries: tuple[Catalog, ...] = (),
    *,
    runs_checks: bool,
) -> Language:
    from ir_parser.checks.suite import CHECKS, TARGET_CHECKS

    dialects = (python, *(_DEFERRED.get(folder) or _dialect(folder) for folder in _dialect_folders(package)))
    checks, target_checks = (CHECKS, TARGET_CHECKS) if runs_checks else ((), ())
    return Registry(catalog, dialects, hooks, checks, written, libraries, hardware, target_checks)


def follow_host_code(run: Run, memo: dict[Hashable, Record]) -> Run | None:
    """Follow the Python that uses a document's scripts. A file that has none never loads that evaluator."""
    if run.language.package != TVM or not uses_scripts(run.document.tree):
        memo.clear()
        return None
    from ir_parser.dialects.host.run import run_host

    return run_host(run, memo)


def index_host_code(
    tree: Tree, host: Run | None, scripts: list[Node], locate: Callable[[Span], Location | None]
) -> HostIndex:
    from ir_parser.dialects.host.index import HostIndex

    return HostIndex(tree, host, scripts, locate)


def guide_modules(token: str) -> Mapping[str, ModuleType]:
    """Import the guides that apply where a dialect is written, and return them by their dialects' tokens."""
    package = next((package for package in PACKAGES.values() if token in package.dialects), PACKAGES[TVM])
    return {_dialect(folder).token: _part(folder, "guide") for folder in _dialect_folders(package)}


EXAMPLE_IMPORTS = """\
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
"""
EXAMPLE_KERNEL = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer((8, 8), "float32"), B: T.Buffer((8,), "int32"), n: T.int32):
"""


def example_program(rule: Rule) -> str:
    """Return a whole file that breaks the rule."""
    example = f"{rule.example.rstrip()}\n"
    if rule.language != "python" or example.startswith(("from ", "import ")):
        return example
    if example.startswith("@") and not example.startswith("@T.inline"):
        return f"{EXAMPLE_IMPORTS}\n{example}"
    return f"{EXAMPLE_IMPORTS}\n{EXAMPLE_KERNEL}{textwrap.indent(example, '    ')}"
