"""Finds NumPy's functions applied to a value that is known only when the kernel runs."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Fault
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.binder import Arguments, callee_text
from ir_parser.script.parser import Parser
from ir_parser.script.values import Imported

_NAMES = """
    abs absolute arccos arcsin arctan arctan2 cbrt ceil cos cosh exp exp2 expm1 fabs floor fmax fmin fmod
    hypot isfinite isinf isnan log log10 log1p log2 maximum minimum power rint sign
    sin sinh sqrt tan tanh trunc
"""
_NEED_NUMBERS = frozenset(_NAMES.split())
"""Others, such as `add`, apply Python's operators to any object, and so do work."""


def check_operands(parser: Parser, arguments: Arguments, span: Span) -> None:
    """Raise a fault if a call of an unknown function is such a call."""
    for value, operand in arguments.positional:
        if (behaviour := parser.language.behaviour(value)) and behaviour.varies(value):
            if _function_of_numpy(parser, span) in _NEED_NUMBERS:
                message = (
                    f"`{callee_text(span)}` runs while parsing, but `{operand.text()}` is known only in the "
                    "kernel; use the script's own function"
                )
                raise Fault(rules.INVALID_OPERATION, message, operand)
            return


def _function_of_numpy(parser: Parser, call: Span) -> str | None:
    attribute: str | None
    match getattr(call.node, "func", None):
        case ast.Attribute(value=ast.Name(id=name), attr=attribute) if attribute in _NEED_NUMBERS:
            pass
        case ast.Name(id=name):
            attribute = None
        case _:
            return None
    binding = parser.unit.lookup(parser.frame, name)
    match binding and binding.value:
        case Imported(level=0, module="numpy", name=imported) if (imported is None) != (attribute is None):
            return imported or attribute
    return None
