"""Roles, each of which runs the body of a `with` statement in some warps only."""

from __future__ import annotations

from ir_parser.dialects.tir.builder import TirScope
from ir_parser.dialects.tir.builtins.control import IfScope
from ir_parser.dialects.tir.lang.objects import Emitter, constructor
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import Expr
from ir_parser.ir.span import Span
from ir_parser.script.frames import ScopeKind
from ir_parser.script.values import Value


@constructor(
    {
        "WarpRole": "With `with`, runs its body in one warp, and may set the warp's registers.",
        "WarpgroupRole": "With `with`, runs its body in some warpgroups, and may set their registers.",
    }
)
def _role(made: Emitter) -> Value:
    class_name = made.call.entry.name.rpartition(".")[2]
    unit = "warp_id" if class_name == "WarpRole" else "wg_id"
    own, wanted = made.call[f"{unit}_var"], made.call[f"{unit}_val"]
    if isinstance(wanted.value, tuple) and len(wanted.value) == 2:
        start, stop = wanted.items()
        condition = made.op("BitwiseAnd", made.op("LE", start, own), made.op("LT", own, stop))
    else:
        condition = made.op("EQ", own, wanted)
    return made.new(class_name, _condition=condition, regs=made.call["regs"].value)


def scope_of(value: Value, span: Span) -> TirScope | None:
    """Return a new scope for a role that is being entered."""
    condition = value.fields.get("_condition") if isinstance(value, LibraryObject) else None
    return IfScope(span, ScopeKind.BRANCH, condition) if isinstance(condition, Expr) else None
