"""The arguments of this dialect's own builtins that the IR holds, for comparing two scripts."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ir_parser.catalog.releases.changes import DTYPE_FIRST
from ir_parser.dialects.module.omissions import RULES

_HELD = {
    "T.Tensor": "shape dtype scope align data_alignment layout strides elem_offset offset_factor",
    "T.alloc_tensor": "ty_args annotations shape dtype scope",
    "T.decl_tensor": "ty_args data shape dtype scope",
    "T.cuda.LaunchConfig": "grid block",
    "T.device_entry": "launch",
    "T.Call": "op args ty",
    **dict.fromkeys(DTYPE_FIRST, "func_name name x * ty"),
    **dict.fromkeys(["T.dynamic", "I.dynamic"], "name dtype"),
    **dict.fromkeys(["T.cuda.block_idx", "T.cuda.thread_idx"], "axis"),
    **dict.fromkeys(["T.sblock_alloc_tensor", "T.match_tensor"], "param shape dtype scope"),
    "T.assign": "dst value",
    "T.tensor_store": "dest indices value",
    "T.tensor_data_ptr": "tensor",
    "T.select": "condition true_value false_value",
}
_PLAIN_LAUNCH = {
    "cuda.kernel_attrs": {},
    "cuda.launch_fields": [f"{part}.{axis}" for part in ("grid", "block") for axis in "xyz"],
}


def _lost(builtin: str, arguments: Mapping[str, object]) -> Collection[str] | None:
    if builtin == "T.device_entry" and arguments.get("attrs") == _PLAIN_LAUNCH:
        return ()
    is_old_form = builtin in DTYPE_FIRST and "ty" not in arguments
    return arguments.keys() - _HELD[builtin].split() if builtin in _HELD and not is_old_form else None


RULES.insert(0, _lost)
