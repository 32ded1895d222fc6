"""The dtypes that calls took in first place up to TVM 0.27, and take as `ty=` after it."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.ir.span import Span
from ir_parser.script import edits
from ir_parser.script.binder import Arguments, callee_text
from ir_parser.script.parser import Parser


def settle(parser: Parser, entry: Entry, arguments: Arguments, span: Span) -> None:
    """Report a dtype in first place, where a builtin now requires it as `ty=`, and move it there."""
    parameters = entry.signature.parameters if entry.signature else ()
    is_required = any(parameter.name == "ty" and parameter.default is None for parameter in parameters)
    given = arguments.positional
    if is_required and given and isinstance(given[0].value, str) and "ty" not in arguments.keywords:
        message = f"`{callee_text(span)}` now takes its dtype as `ty=`"
        parser.report(OLD_SPELLING, message, given[0].span, fix=type_last(span))
        arguments.keywords["ty"] = given.pop(0)


def type_last(call: Span) -> PendingFix | None:
    """Return the fix that turns a call's first argument into `ty=`."""
    origin, node = call
    if not isinstance(node, ast.Call) or not node.args or isinstance(node.args[0], ast.Starred):
        return None
    given: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
    first, *others = sorted(given, key=edits.end)
    made = [edits.before(Span(origin, first), "ty=")]
    if others:
        removed = edits.between(origin, edits.start(first), edits.start(others[0])), ""
        made = [removed, edits.after(Span(origin, others[-1]), f", ty={edits.source(Span(origin, first))}")]
    return PendingFix("Pass the type as `ty=`", tuple(made))
