"""What operators ask of their operands. Each check raises a fault, and passes what is unknown."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.affine.polynomial import Integer, differ, floormod, is_known, unknown
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor
from ir_parser.ir.types import DType


def shape_fault(message: str, guilty: Tensor) -> Fault:
    return Fault(rules.OPERAND_SHAPE, message, guilty.span)


def clash(a: Tensor, b: Tensor, problem: str) -> Fault:
    return shape_fault(f"{a} and {b}: {problem}", b)


def _lack(x: Tensor, part: str) -> Fault:
    return shape_fault(
        f"{x.name} has no known {part}, which is needed here; give it one with `R.match_cast`", x
    )


def known_rank(*operands: Tensor) -> None:
    for x in operands:
        if x.exact and x.ndim is None:
            raise _lack(x, "rank")


def known_shape(*operands: Tensor) -> None:
    for x in operands:
        if x.exact and x.shape is None:
            raise _lack(x, "shape")


def rank(x: Tensor, ndim: int, reason: str = "") -> None:
    if x.ndim is not None and x.ndim != ndim:
        raise shape_fault(f"{x}, but must have {count(ndim, 'dimension')}{reason and ' '}{reason}", x)


def least_rank(x: Tensor, ndim: int) -> None:
    if x.ndim is not None and x.ndim < ndim:
        raise shape_fault(f"{x}, but must have at least {count(ndim, 'dimension')}", x)


def same_rank(*operands: Tensor) -> int | None:
    known = [x for x in operands if x.ndim is not None]
    for other in known[1:]:
        if other.ndim != known[0].ndim:
            raise clash(known[0], other, "they must have the same number of dimensions")
    return known[0].ndim if known else None


def equal(a: Tensor, first: Integer, b: Tensor, second: Integer, what: str = "extents") -> None:
    if differ(first, second):
        raise clash(a, b, f"the {what} {a.show(first)} and {b.show(second)} differ")


def same_extents(a: Tensor, b: Tensor, but: int | None = None) -> None:
    """Check that two tensors of one rank have equal extents along every axis but one."""
    for axis, (first, second) in enumerate(zip(a.shape or (), b.shape or (), strict=False)):
        if axis != but and differ(first, second):
            raise clash(a, b, f"the extents {a.show(first)} and {b.show(second)} of axis {axis} differ")


def extent(x: Tensor, axis: int, wanted: Integer, reason: str = "") -> None:
    if x.shape and differ(x.shape[axis], wanted):
        problem = f"the extent of axis {axis} must be {x.show(wanted)}{reason and ', '}{reason}"
        raise shape_fault(f"{x}, but {problem}", x)


def constant_extent(x: Tensor, axis: int, wanted: Integer, reason: str = "") -> None:
    """Check an extent that TVM compares only if both it and the wanted one are constants."""
    if x.shape and isinstance(x.shape[axis], int) and isinstance(wanted, int):
        extent(x, axis, wanted, reason)


def shape(x: Tensor, wanted: Extents, reason: str) -> None:
    if x.ndim is None or (x.ndim == len(wanted) and not any(map(differ, x.shape or (), wanted))):
        return
    raise shape_fault(f"{x}, but must have shape {x.show_shape(wanted)}, {reason}", x)


def divisible(x: Tensor, value: Integer, divisor: Integer, what: str, parts: str) -> None:
    if differ(floormod(value, divisor), 0):
        problem = f"its {x.show(value)} {what} cannot be divided evenly among {x.show(divisor)} {parts}"
        raise shape_fault(f"{x}: {problem}", x)


def undecided(a: Integer, b: Integer) -> bool:
    """Whether TVM can prove neither that two extents are equal nor that they differ."""
    return a != b and not differ(a, b) and is_known(a) and is_known(b)


def _dtype_fault(x: Tensor, wanted: str) -> Fault:
    return Fault(rules.OPERAND_DTYPE, f"{x.name} is {x.dtype}, but must be {wanted}", x.span)


def floating(x: Tensor, *, bfloat: bool = True) -> None:
    if x.dtype and x.dtype.code != "float" and not (bfloat and x.dtype.code == "bfloat"):
        wanted = "float16, float32 or float64" if x.dtype.is_float else "floating-point"
        raise _dtype_fault(x, f"{wanted}; convert it with `R.astype`")


def integral(x: Tensor, *, unsigned: bool = True) -> None:
    if x.dtype and x.dtype.code != "int" and not (unsigned and x.dtype.code == "uint"):
        raise _dtype_fault(x, "of an integer dtype" if unsigned else "of a signed integer dtype")


def dtype(x: Tensor, *names: str) -> None:
    if x.dtype and str(x.dtype) not in names:
        raise _dtype_fault(x, " or ".join(filter(None, [", ".join(names[:-1]), names[-1]])))


def same_dtype(*operands: Tensor) -> DType | None:
    """Return the dtype of all the operands, if each has one."""
    known = [x for x in operands if x.dtype]
    for other in known[1:]:
        if other.dtype != known[0].dtype:
            found = f"{known[0].name} is {known[0].dtype} and {other.name} is {other.dtype}"
            message = f"{found}: they must have one dtype; convert one with `R.astype`"
            raise Fault(rules.OPERAND_DTYPE, message, other.span)
    return known[0].dtype if len(known) == len(operands) else None


def identical_dtype(*operands: Tensor) -> None:
    """Require that all operands have the same dtype. A missing dtype differs from a known one."""
    same_dtype(*operands)
    typed = next((x for x in operands if x.dtype), None)
    for x in operands:
        if typed and x.exact and x.dtype is None:
            message = f"{x.name} has no dtype, but must be {typed.dtype} like {typed.name}"
            raise Fault(rules.OPERAND_DTYPE, message, x.span)


def arithmetic_dtype(a: Tensor, b: Tensor) -> DType | None:
    """Return the dtype of an arithmetic result. Any dtype may meet bool, and the left operand decides."""
    if a.dtype is None or b.dtype is None:
        return None
    return a.dtype if a.dtype == b.dtype or "bool" in (a.dtype.code, b.dtype.code) else same_dtype(a, b)


def _device(vdevice: str) -> tuple[str, str]:
    kind, index, *_ = *vdevice.split(":"), "0"
    return kind, index


def same_device(a: Tensor, b: Tensor) -> str | None:
    if a.vdevice and b.vdevice and a.vdevice != b.vdevice:
        first, second = _device(a.vdevice), _device(b.vdevice)
        # "vdevice:1" counts through all the module's devices, so it may be another name for either.
        if first != second and (first[0] == "vdevice") == (second[0] == "vdevice"):
            found = f'{a.name} is on "{a.vdevice}" and {b.name} is on "{b.vdevice}"'
            raise Fault(rules.OPERAND_KIND, f"{found}: move one with `R.to_vdevice`", b.span)
    return a.vdevice or b.vdevice


def shared_device(operands: Sequence[Tensor]) -> str | None:
    """Return the operands' device if they have only one, for an operator that accepts several."""
    devices = {x.vdevice for x in operands if x.vdevice}
    return devices.pop() if len(devices) == 1 else None


def broadcast(a: Tensor, first: Extents, b: Tensor, second: Extents) -> Extents | None:
    """Broadcast some extents of two tensors. TVM gives up at the last pair that it cannot decide."""
    if first == second:
        return first
    result: list[Integer] = []
    is_sure = True
    for left, right in zip(reversed(first), reversed(second), strict=False):
        if left == 1 or right == 1 or left == right:
            result.append(right if left == 1 else left)
        elif is_sure and isinstance(left, int) and isinstance(right, int):
            raise clash(a, b, f"the extents {left} and {right} cannot be broadcast together")
        elif is_known(left) and is_known(right):
            return None
        else:
            is_sure = False
            result.append(next((side for side in (left, right) if isinstance(side, int)), None) or unknown())
    longer = max(first, second, key=len)
    return (*longer[: len(longer) - len(result)], *reversed(result))


def broadcast_tensors(a: Tensor, b: Tensor) -> Tensor:
    """Return `a` with the shape that it has when broadcast with `b`."""
    if a.shape is not None and b.shape is not None:
        shape = broadcast(a, a.shape, b, b.shape)
        if shape is not None:
            return a.shaped(shape)
    return a.ranked(None if a.ndim is None or b.ndim is None else max(a.ndim, b.ndim))
