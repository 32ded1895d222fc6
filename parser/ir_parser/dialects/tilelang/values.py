"""TileLang's own values. Its expressions, regions and statements are TIR's."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir_parser.ir.expr import Buffer, Call, Expr, Opaque, Select, TensorLoad, Var
from ir_parser.ir.kinds import Kind, NameKind
from ir_parser.ir.node import NOTE, Node, children, walk
from ir_parser.script.values import Unknown, Value

GLOBAL = "global"
SHARED = ("shared", "shared.dyn")
FRAGMENT = "local.fragment"
LOCAL = "local"
REDUCER = "local.reducer"

REDUCER_OPERATIONS = ("sum", "max", "min", "bitand", "bitor", "bitxor")
_UNIFORM = (NameKind.LOOP_VARIABLE, NameKind.BLOCK_INDEX, NameKind.PARAMETER, NameKind.DYNAMIC_EXTENT)
_MOST_NODES = 64


class TileLangScopeKind(Kind):
    KERNEL = "kernel"
    WARP_GROUP = "warp group"


class Dtype(str):
    """A dtype such as `T.float16`. It is a string, and calling it casts a value."""

    ir_class = "str"

    __slots__ = ()


@dataclass(eq=False, slots=True)
class Tile(Buffer):
    """A buffer of any scope. It keeps the source text of a shape or dtype that cannot be known."""

    ir_class = "Buffer"

    spelt_shape: str = field(default="?", metadata=NOTE)
    spelt_dtype: str = field(default="?", metadata=NOTE)
    viewed: Buffer | None = field(default=None, metadata=NOTE)
    """For a view, the buffer whose memory it shares."""
    holders: int | None = field(default=None, metadata=NOTE)
    """For a buffer in registers, the number of threads among which it is divided."""


def memory_of(buffer: Buffer) -> Buffer:
    return (buffer.viewed if isinstance(buffer, Tile) else None) or buffer


def dtype_of(buffer: Buffer) -> Value:
    if buffer.ty.dtype:
        return Dtype(buffer.ty.dtype)
    return Unknown(buffer.spelt_dtype if isinstance(buffer, Tile) else "")


def variable_in(value: Value) -> Buffer | None:
    """Return the buffer behind a name from `T.alloc_var`."""
    return value.source if isinstance(value, TensorLoad) and value.source.kind is NameKind.SCALAR else None


def is_uniform(condition: Expr) -> bool:
    """Whether a condition is surely the same in every thread of a block."""
    return not any(
        isinstance(part, Call | TensorLoad | Opaque)
        or (isinstance(part, Var) and part.role.kind not in _UNIFORM)
        for part in walk([condition])
    )


def is_device_value(value: Value) -> bool:
    """Whether a value is surely an expression. One of only Unknown parts may be a Python number."""
    pending: list[Node] = [value] if isinstance(value, Expr) else []
    for _ in range(_MOST_NODES):
        if not pending:
            break
        match pending.pop():
            case Var() | TensorLoad():
                return True
            case Call(op="tirx.if_then_else", args=(condition, *_)) | Select(condition=condition):
                pending.append(condition)
            case Call(op=op) if op.startswith("tl."):
                return True
            case node if not isinstance(node, Opaque):
                pending += children(node)
    return False
