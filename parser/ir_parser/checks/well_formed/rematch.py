"""Explains a buffer that is undefined because its handle was matched to another buffer afterwards."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.module.rules import UNBOUND_VARIABLE
from ir_parser.ir.expr import Buffer
from ir_parser.ir.stmt import PrimFunc


def _handle_of(buffer: Buffer) -> str | None:
    match buffer.ty.span.node:
        case ast.Call(func=ast.Attribute(attr="match_buffer"), args=[ast.Name(id=handle), *_]):
            return handle
    return None


def matched_again(function: PrimFunc, lost: Buffer) -> Finding | None:
    """Blame the later match. TVM accepts it, but only if nothing uses the earlier buffer."""
    handle = _handle_of(lost)
    for param in function.params if handle else ():
        if isinstance(param, Buffer) and _handle_of(param) == handle:
            message = f"`{handle}` is matched to `{lost.name}` already, and a handle has only one buffer"
            return Finding(UNBOUND_VARIABLE, message, param.ty.span, ((lost.span, "matched here"),), lost)
    return None
