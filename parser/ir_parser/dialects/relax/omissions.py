"""The arguments that Relax's nodes do not hold."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ir_parser.dialects.module.omissions import RULES

_DROPPED = {
    "R.emit_te": None,
    "R.dist.const": None,
    "R.Callable": "derive_func",
    "R.Prim": "value",
    **dict.fromkeys(["R.call_tir", "R.call_tir_inplace", "R.call_tir_with_grad"], "tir_vars"),
    **dict.fromkeys(["R.dist.call_tir", "R.dist.call_tir_local_view"], "tir_vars"),
    "R.ExternFunc": "ty",
}
"""The arguments of each builtin that Relax's nodes do not hold. None means all of them."""


def _lost(builtin: str, arguments: Mapping[str, object]) -> Collection[str | None] | None:
    if not builtin.startswith("R.") or _DROPPED.get(builtin, "") is None:
        return None
    return _DROPPED.get(builtin), "vdevice" if _is_abridged(arguments.get("vdevice")) else None


def _is_abridged(device: object) -> bool:
    """Whether a tensor's type keeps less of a device than was written."""
    return not isinstance(device, str) or device.startswith("vdevice") or device.count(":") > 1


RULES.append(_lost)
