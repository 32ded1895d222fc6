"""Modules that moved: their imports, and their uses throughout an old file, host code included."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ir_parser.catalog.model import Catalog
from ir_parser.catalog.releases import changes
from ir_parser.diagnostics.findings import Finding, PendingFix, Replacement
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.migration import host_names, members
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.dialects.migration.spelling import imports_new_tir
from ir_parser.ir.span import Origin, Span
from ir_parser.script import edits
from ir_parser.script.syntax_facts import dotted, imported_path
from ir_parser.syntax.fragments import per_fragment
from ir_parser.syntax.tree import Fragment, Tree

Import = ast.Import | ast.ImportFrom
_IN_ANNOTATION = replace(OLD_SPELLING, severity=Severity.HINT)


class _Syntax(NamedTuple):
    """The nodes of one chunk that can name a module."""

    imports: list[Import]
    paths: list[tuple[list[str], ast.Attribute]]
    """Each dotted name of the form `a.b` or `a.b.c`."""
    assigned: set[str]


@per_fragment
def _read(chunk: Fragment) -> _Syntax:
    found = _Syntax([], [], set())
    for node in (node for root in chunk.body for node in ast.walk(root)):
        if isinstance(node, Import):
            found.imports.append(node)
        elif isinstance(node, ast.Attribute) and (names := dotted(node)):
            found.paths.append((names, node))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.assigned.add(node.id)
        elif isinstance(node, ast.arg):
            found.assigned.add(node.arg)
    return found


def newest_path(catalog: Catalog, path: str) -> str:
    """Return the path at which `catalog` has what an old import path named."""
    move = changes.moved(path)
    return move[0] if move and members.has_happened(move[1], catalog) else path


def findings(catalog: Catalog, tree: Tree) -> list[Finding]:
    """Report each name that an old file takes from a module which has moved in `catalog`."""
    chunks = [(Origin(chunk), _read(chunk)) for chunk in tree.chunks]
    assigned = {name for _, syntax in chunks for name in syntax.assigned}
    serves_both = imports_new_tir(tree)
    imports = [
        (origin, node)
        for origin, syntax in chunks
        for node in syntax.imports
        if not (serves_both and _is_guarded(origin, node)) and not _is_optional(origin, node)
    ]
    aliases: dict[str, str] = {}
    for _, node in imports:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            path = name if isinstance(node, ast.Import) and not alias.asname else imported_path(node, alias)
            if aliases.setdefault(name, path) != path and "script" not in path.split("."):
                assigned.add(name)
    aliases = {
        name: path
        for name, path in aliases.items()
        if name not in assigned and path.partition(".")[0] == "tvm"
    }

    uses = [
        (origin, node, ".".join([aliases[names[0]], *names[1:-1]]))
        for origin, syntax in chunks
        for names, node in syntax.paths
        if names[0] in aliases
    ]
    scheduling = [(origin, node) for origin, node, owner in uses if _left_tir(owner, node)]
    found = [finding for origin, node in imports for finding in _of_import(catalog, origin, node, scheduling)]
    postpones = any(
        imported_path(node, alias) == "__future__.annotations" for _, node in imports for alias in node.names
    )
    for origin, use, owner in uses:
        if finding := _of_use(catalog, origin, use, owner, aliases.get("tvm") == "tvm"):
            is_harmless = "script" not in owner.split(".") and _is_never_evaluated(origin, use, postpones)
            found.append(replace(finding, rule=_IN_ANNOTATION) if is_harmless else finding)
    for origin, node in imports:
        gone = (_removed(catalog, imported_path(node, alias), Span(origin, alias)) for alias in node.names)
        found += islice(filter(None, gone), 1)
    return [*found, *host_names.findings(catalog, tree, aliases)]


def _is_never_evaluated(origin: Origin, node: ast.AST, postpones: bool) -> bool:
    """Whether a name stands in an annotation that Python skips, as it does those in a function's body."""
    is_of_variable = False
    while outer := edits.parent(origin, node):
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            if postpones or not isinstance(outer, ast.AnnAssign):
                return postpones
            is_of_variable = True
        elif isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return is_of_variable and not isinstance(outer, ast.ClassDef)
        node = outer
    return False


def _is_optional(origin: Origin, node: Import) -> bool:
    """Whether an old import of the host API stands where the file expects that it may fail."""
    paths = [imported_path(node, alias) for alias in node.names]
    is_host = any(
        "tir" not in path.split(".") and (changes.moved(path) or changes.removal(path)) for path in paths
    )
    return is_host and host_names.is_alternative(origin, node)


def _removed(catalog: Catalog, path: str, span: Span) -> Finding | None:
    old, change = changes.removal(path) or (path, None)
    if change is None or not members.has_happened(change, catalog):
        return None
    fate = f"was removed in TVM {change.release}" if change.release else "no longer exists"
    return Finding(OLD_SPELLING, f"`{old}` {fate}; {change.advice}", span)


def _left_tir(owner: str, node: ast.Attribute) -> bool:
    """Whether this is a name such as `tir.Schedule`, which moved elsewhere than the rest of its module."""
    is_bare = isinstance(node.value, ast.Name)
    return is_bare and owner == "tvm.tir" and f"{owner}.{node.attr}" in changes.MODULES


