"""The answers that the core parser gets when it asks about other releases. See `ReleaseHooks`."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import NEWEST, Catalog, Entry, load
from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.profile import LEGACY
from ir_parser.diagnostics.findings import Fault, Finding
from ir_parser.dialects.migration import dtypes, host_names, keywords, members, modules, spelling, targets
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.ir.span import Span
from ir_parser.script import edits
from ir_parser.script.binder import Arguments, callee_text
from ir_parser.script.parser import Parser
from ir_parser.script.values import FAILED, Argument, Value
from ir_parser.syntax.tree import Tree

newest_path = modules.newest_path


def missing_member(parser: Parser, owner: Argument, entry: Entry, name: str, span: Span) -> Value:
    catalog = parser.language.catalog
    node = edits.parent(span.origin, owner.span.node) if parser.in_script else None
    finding = members.explain(catalog, entry, span.origin, node) if isinstance(node, ast.Attribute) else None
    if finding is None:
        return None
    parser.report(finding.rule, finding.message, span, fix=finding.fix)
    return members.successor(catalog, entry, name) or FAILED


def removed_call(entry: Entry, span: Span) -> Fault | None:
    if change := changes.CALLS.get(entry.name):
        message = f"`{callee_text(span)}` cannot be called since TVM {change.release}; {change.advice}"
        return Fault(OLD_SPELLING, message)
    return None


def update_arguments(parser: Parser, entry: Entry, arguments: Arguments, span: Span) -> None:
    if arguments.keywords:
        keywords.settle(parser, entry, arguments, span)
    if entry.name in changes.DTYPE_FIRST and parser.language.written.translated:
        dtypes.settle(parser, entry, arguments, span)
    if entry.name in changes.TARGET_READERS and parser.language.catalog.profile.exact:
        targets.report_command_lines(parser, arguments)


def file_findings(catalog: Catalog, tree: Tree) -> list[Finding]:
    if catalog.module("tvm.script.tir") is not None:
        return []
    is_old = spelling.imports_old_tir(tree) or _may_have_old_host_code(tree)
    return modules.findings(catalog, tree) if is_old else []


def _may_have_old_host_code(tree: Tree) -> bool:
    return spelling.imports_old_host_names(tree) or any(map(host_names.may_be_old, tree.chunks))


def own_version(tree: Tree) -> str | None:
    """Return the version that a file's scripts or host code need, or None if the newest one runs it."""
    version = spelling.own_version(tree)
    if version or spelling.has_newest_spelling(tree) or not _may_have_old_host_code(tree):
        return version
    return LEGACY if modules.findings(load(NEWEST), tree) else None
