"""Which arguments of which builtins the IR holds. Whatever is not listed here is taken to be dropped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ir_parser.diagnostics.model import Severity
from ir_parser.ir.omission import Omission
from ir_parser.ir.types import parse_dtype
from ir_parser.script.parser import Parser
from ir_parser.script.state import ParseState
from ir_parser.script.values import Unknown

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
_DROPPED_IN_RELAX = {
    "R.emit_te": None,
    "R.dist.const": None,
    "R.Callable": "derive_func",
    "R.Prim": "value",
    **dict.fromkeys(["R.call_tir", "R.call_tir_inplace", "R.call_tir_with_grad"], "tir_vars"),
    **dict.fromkeys(["R.dist.call_tir", "R.dist.call_tir_local_view"], "tir_vars"),
    "R.ExternFunc": "ty",
}
"""Relax's nodes hold every argument but these. None means all."""


class _Compacted(Omission):
    """One that `dropped` has returned. A replayed statement brings these."""

    __slots__ = ()


def omissions_of(parser: Parser) -> tuple[Omission, ...]:
    """Return what the IR of a function that has just been parsed does not hold."""
    errors = [finding for finding in parser.unit.record.findings if finding.rule.severity is Severity.ERROR]
    problem = "has an error, so TVM builds no IR to compare"
    gaps = [Omission(finding.span, problem, is_mistake=True) for finding in errors[:1]]
    if fragment_damage := parser.origin.fragment.damaged:
        gaps.append(Omission(parser.line(min(fragment_damage)), "has a syntax error", is_mistake=True))
    return (*gaps, *dropped(parser.omissions))


def compact_omissions(parser: ParseState, escaped: int, omitted: int) -> None:
    """Boil down the omissions that a step left, so that a replay need not."""
    parser.omissions[omitted:] = dropped(parser.omissions[omitted:])


def dropped(calls: Iterable[Omission]) -> list[Omission]:
    """Keep the gaps, and of each call the arguments that no node holds."""
    kept: list[Omission] = []
    for call in calls:
        if type(call) is _Compacted:
            kept.append(call)
            continue
        arguments = None if call.arguments is None else _unheld(call.what, call.arguments)
        if arguments is not None or call.is_gap:
            kept.append(_Compacted(*call._replace(arguments=arguments)))
    return kept


def _unheld(builtin: str, arguments: Mapping[str, object]) -> Mapping[str, object] | None:
    """An Unknown argument is never held: a rule may have put a default in its place."""
    lost: Iterable[str | None]
    if builtin in _PARTLY_HELD:
        lost = arguments.keys() - _PARTLY_HELD[builtin]
    elif builtin in _HELD or parse_dtype(builtin.removeprefix("T.")):
        lost = ()
    elif builtin.startswith("R.") and _DROPPED_IN_RELAX.get(builtin, "") is not None:
        lost = _DROPPED_IN_RELAX.get(builtin), "vdevice" if _is_abridged(arguments.get("vdevice")) else None
    else:
        return arguments
    found = {
        name: value
        for name, value in arguments.items()
        if (name in lost and value is not None) or (_is_unknown(value) and name != "name")
    }
    return found or None


def _is_unknown(value: object) -> bool:
    return any(isinstance(item, Unknown) for item in (value if isinstance(value, list) else (value,)))


def _is_abridged(device: object) -> bool:
    """Whether a tensor's type keeps less of a device than was written."""
    return not isinstance(device, str) or device.startswith("vdevice") or device.count(":") > 1