def _is_guarded(origin: Origin, node: Import) -> bool:
    """Whether the import may be one of several alternatives, each for a different release."""
    return isinstance(edits.parent(origin, node), ast.Try | ast.ExceptHandler | ast.If)


def _moved(catalog: Catalog, path: str, span: Span, made: list[Replacement]) -> Finding:
    move, new = changes.moved(path), newest_path(catalog, path)
    assert move
    whole_file = isinstance(span.node, ast.alias) or "script" in path.split(".")
    title = f"Migrate this file to TVM {catalog.version}" if whole_file else f"Use `{new}`"
    fix = PendingFix(title, tuple(made), whole_file) if made else None
    message = f"`{path}` became `{new}` in TVM {move[1].release}"
    return Finding(OLD_SPELLING, message, span, fix=fix)


def _of_import(
    catalog: Catalog, origin: Origin, node: Import, scheduling: list[tuple[Origin, ast.Attribute]]
) -> Iterator[Finding]:
    paths = {alias: imported_path(node, alias) for alias in node.names}
    new = {alias: newest_path(catalog, path) for alias, path in paths.items()}
    moved = [alias for alias in node.names if new[alias] != paths[alias]]
    if not moved:
        return
    if isinstance(node, ast.Import):
        for alias in moved:
            span = Span(origin, alias)
            yield _moved(catalog, paths[alias], span, [(span, _aliased(new[alias], alias.asname))])
        return

    made: list[Replacement] = []
    by_module: dict[str, list[str]] = {}
    for alias in node.names:
        new_module, _, name = new[alias].rpartition(".")
        text = _aliased(name, alias.asname or alias.name)
        if paths[alias] == "tvm.tir" and scheduling:
            text += ", s_tir"
            made += [(Span(where, use.value), "s_tir") for where, use in scheduling]
        by_module.setdefault(new_module, []).append(text)
    first = moved[0]
    rewritten = _rewrite_import(origin, node, by_module)
    yield _moved(
        catalog, paths[first].removesuffix(".*"), Span(origin, first), rewritten and rewritten + made
    )


def _aliased(name: str, alias: str | None) -> str:
    return name if alias in (None, name) else f"{name} as {alias}"


def _rewrite_import(
    origin: Origin, node: ast.ImportFrom, by_module: dict[str, list[str]]
) -> list[Replacement]:
    """Rewrite a `from` import, and split it if its names moved to different modules."""
    span = Span(origin, node)
    text = edits.source(span)
    if len(by_module) > 1:
        line = origin.fragment.lines[node.lineno - origin.fragment.first_lineno]
        indent, ending = line[: node.col_offset], line[len(line.rstrip("\r\n")) :]
        separator = "; " if indent.strip() or not ending else ending + indent
        statements = (
            f"from {new_module} import {', '.join(names)}" for new_module, names in by_module.items()
        )
        return [] if "#" in text else [(span, separator.join(statements))]
    [(new_module, names)] = by_module.items()
    made = [(Span(origin, alias), name) for alias, name in zip(node.names, names, strict=True)]
    module = node.module or ""
    if module not in text.partition("\n")[0]:
        return []
    column = node.col_offset + text.index(module, len("from"))
    made.append(
        (edits.between(origin, (node.lineno, column), (node.lineno, column + len(module))), new_module)
    )
    return [(where, new) for where, new in made if edits.source(where) != new]


def _of_use(
    catalog: Catalog, origin: Origin, node: ast.Attribute, owner: str, has_tvm: bool
) -> Finding | None:
    """Explain a dotted name. `has_tvm` says whether the file can start a new path with `tvm`."""
    path, new_owner = f"{owner}.{node.attr}", newest_path(catalog, owner)
    if (path in changes.HOST_PATHS or path in changes.REMOVED_PATHS) and host_names.is_alternative(
        origin, node
    ):
        return None
    if path in changes.REMOVED_PATHS:
        return _removed(catalog, path, edits.last_name(origin, node))
    if path not in changes.MODULES or newest_path(catalog, path) == path:
        entry = catalog.module(new_owner)
        is_missing = entry and entry.closed and node.attr not in entry.members
        return members.explain(catalog, entry, origin, node) if entry and is_missing else None
    if _left_tir(owner, node):
        return None
    outer = edits.parent(origin, node)
    if isinstance(outer, ast.Attribute) and f"{path}.{outer.attr}" in changes.MODULES:
        return None
    # The path changes from the first name that the move did not keep. A module that merged into its parent
    # keeps every name, so the parent's is written again.
    old, new = path.split("."), newest_path(catalog, path).split(".")
    kept = next((index for index, name in enumerate(new) if name != old[index]), len(new) - 1)
    first: ast.expr = node
    for _ in old[kept + 1 :]:
        first = getattr(first, "value", first)
    if isinstance(first, ast.Attribute):
        span = edits.between(origin, edits.start(edits.last_name(origin, first).node), edits.end(node))
        return _moved(catalog, path, span, [(span, ".".join(new[kept:]))])
    # The change lies within an imported name. Its import is rewritten, if the owner moved too.
    name = edits.last_name(origin, node)
    if new_owner == owner:
        return _moved(catalog, path, name, [(Span(origin, node), ".".join(new))] * has_tvm)
    return None if old[-1] == new[-1] else _moved(catalog, path, name, [(name, new[-1])])
