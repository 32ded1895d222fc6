"""Whether a value can be an operand of a PTX instruction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple


class PtxOperand(NamedTuple):
    """What is known of an argument."""

    text: str
    kind: Literal["element", "expression", "pointer", "int", "float", "bool", "unknown"]
    detail: str | None = None
    """The dtype of an element or expression, or the memory scope of a pointer."""


def either(options: Sequence[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last


def group_problem(name: str, accepted: str, group: Sequence[PtxOperand]) -> tuple[int, str] | None:
    """Return the first argument of a register group that does not fit, and why."""
    kind, *words = accepted.split()
    for index, operand in enumerate(group):
        wanted = None if operand.kind == "unknown" else _unmet(kind, words, operand)
        if wanted:
            found = f", not {operand.detail}" if operand.detail and "writable" not in wanted else ""
            return index, f"`{operand.text}` is the operand `{name}`, which must be {wanted}{found}"
    return _mixture_problem(name, words, group) if kind in ("value", "destination") else None


def _mixture_problem(name: str, dtypes: Sequence[str], group: Sequence[PtxOperand]) -> tuple[int, str] | None:
    """Check that the registers of a group have one dtype. Python numbers take that dtype."""
    registers = [operand for operand in group if operand.kind not in ("int", "float", "bool")]
    if not all(operand.detail and operand.kind != "pointer" for operand in registers):
        return None
    dtype = registers[0].detail if registers else dtypes[0]
    for index, operand in enumerate(group):
        if operand.detail not in (None, dtype):
            return index, f"the registers of `{name}` must share one dtype, not {dtype} and {operand.detail}"
        if operand.kind == "float" and not str(dtype).startswith("float"):
            return index, f"write `{operand.text}` with its dtype, as in `T.{dtypes[-1]}({operand.text})`"
    return None


def _unmet(kind: str, words: Sequence[str], operand: PtxOperand) -> str | None:
    """Return what the operand should have been, if it surely is not."""
    is_number = operand.kind in ("element", "expression")
    dtype = operand.detail if is_number else None
    match kind:
        case "destination" if operand.kind != "element":
            return "writable: a mutable scalar or an element of a buffer"
        case "destination" | "value" if dtype and dtype not in words:
            return either(words)
        case "predicate" if operand.kind == "int" or dtype not in (None, "bool"):
            return "a bool, or wrapped in `T.ptx.pred`"
        case "pointer" if operand.kind != "pointer":
            return "a pointer"
        case "address":
            return _unmet_address(words[0], operand, is_number and dtype is None)
    return None


def _unmet_address(space: str, operand: PtxOperand, is_unsure: bool) -> str | None:
    if operand.kind == "pointer":
        if space == "generic" and (operand.detail or "").startswith("shared"):
            return "a pointer to global or local memory"
        return "a uint32 address in tensor memory" if space == "tmem" else None
    integer = "uint64" if space == "generic" else "uint32"
    if is_unsure or operand.detail == integer:
        return None
    return "a uint32 address in tensor memory" if space == "tmem" else f"a pointer or a {integer}"
