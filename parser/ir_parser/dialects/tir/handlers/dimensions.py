"""Symbolic dimensions in a signature: strings such as `"n * 2"`, `TypeVar`s and type parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ir_parser.dialects.tir import rules
from ir_parser.ir.expr import Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT32, INT64, parse_dtype
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.python.imports import POSTPONED_ANNOTATIONS
from ir_parser.script.values import Function, TypeVariable

DIMENSION = Role(NameKind.DIMENSION)
_LONGEST = 2000


def is_postponed(parser: Parser) -> bool:
    binding = parser.unit.lookup(parser.frame.file, "annotations")
    return binding is not None and binding.value == POSTPONED_ANNOTATIONS


def require_postponement(parser: Parser, span: Span) -> None:
    """Report a symbolic dimension in an annotation that Python itself would evaluate."""
    if not is_postponed(parser):
        message = "Python evaluates this annotation before TVM can; add `from __future__ import annotations`"
        parser.report(rules.ANNOTATION, message, span, subject=message)


def report_too_new(parser: Parser, what: str, release: str, span: Span) -> None:
    version = parser.language.catalog.version
    message = f"{what} can be a dimension here since TVM {release}, and this is checked against {version}"
    parser.report(rules.ANNOTATION, message, span, subject=message)


def parse_dimension(parser: Parser, text: str, span: Span) -> ast.expr | None:
    """Parse a dimension's string into nodes whose positions lie inside the string."""
    if len(text) > _LONGEST:
        return None
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        parser.report(rules.ANNOTATION, "this dimension is not a Python expression", span)
        return None
    verbatim = span.text(_LONGEST + 2)[1:-1] == text == text.strip()
    start, string = span.node.col_offset, span.node
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.keyword | ast.arg):
            inside = start + 1 + node.col_offset, start + 1 + (node.end_col_offset or 0)
            node.col_offset, node.end_col_offset = inside if verbatim else (start, string.end_col_offset)
            node.lineno, node.end_lineno = string.lineno, string.end_lineno
    return tree


def names_in(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    return [node for root in nodes for node in ast.walk(root) if isinstance(node, ast.Name)]


def declare_type_parameters(parser: Parser, function: Function) -> None:
    profile = parser.language.catalog.profile
    for parameter in function.fragment.type_parameters:
        span, dtype = parser.span(parameter), parse_dtype("int64")
        bound = parse_dtype(parameter.bound.rpartition(".")[2]) if "." in parameter.bound else None
        if profile.translated:
            dtype = bound or (INT32 if profile.exact else None)
        elif not profile.type_variables:
            report_too_new(parser, "a type parameter", "0.27", span)
        if not (parameter.plain or (profile.translated and parameter.bound)):
            message = f"`{parameter.name}` must be a plain type parameter: no default, and no bound but `int`"
            parser.report(rules.ANNOTATION, message, span)
        names.declare(parser, parameter.name, Var(span, dtype, parameter.name, DIMENSION), span)


def declare_type_variable(parser: Parser, use: ast.Name) -> bool:
    """If the name is a host's `TypeVar`, bind it to a variable of this function and return True."""
    binding = parser.unit.lookup(parser.frame, use.id)
    if binding is None or not isinstance(binding.value, TypeVariable):
        return False
    span, profile = parser.span(use), parser.language.catalog.profile
    if not (profile.type_variables or profile.translated):
        report_too_new(parser, "a `TypeVar`", "0.27", span)
    if binding.value.name != use.id:
        parser.report(
            rules.ANNOTATION, f"`{use.id}` must be named as its TypeVar is, `{binding.value.name}`", span
        )
    parser.frame.add(Binding(use.id, Var(span, INT64, use.id, DIMENSION), binding.span))
    return True
