"""The dialect's registrations. It builds TIR, and so uses TIR's builder and most of its rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.script.binder import Bound
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.registry import Dialect
from ir_parser.script.values import Argument, Value

dialect = Dialect("tvm_tirx")
dialect.handlers |= tir.handlers

CONSTEXPR = "constexpr"
"""The token under which the operand of `T.constexpr` is evaluated, which is nearly plain Python."""


def is_exact(parser: Parser) -> bool:
    """Whether the file is read by one release, and not by every state of the main branch."""
    return parser.language.catalog.profile.exact


def delegate(call: BuiltinCall, builtin: str, arguments: Mapping[str, Argument]) -> Value:
    """Apply the rule of one of TIR's builtins to arguments that are named as it expects."""
    return tir.builtins[builtin].rule(replace(call, bound=Bound({**call.bound.named, **arguments})))
