"""The arguments that TIR's nodes hold. An argument that is not listed here is taken to be dropped."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ir_parser.dialects.module.omissions import RULES
from ir_parser.ir.types import parse_dtype

_BUFFER = "shape dtype strides elem_offset scope align offset_factor layout allocated_addr buffer_name"
_TIR = {
    "serial parallel vectorized unroll": "start stop annotations step dtype",
    "thread_binding": "start stop thread annotations",
    "axis.remap": "kinds bindings",
    "sblock": "name no_realize",
    "Buffer buffer sblock_alloc_buffer": _BUFFER,
    "alloc_buffer alloc_local alloc_shared": f"{_BUFFER} annotations",
    "decl_buffer": f"{_BUFFER} data",
    "match_buffer": f"{_BUFFER} param",
    "attr": "attr_key value",
    "cluster_id cta_id cta_id_in_cluster cta_id_in_pair warpgroup_id warp_id": "extents dtype",
    "warp_id_in_wg lane_id thread_id thread_id_in_wg": "extents dtype",
}
_PARTLY_HELD = {
    f"T.{name}": frozenset(held.split()) for names, held in _TIR.items() for name in names.split()
}
_HELD = frozenset(
    f"T.{name}"
    for names in (
        "grid init where reads writes sblock_attr axis.spatial axis.reduce axis.scan axis.opaque",
        "local_scalar shared_scalar alloc_scalar buffer_store handle ptr Ptr buffer_var var Var meta_var",
        "bind Let func_attr evaluate Return While If Then Else Assert static_assert target",
        "min max floordiv floormod truncdiv truncmod shift_left shift_right ceildiv pow if_then_else",
        "bitwise_and bitwise_or bitwise_xor cast reinterpret address_of vscale IntImm FloatImm",
        "Add Sub Mul Div Mod FloorDiv FloorMod Min Max EQ NE LT LE GT GE And Or Not Select Cast",
        "Ramp Broadcast env_thread launch_thread device_entry",
    )
    for name in names.split()
) | {"tvm.tirx.const", "Expr:astype", "Var:astype", "Var:scope", "Var:vload", "Var:vstore"}


def _lost(builtin: str, arguments: Mapping[str, object]) -> Collection[str] | None:
    if builtin in _PARTLY_HELD:
        return arguments.keys() - _PARTLY_HELD[builtin]
    return () if builtin in _HELD or parse_dtype(builtin.removeprefix("T.")) else None


RULES.append(_lost)
