"""Dimensions that a signature spells as strings, such as `T.Buffer(("n", "n * 2"))`."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import FunctionScope
from ir_parser.ir.expr import Role, Var
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT32, INT64, parse_dtype
from ir_parser.script.frames import Binding
from ir_parser.script.imports import POSTPONED_ANNOTATIONS
from ir_parser.script.parser import Parser
from ir_parser.script.values import FAILED, Argument, TypeVariable

DIMENSION = Role("symbolic dimension")
_LONGEST = 200


def require_postponement(parser: Parser, span: Span) -> None:
    """Report a symbolic dimension in an annotation that Python itself would evaluate."""
    binding = parser.unit.lookup(parser.frame.file, "annotations")
    if binding is None or binding.value != POSTPONED_ANNOTATIONS:
        message = "Python evaluates this annotation before TVM can; add `from __future__ import annotations`"
        parser.report(rules.ANNOTATION, message, span, subject=message)


def read_dimension(parser: Parser, scope: FunctionScope, text: str, span: Span) -> Argument:
    """Evaluate a dimension's string. A name that is not yet bound becomes a variable of the function."""
    require_postponement(parser, span)
    try:
        tree = ast.parse(text[:_LONGEST].strip(), mode="eval").body
    except (SyntaxError, ValueError):
        parser.report(rules.ANNOTATION, "this dimension is not a Python expression", span)
        return Argument(FAILED, span)
    verbatim = span.text(_LONGEST)[1:-1] == text == text.strip()
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.keyword | ast.arg):
            _move_into(node, span, verbatim)
        if isinstance(node, ast.Name):
            _introduce(parser, scope, node)
    return parser.argument(tree)


def _move_into(node: ast.expr | ast.keyword | ast.arg, string: Span, verbatim: bool) -> None:
    start, extent = string.node.col_offset, string.node
    if verbatim:
        node.col_offset, node.end_col_offset = (
            start + 1 + node.col_offset,
            start + 1 + (node.end_col_offset or 0),
        )
    else:
        node.col_offset, node.end_col_offset = start, extent.end_col_offset
    node.lineno, node.end_lineno = extent.lineno, extent.end_lineno


def _introduce(parser: Parser, scope: FunctionScope, name: ast.Name) -> None:
    binding = parser.unit.lookup(parser.frame, name.id)
    is_type_variable = binding is not None and isinstance(binding.value, TypeVariable)
    if binding and not is_type_variable:
        return
    annotation = (scope.annotations or {}).get(name.id)
    declared = parser.evaluate(annotation) if isinstance(annotation, ast.Attribute) else None
    dtype = INT64 if is_type_variable else INT32
    if isinstance(declared, Entry) and declared.dtype:
        dtype = parse_dtype(declared.dtype) or dtype
    span = parser.span(name)
    scope.dimensions[name.id] = Var(span, dtype, name.id, DIMENSION)
    parser.frame.add(Binding(name.id, scope.dimensions[name.id], span))
