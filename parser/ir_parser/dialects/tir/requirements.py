"""Reports code that is right only under a condition on its sizes, in the same way for every dialect."""

from __future__ import annotations

import ast
from dataclasses import replace

from ir_parser.diagnostics.findings import Finding, Note, PendingFix
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tir.rules import UNSTATED_REQUIREMENT
from ir_parser.ir.span import Origin, Span, TextExtent

_LIKELY_MEANT = replace(UNSTATED_REQUIREMENT, severity=Severity.INFORMATION)


def unstated_requirement(
    condition: str,
    otherwise: str,
    span: Span,
    fix: PendingFix | None,
    *related: Note,
    is_likely_meant: bool = False,
) -> Finding:
    """Return the finding for code that needs `condition`. `otherwise` says what goes wrong without it."""
    message = f"this is right only if `{condition}`, and nothing says so: {otherwise}"
    rule = _LIKELY_MEANT if is_likely_meant else UNSTATED_REQUIREMENT
    return Finding(rule, message, span, related, fix=fix)


def assertion_before(origin: Origin, statement: ast.stmt, condition: str) -> PendingFix | None:
    """Return the fix that asserts a condition above a statement of the origin's fragment."""
    line = f'assert {condition}, "requires {condition}"'
    return line_before(origin, statement, line, f"Assert `{condition}`")


def line_before(origin: Origin, statement: ast.stmt, line: str, title: str) -> PendingFix | None:
    """Return the fix that adds a line above a statement and its decorators, if it starts a line itself."""
    number = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    indent = origin.fragment.line(number)[: statement.col_offset]
    if indent.strip():
        return None
    start = TextExtent(number, 0, number, 0).following(statement)
    return PendingFix(title, ((Span(origin, start), f"{indent}{line}\n"),))
