"""Where a scope builtin may stand, by its category."""

from __future__ import annotations

from ir_parser.script import rules
from ir_parser.script.binder import callee_text
from ir_parser.script.describe import noun
from ir_parser.script.parser import Category, Parser
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.values import Argument, Value


def enter_concisely(parser: Parser, scope: BuiltinScope) -> Value:
    """Open a scope that is written as a plain statement. It closes when the enclosing scope does."""
    if scope.builtin and not scope.builtin.concise:
        keyword = "for" if scope.builtin.category is Category.FOR else "with"
        parser.report(
            rules.SCOPE_KIND, f"`{callee_text(scope.span)}` needs a `{keyword}` statement", scope.span
        )
    return scope.enter(parser)


def report_misuse(parser: Parser, header: Argument, wanted: str) -> None:
    """Report that the expression after `in` or `with` is not the kind of scope that is needed there."""
    value, span = header
    found = f"a {value.builtin.category}" if isinstance(value, BuiltinScope) and value.builtin else None
    if found is None:
        found = "a statement of its own" if value is None else noun(parser, value)
    parser.report(rules.SCOPE_KIND, f"expected {wanted}, but `{span.text()}` is {found}", span)
