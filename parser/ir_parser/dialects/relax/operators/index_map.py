"""`R.layout_transform`, whose shape follows from a function of the indices."""

from __future__ import annotations

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import Atom, Integer, Polynomial, as_atom, floordiv, product, total, unknown
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.types import INT64
from ir_parser.script.binder import Arguments
from ir_parser.script.python import calls
from ir_parser.script.values import Argument, Function

_Extents = dict[object, Integer]


def _last(value: Integer, extents: _Extents) -> Integer:
    """Return the greatest value of a sum of distinct indices, their quotients and remainders."""
    if isinstance(value, int):
        return value
    return total(
        factor * product(_last_of(atom, extents) for atom in monomial.atoms)
        if factor > 0 and monomial.atoms
        else unknown()
        for monomial, factor in value.terms.items()
    )


def _last_of(atom: Atom, extents: _Extents) -> Integer:
    if atom.head in extents:
        return extents[atom.head] - 1
    if atom.head in ("FloorDiv", "FloorMod") and isinstance(by := atom.operands[1], int) and by > 0:
        last = _last(atom.operands[0], extents)
        if atom.head == "FloorDiv":
            return floordiv(last, by)
        # TVM pads an index that is split, so only a short one that is not plain is in doubt.
        if as_atom(atom.operands[0]) or (isinstance(last, int) and last >= by):
            return by - 1
    return unknown()


def _extent(index: Expr, extents: _Extents) -> Integer:
    value = to_integer(index)
    return _last(value, extents) + 1 if isinstance(value, Polynomial) or value == 0 else unknown()


@family({"layout_transform": "Moves each element to the indices that a function gives for its own."}, tensor)
def _layout_transform(site: OperatorCall, x: Tensor) -> Result:
    pad = site["pad_value"]
    if isinstance(pad, Expr) and pad.dtype and x.dtype and pad.dtype != x.dtype:
        message = f"`pad_value` is {pad.dtype}, but {x.name} is {x.dtype}"
        raise Fault(rules.OPERAND_DTYPE, message, site.call["pad_value"].span)
    function, span = site.call["index_map"]
    if not isinstance(function, Function):
        return x.ranked(None)
    parameters = function.node.args
    if parameters.vararg or parameters.kwonlyargs or parameters.posonlyargs:
        return x.ranked(None)
    indices = [Var(span, INT64, parameter.arg) for parameter in parameters.args]
    if x.ndim not in (None, len(indices)):
        raise site.fault("index_map", f"takes {count(len(indices), 'index', 'indices')}, but {x}")
    arguments = Arguments([Argument(index, span) for index in indices])
    mapped = calls.call(site.call.parser, function, arguments, span)
    if not isinstance(mapped, tuple | list):
        return x.ranked(None)
    if numbers := [index for index in mapped if isinstance(index, int)]:
        raise site.fault("index_map", f"must give expressions; write `T.int64({numbers[0]})`")
    if not all(isinstance(index, Expr) for index in mapped):
        return x.ranked(None)
    extents: _Extents = dict(zip(indices, x.extents(len(indices)), strict=True))
    return x.derived(_extent(index, extents) for index in mapped)
