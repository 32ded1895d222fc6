"""Finds `&` and `|` between comparisons that lack their parentheses, as in `i == 0 & j == 0`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.tir import rules
from ir_parser.ir.span import Span, TextExtent
from ir_parser.script.parser import Parser

_WORDS: dict[type[ast.AST], tuple[str, str]] = {ast.BitAnd: ("&", "and"), ast.BitOr: ("|", "or")}


def check_precedence(parser: Parser, node: ast.Compare) -> None:
    span, operands = parser.span(node), (node.left, *node.comparators)
    joins = [
        operand
        for at, operand in enumerate(operands)
        if isinstance(operand, ast.BinOp) and type(operand.op) in _WORDS
        if _joins_comparisons(node, at, operand) and not _is_parenthesised(span, operands, at)
    ]
    if not joins:
        return
    symbol, word = _WORDS[type(joins[0].op)]
    message = (
        f"`{symbol}` binds tighter than a comparison, so this compares `{parser.span(joins[0]).text()}`; "
        f"write `{word}`, or put each comparison in parentheses"
    )
    gaps = [gap for join in joins for gap in _operators(span, join)]
    fix = None
    if len(gaps) == len(joins) and all(gap.node.lineno == gap.last_line for gap in gaps):
        fix = PendingFix(f"Write `{word}`", tuple((gap, _in_words(gap.text(200))) for gap in gaps))
    parser.unit.report(Finding(rules.COMPARISON_PRECEDENCE, message, span, fix=fix))


def _in_words(operator: str) -> str:
    before, after = re.split("[&|]", operator, maxsplit=1)
    return f"{before.rstrip()} {'and' if '&' in operator else 'or'} {after.lstrip()}"


def _joins_comparisons(node: ast.Compare, at: int, operand: ast.BinOp) -> bool:
    """Whether there is a comparison on each side of the operator, as the author sees it."""
    has_left = at > 0 or isinstance(operand.left, ast.Compare)
    has_right = at < len(node.ops) or isinstance(operand.right, ast.Compare)
    are_both_closed = isinstance(operand.left, ast.Compare) and isinstance(operand.right, ast.Compare)
    # `0 < i & 3 < 2` may well test the range of some bits.
    is_mask = isinstance(operand.right, ast.Constant) and not isinstance(operand.left, ast.Constant)
    is_range = is_mask and len(node.ops) == 2 and all(isinstance(op, ast.Lt | ast.LtE) for op in node.ops)
    return has_left and has_right and not (are_both_closed or is_range or _tests_truth(node))


def _tests_truth(node: ast.Compare) -> bool:
    """Whether this is like `(i == 0) & flag != 0`, which means the same in both readings for a flag."""
    match node.ops, node.comparators:
        case ([ast.NotEq() | ast.Gt()], [ast.Constant(value=0)]) | ([ast.Eq()], [ast.Constant(value=1)]):
            return True
    return False


def _between(span: Span, first: ast.expr, second: ast.expr) -> Span:
    gap = TextExtent(first.end_lineno or 0, first.end_col_offset or 0, second.lineno, second.col_offset)
    return Span(span.origin, gap.following(first))


def _is_parenthesised(span: Span, operands: tuple[ast.expr, ...], at: int) -> bool:
    """Whether an operand of a comparison has parentheses of its own. Over several lines, it may have."""
    first = max(at - 1, 0)
    gap = _between(span, operands[first], operands[first + 1])
    return gap.node.lineno != gap.last_line or ("(" if at else ")") in gap.text()


def _operators(span: Span, join: ast.BinOp) -> Iterator[Span]:
    """Yield the text round each `&` and `|` of a chain of them."""
    if isinstance(join.left, ast.BinOp) and type(join.left.op) in _WORDS:
        yield from _operators(span, join.left)
    yield _between(span, join.left, join.right)
