"""Recognises the differences in our IR that may not be differences in TVM's IR."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from itertools import takewhile

from ir_parser.ir.compare.pairing import Pair
from ir_parser.ir.expr import (
    Binary,
    Broadcast,
    Buffer,
    Call,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    Opaque,
    TensorLoad,
    TensorRegion,
    Unary,
)
from ir_parser.ir.fields import is_rewritten
from ir_parser.ir.node import Node, children
from ir_parser.ir.relax import Constant, RelaxCall, RelaxVar, Tuple
from ir_parser.ir.relax_types import TupleType
from ir_parser.ir.stmt import TilePrimitiveCall
from ir_parser.ir.types import DType

_VSCALE = ("tirx.vscale", "prim.vscale")
_ARITHMETIC = (Binary, Unary, Cast, Broadcast)
_PRECISION = {64: 0.0, 32: 2e-7, 16: 0.01}
_LOGICAL = ("And", "Or", "Not")


def may_be_alike(pair: Pair) -> bool:
    """Whether TVM may turn the two different values of this pair into the same IR."""
    sides = pair.left, pair.right
    if pair.field == "layout" or _is_rounding(pair) or _is_one_device(pair) or _is_stand_in(pair):
        return True
    if isinstance(pair.owner, RelaxCall) and any(outer.field == "attrs" for outer in pair.ancestry()):
        # An operator has a default for a setting that is absent, and converts one that is given.
        is_whole = None in sides and pair.field in ("axis", "axes")
        return isinstance(pair.left, Mapping) or (type(sides[0]) is not type(sides[1]) and not is_whole)
    if sides in (("", "void"), ("void", "")):
        return True
    if isinstance(pair.left, tuple | list) and _has_defaults(pair.owner):
        return True
    if pair.field == "op" and all(str(side).startswith("tirx.ptx.") for side in sides):
        # The modifiers of an instruction may also be given as trailing strings.
        return str(max(sides)).startswith(min(sides))
    if any(_is_scalable(outer.left) and _is_scalable(outer.right) for outer in pair.ancestry()):
        # TVM puts `T.vscale()` first.
        return True
    nodes = [outer.sides for outer in pair.ancestry() if isinstance(outer.left, Node)]
    if nodes and any(map(is_rewritten, nodes[0])) and len({getattr(side, "op", "") for side in nodes[0]}) > 1:
        return True
    around = takewhile(lambda both: _is_arithmetic(both[0]), nodes[1:])
    return any(may_be_reshaped(side) for both in (*nodes[:1], *around) for side in both)


def _has_defaults(call: object) -> bool:
    """Whether the node keeps only the arguments that were written, to which TVM adds the defaults."""
    return isinstance(call, Call | TilePrimitiveCall) and "." in call.op and ".call_" not in call.op


def _is_scalable(value: object) -> bool:
    factors = (value.a, value.b) if isinstance(value, Binary) and value.op == "Mul" else ()
    return any(isinstance(factor, Call) and factor.op in _VSCALE for factor in factors)


def _is_one_device(pair: Pair) -> bool:
    """Whether the sides may name one device, which TVM completes from the module's list of devices."""
    if pair.field not in ("vdevice", "dst_vdevice"):
        return False
    shorter, longer = sorted((str(pair.left or ""), str(pair.right or "")), key=len)
    return longer.startswith(shorter)


def _is_stand_in(pair: Pair) -> bool:
    """Whether TVM converts one side to the other's kind, such as a buffer to its region."""
    for one, other in ((pair.left, pair.right), (pair.right, pair.left)):
        # An intrinsic takes a buffer for all of it, for its first element, or for an array made of it.
        if isinstance(one, Buffer) and isinstance(other, TensorRegion | TensorLoad | Call):
            return True
        if isinstance(one, RelaxVar) and isinstance(other, Tuple) and not other.fields:
            # A variable that holds the empty tuple is inlined.
            return one.ty is None or (isinstance(one.ty, TupleType) and not one.ty.fields)
    return False


def _is_rounding(pair: Pair) -> bool:
    """Whether two numbers of a constant tensor may be one number in its dtype."""
    owner, sides = pair.owner, (pair.left, pair.right)
    dtype = (
        getattr(owner.ty, "dtype", None) if isinstance(owner, Constant) and pair.field == "value" else None
    )
    if not (isinstance(dtype, DType) and all(isinstance(side, int | float) for side in sides)):
        return False
    if not dtype.is_float:
        return dtype.code == "bool" or any(isinstance(side, float) for side in sides)
    tolerance = _PRECISION.get(dtype.bits, 0.5)
    return max(map(abs, sides)) > 1e300 or math.isclose(*sides, rel_tol=tolerance, abs_tol=tolerance**3)


def _is_arithmetic(value: object) -> bool:
    """Whether TVM may fold the node away, depending on its operands."""
    return isinstance(value, _ARITHMETIC) or (isinstance(value, Call) and value.op == "tirx.if_then_else")


def may_be_reshaped(value: object) -> bool:
    """Whether TVM may build other arithmetic than ours: by folding, simplifying or inserting casts."""
    pending, seen = [value], set()
    while pending:
        node = pending.pop()
        if not isinstance(node, Expr) or node in seen:
            continue
        seen.add(node)
        if isinstance(node, Opaque) or node.ty is None or _folds(node):
            return True
        if _is_arithmetic(node):
            pending += children(node)
    return False


def _folds(node: Expr) -> bool:
    if not isinstance(node, Binary | Unary):
        return False
    constants = [part for part in children(node) if isinstance(part, IntImm | FloatImm)]
    if node.op == "Sub" and isinstance(node.span.node, ast.Call | ast.Slice | ast.Tuple):
        # An extent that is the difference of two bounds goes through TVM's simplifier.
        return True
    if len(constants) == (2 if isinstance(node, Binary) else 1) or (constants and node.op in _LOGICAL):
        return True
    is_linear = node.op in ("Add", "Sub", "Mul", "Div")
    identity = (0,) if node.op in ("Add", "Sub") else (0, 1)
    return is_linear and any(isinstance(part, FloatImm) and part.value in identity for part in constants)
