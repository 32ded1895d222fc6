"""The parameters of a workspace function, in the catalog's terms."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Parameter, ParameterKind, Signature
from ir_parser.ir.span import Span, TextExtent
from ir_parser.script.values import Function
from ir_parser.syntax.identifiers import written_size


def signature_of(function: Function) -> Signature:
    spec = function.node.args
    groups = (
        (spec.posonlyargs, ParameterKind.POSITIONAL_ONLY),
        (spec.args, ParameterKind.POSITIONAL_OR_KEYWORD),
        ([spec.vararg] if spec.vararg else [], ParameterKind.VAR_POSITIONAL),
        (spec.kwonlyargs, ParameterKind.KEYWORD_ONLY),
        ([spec.kwarg] if spec.kwarg else [], ParameterKind.VAR_KEYWORD),
    )
    origin = function.span.origin
    defaults = {name: Span(origin, node).text() for name, node in default_nodes(spec).items()}
    return Signature(
        tuple(Parameter(arg.arg, kind, defaults.get(arg.arg)) for args, kind in groups for arg in args)
    )


def parameter_nodes(spec: ast.arguments) -> list[ast.arg]:
    return [arg for arg in (*spec.posonlyargs, *spec.args, spec.vararg, *spec.kwonlyargs, spec.kwarg) if arg]


def default_nodes(spec: ast.arguments) -> dict[str, ast.expr]:
    positional = zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False)
    named = zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
    return {arg.arg: node for arg, node in (*positional, *named) if node}


def leading_name(node: ast.arg | ast.keyword) -> TextExtent:
    """Return the extent of the name that a parameter or keyword argument starts with."""
    return TextExtent(0, node.col_offset, 0, node.col_offset + written_size(node.arg or ""), node)
