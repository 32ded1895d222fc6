"""A member that the release in use lacks, and another release has."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Catalog, Entry
from ir_parser.catalog.releases import changes, history
from ir_parser.catalog.releases.profile import release_number
from ir_parser.diagnostics.findings import Finding, PendingFix, Replacement
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.ir.span import Origin, Span
from ir_parser.script import edits, rules
from ir_parser.script.signatures import leading_name


def has_happened(change: changes.NameChange, catalog: Catalog) -> bool:
    return release_number(change.release) <= release_number(catalog.version)


def _change(catalog: Catalog, owner: Entry, name: str) -> changes.NameChange | None:
    # The builder's modules offer the dialects' names too.
    dialect = {"tirx": "T", "relax": "R"}.get(owner.name.removesuffix(".ir").rpartition(".")[2], owner.name)
    path = f"{dialect if '.script.' in owner.name else owner.name}.{name}"
    change = changes.NAMES.get(path) or changes.SUCCESSOR_NAMES.get(path)
    if change is None or not has_happened(change, catalog):
        return None
    offered = (new for new in (change.new, change.interim) if new and catalog.find(new))
    return change._replace(new=next(offered, None))


def successor(catalog: Catalog, owner: Entry, name: str) -> Entry | None:
    """Return the builtin that an old name became, so that the code around it is still understood."""
    change = _change(catalog, owner, name)
    return catalog.find(change.new) if change and change.new else None


def explain(catalog: Catalog, owner: Entry, origin: Origin, node: ast.Attribute) -> Finding | None:
    """Say what became of a missing member, or which release added it."""
    if owner.catalog.is_library:
        return None
    prefix, span = Span(origin, node.value).text(), edits.last_name(origin, node)
    old = f"`{prefix}.{node.attr}`"
    change = _change(catalog, owner, node.attr)
    if change and change.new:
        new = change.new.partition(".")[2]
        message = f"{old} became `{prefix}.{new}` in TVM {change.release}"
        if change.interim:
            message = f"{old} was removed in TVM {change.release}; use `{prefix}.{new}`"
        fix = _as_statement(origin, node, f"Use `{prefix}.{new}`", [(span, new)])
        return Finding(OLD_SPELLING, message, span, fix=fix)
    if change:
        message = f"{old} was removed in TVM {change.release}" + (change.advice and f"; {change.advice}")
        return Finding(OLD_SPELLING, message, span, fix=_rewrite(origin, node))
    turn = history.of_name(catalog, owner.name, node.attr)
    if turn and turn.added:
        message = f"{old} exists since TVM {turn.release}, and this is checked against {catalog.version}"
        return Finding(rules.UNKNOWN_ATTRIBUTE, message, span)
    return turn and Finding(OLD_SPELLING, f"{old} was removed in TVM {turn.release}", span)


def _call_of(origin: Origin, node: ast.Attribute) -> ast.Call | None:
    call = edits.parent(origin, node)
    return call if isinstance(call, ast.Call) and call.func is node else None


def _as_statement(
    origin: Origin, node: ast.Attribute, title: str, made: list[Replacement]
) -> PendingFix | None:
    """Complete a fix, by removing the `with` of a declaration that is no longer a scope."""
    call = _call_of(origin, node)
    item = edits.parent(origin, call) if call else None
    if isinstance(item, ast.withitem) and node.attr in ("LetStmt", "allocate"):
        statement = edits.parent(origin, item)
        flattened = edits.flatten(origin, statement) if isinstance(statement, ast.With) else None
        return PendingFix(title, (*made, *flattened)) if flattened else None
    return PendingFix(title, tuple(made))


def _rewrite(origin: Origin, node: ast.Attribute) -> PendingFix | None:
    call = _call_of(origin, node)
    if call is None or any(isinstance(item, ast.Starred) for item in call.args):
        return None
    if node.attr == "ret":
        return _return(origin, call)
    return _allocation(origin, node, call) if node.attr == "allocate" else None


def _return(origin: Origin, call: ast.Call) -> PendingFix | None:
    outer = edits.parent(origin, call)
    is_evaluated = isinstance(outer, ast.Call) and getattr(outer.func, "attr", None) == "evaluate"
    statement = edits.parent(origin, outer) if isinstance(outer, ast.Call) and is_evaluated else outer
    if not isinstance(statement, ast.Expr) or len(call.args) != 1 or call.keywords:
        return None
    value = call.args[0]
    if statement.lineno != statement.end_lineno:
        return None
    head = edits.between(origin, edits.start(statement), edits.start(value))
    tail = edits.between(origin, edits.end(value), edits.end(statement))
    return PendingFix("Use `return`", ((head, "return "), (tail, "")))


def _allocation(origin: Origin, node: ast.Attribute, call: ast.Call) -> PendingFix | None:
    keywords = {keyword.arg: keyword for keyword in call.keywords}
    if len(call.args) > 3 or not keywords.keys() <= {"extents", "dtype", "scope", "annotations"}:
        return None
    made = [(edits.last_name(origin, node), "alloc_buffer"), edits.after(Span(origin, call), ".data")]
    if len(call.args) == 3:
        made.append(edits.before(Span(origin, call.args[2]), "scope="))
    if "extents" in keywords:
        made.append((Span(origin, leading_name(keywords["extents"])), "shape"))
    return _as_statement(origin, node, "Use `alloc_buffer`", made)
