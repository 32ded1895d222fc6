"""Keyword arguments that belong to another release than the one in use."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry, ParameterKind, load_library
from ir_parser.catalog.releases import changes, history
from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.migration.rules import CHANGED_MEANING, OLD_SPELLING
from ir_parser.dialects.module.printed import is_dump
from ir_parser.ir.span import Span
from ir_parser.script import edits, rules
from ir_parser.script.binder import Arguments, callee_text
from ir_parser.script.parser import Parser
from ir_parser.script.signatures import leading_name
from ir_parser.script.values import is_plain


def settle(parser: Parser, entry: Entry, arguments: Arguments, span: Span) -> None:
    """Report each keyword that this release has changed, and adapt `arguments` to this release."""
    if entry.catalog.is_library:
        _settle_for_library(parser, entry, arguments, span)
        return
    for name in [name for name in arguments.keywords if not entry.takes(name)]:
        written = span.node.keywords if isinstance(span.node, ast.Call) else []
        node = next((keyword for keyword in written if keyword.arg == name), None)
        change = changes.keyword_change(entry.name, name)
        if change and change.new and entry.takes(change.new) and change.new not in arguments.keywords:
            _report_renamed(parser, entry, name, change, span, node)
            arguments.keywords[change.new] = arguments.keywords.pop(name)
        elif _takes_any(entry):
            continue
        elif not parser.language.catalog.profile.exact or (name == "ty_args" and is_dump(parser)):
            _overlook(parser, entry, arguments, name)
        elif turn := history.of_keyword(parser.language.catalog, entry.name, name):
            value = arguments.keywords[name].value
            inert = is_plain(value) and value in changes.INERT_ARGUMENTS.get(name, ())
            _report_missing(parser, entry, name, turn, span, node, inert)
            _overlook(parser, entry, arguments, name)


def _settle_for_library(parser: Parser, entry: Entry, arguments: Arguments, span: Span) -> None:
    """Accept a keyword that an earlier release of a library took, unless the user's release is known."""
    catalog, moved = entry.catalog, changes.REMOVED_LIBRARY_KEYWORDS.get(entry.name, {})
    for name in [name for name in arguments.keywords if name in moved and not entry.takes(name)]:
        if catalog is load_library(catalog.package):
            message = f"`{callee_text(span)}` no longer takes `{name}` in {catalog.package} {catalog.version}"
            parser.report(rules.DEPRECATED, f"{message}; {moved[name]}", arguments.keywords.pop(name).span)


def _takes_any(entry: Entry) -> bool:
    parameters = entry.signature.parameters if entry.signature else ()
    return any(parameter.kind is ParameterKind.VAR_KEYWORD for parameter in parameters)


def _older_name(entry: Entry, name: str) -> str | None:
    return next((old for old, new in entry.newest_names.items() if new == name), None)


def _overlook(parser: Parser, entry: Entry, arguments: Arguments, name: str) -> None:
    argument = arguments.keywords.pop(name)
    if older := _older_name(entry, name):
        arguments.keywords.setdefault(older, argument)
    else:
        parser.mark_escaped(argument.value)
        arguments.more_keywords = True


def _place(call: Span, node: ast.keyword | None) -> Span:
    return Span(call.origin, leading_name(node)) if node else call


def _report_renamed(
    parser: Parser, entry: Entry, name: str, change: changes.NameChange, call: Span, node: ast.keyword | None
) -> None:
    assert change.new
    rule, message = OLD_SPELLING, f"`{name}` became `{change.new}` in TVM {change.release}"
    if _takes_any(entry):
        rule, message = CHANGED_MEANING, f"{message}, and `{callee_text(call)}` now ignores it"
    where = _place(call, node)
    fix = PendingFix(f"Use `{change.new}`", ((where, change.new),)) if node else None
    parser.report(rule, message, where, fix=fix)


def _report_missing(
    parser: Parser,
    entry: Entry,
    name: str,
    turn: history.Turn,
    call: Span,
    node: ast.keyword | None,
    inert: bool,
) -> None:
    callee, where = callee_text(call), _place(call, node)
    if turn.added:
        older = _older_name(entry, name)
        message = (
            f"`{callee}` takes `{name}` since TVM {turn.release}, and this is checked against "
            f"{parser.language.catalog.version}{f'; use `{older}`' if older else ''}"
        )
        parser.report(rules.ARGUMENTS, message, where)
        return
    change = changes.keyword_change(entry.name, name)
    advice = f"; {change.advice}" if change and change.advice and not inert else ""
    fix = PendingFix(f"Remove `{name}`", (edits.drop_keyword(call.origin, node),)) if node and inert else None
    message = f"`{callee}` lost its `{name}` in TVM {turn.release}{advice}"
    parser.report(OLD_SPELLING, message, where, fix=fix)
