"""Arguments of operators whose meaning a release changed."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.migration.rules import CHANGED_MEANING
from ir_parser.script.binder import Bound
from ir_parser.script.parser import BuiltinCall
from ir_parser.script.values import Argument


def settle_void_dtype(call: BuiltinCall) -> None:
    """Read a "void" result dtype as omitted. Older releases printed it on every such call."""
    parser = call.parser
    for name in ("dtype", "out_dtype"):
        argument = call.bound.named.get(name)
        if not (argument and isinstance(argument.value, str) and argument.value in ("void", "")):
            continue
        if BuiltinCall(parser, call.entry, call.span, Bound())[name].value is not None:
            continue
        call.bound.named[name] = Argument(None, argument.span)
        if not parser.language.catalog.profile.void_is_omitted:
            message = (
                f'since TVM 0.26, `{name}="{argument.value}"` gives a result of dtype void; '
                "pass `None` to keep the operand's dtype"
            )
            is_literal = isinstance(argument.span.node, ast.Constant)
            fix = PendingFix("Use `None`", ((argument.span, "None"),)) if is_literal else None
            parser.report(CHANGED_MEANING, message, argument.span, fix=fix)
