"""Finds shapes that can never agree, in places where TVM does not check or cannot prove it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.expressions import to_expr, to_integer
from ir_parser.affine.polynomial import Integer, product, variables
from ir_parser.affine.sizes import LEAST, never_equal
from ir_parser.checks.relax import rules
from ir_parser.checks.relax.graph import CALL_TIR, bindings_in
from ir_parser.checks.requirements import graphs
from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.relax.operators.broadcast import BINARY
from ir_parser.dialects.relax.relations import conflict
from ir_parser.ir.expr import Expr, IntImm, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.printer import show, show_shape
from ir_parser.ir.relax import MatchCast, RelaxCall, RelaxFunction, VarBinding
from ir_parser.ir.relax_types import FuncType, RelaxType, Shape, ShapeType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.script.binder import callee_text

Pairs = Iterable[tuple[Expr, Expr]]


def check(root: Node) -> Iterator[Finding]:
    if not isinstance(root, RelaxFunction):
        return
    yield from _result(root)
    for binding in bindings_in(root.body):
        yield from _binding(binding)


@per_statement
def _binding(binding: VarBinding) -> list[Finding]:
    found: list[Finding] = []
    if isinstance(binding.value, RelaxFunction):
        found += _result(binding.value)
    # A call without a type is unknown, or has been blamed.
    if isinstance(binding.value, RelaxCall) and binding.value.ty:
        found += _call(binding.value)
    if binding.var.ty is not binding.value.ty:
        found += _annotation(binding)
    return found


def _witness(a: Integer, b: Integer) -> str:
    """Return the end of a message, with values for which two sizes differ."""
    heads = sorted((head for head in variables(a, b) if isinstance(head, Var)), key=lambda var: var.name)
    if not heads or len(heads) < len(variables(a, b)):
        return ""
    point = dict.fromkeys(variables(a, b), LEAST)
    given = ", ".join(f"{var.name} = {LEAST}" for var in heads)
    return f" ({evaluate(a, point)} and {evaluate(b, point)} when {given})"


def _differ(first: Expr, second: Expr) -> bool:
    return first is not second and never_equal(to_integer(first), to_integer(second))


def _differ_unseen(first: Expr, second: Expr) -> bool:
    """Whether two extents differ, unless both are constants, which the parser has already reported."""
    return not (isinstance(first, IntImm) and isinstance(second, IntImm)) and _differ(first, second)


def _contradiction(
    expected: RelaxType | None, found: RelaxType | None, differ: Callable[[Expr, Expr], bool]
) -> str | None:
    witnesses = []

    def noting(first: Expr, second: Expr) -> bool:
        if differ(first, second):
            witnesses.append(_witness(to_integer(first), to_integer(second)))
        return bool(witnesses)

    reason = conflict(expected, found, noting)
    return reason and reason + "".join(witnesses)


def _result(function: RelaxFunction) -> Iterator[Finding]:
    origin, found = function.span.origin, function.body.ty
    node = origin.fragment.body[0]
    annotation = node.returns if isinstance(node, ast.FunctionDef) else None
    if annotation and (reason := _contradiction(function.declared_ty, found, _differ)):
        message = f"the annotation says {function.declared_ty} but the body gives {found}: {reason}"
        if isinstance(annotation, ast.Attribute) and isinstance(function.declared_ty, TupleType):
            message += "; without arguments, it is the empty tuple"
        given = function.body.body.span, "the result"
        yield Finding(rules.RETURN_TYPE, message, Span(origin, annotation), (given,))


def _annotation(binding: VarBinding) -> Iterator[Finding]:
    expected, found = binding.var.ty, binding.value.ty
    if not conflict(expected, found) and (reason := _contradiction(expected, found, _differ_unseen)):
        claim = "the cast is to" if isinstance(binding, MatchCast) else "the annotation says"
        yield Finding(
            rules.EXTENT_MISMATCH, f"{claim} {expected} but the value is {found}: {reason}", binding.span
        )


def _shape(ty: RelaxType | None) -> Shape | None:
    if isinstance(ty, TensorType):
        return ty.shape if ty.placement is None else None
    return ty.values if isinstance(ty, ShapeType) else None


def _call(call: RelaxCall) -> Iterator[Finding]:
    types = [arg.ty for arg in call.args]
    if not isinstance(call.op, str):
        yield from _passed(call, call.op.ty, types, callee_text(call.span))
    elif call.op in CALL_TIR:
        if isinstance(types[1], TupleType):
            yield from _passed(call, types[0], types[1].fields, call.args[0].span.text())
    elif call.op == "relax.reshape":
        yield from _reshape(call, *map(_shape, types))
    elif pair_up := _OPERATORS.get(call.op.removeprefix("relax.")):
        operands = types[0].fields if isinstance(types[0], TupleType) else types
        shapes = [shape for ty in operands if (shape := _shape(ty)) is not None]
        for one, other in combinations(shapes[:_MOST_OPERANDS], 2):
            if clash := next((pair for pair in pair_up(call, one, other) if _differ_unseen(*pair)), None):
                first, second = clash
                witness = _witness(to_integer(first), to_integer(second))
                message = (
                    f"the shapes {show_shape(one)} and {show_shape(other)} need {show(first)} and "
                    f"{show(second)} to be equal, but they differ{witness}"
                )
                yield Finding(rules.EXTENT_MISMATCH, message, call.span)
                return
        # Where broadcasting is in doubt, the result has no shape, and the compiler refuses the call.
        if _shape(call.ty) is not None and len(shapes) == len(operands) > 1:
            for other in shapes[1:_MOST_OPERANDS]:
                pairs = (*pair_up(call, shapes[0], other),)
                reason = f"the shapes {show_shape(shapes[0])} and {show_shape(other)} do not fit otherwise"
                if found := graphs.must_equal(call, pairs, reason, other):
                    yield found
                    return


def _reshape(call: RelaxCall, old: Shape | None, new: Shape | None) -> Iterator[Finding]:
    if old is None or new is None:
        return
    before, after = (product(map(to_integer, shape)) for shape in (old, new))
    if never_equal(before, after) and _shape(call.ty) is not None:
        had, has = (show(to_expr(size, call.span)) for size in (before, after))
        message = (
            f"{show_shape(old)} has {had} elements but {show_shape(new)} holds {has}{_witness(before, after)}"
        )
        yield Finding(rules.RESHAPE_SIZE, message, call.span)
    elif _shape(call.ty) is not None:
        yield from filter(None, [graphs.same_size(call, old, new)])


def _passed(
    call: RelaxCall, callee: RelaxType | None, arguments: Sequence[RelaxType | None], name: str
) -> Iterator[Finding]:
    """Check that the arguments give each symbolic size of the callee one and the same value."""
    typed = [*zip(callee.params or (), arguments, strict=False)] if isinstance(callee, FuncType) else []
    if any(conflict(param, argument) for param, argument in typed):
        return
    extents = [
        (index, wanted, given)
        for index, (param, argument) in enumerate(typed)
        for wanted, given in _corresponding(param, argument)
    ]
    values: dict[Var, Expr] = {}
    for _, wanted, given in extents:
        if isinstance(wanted, Var):
            values.setdefault(wanted, given)
    for index, wanted, given in extents:
        if not variables(to_integer(wanted)) <= values.keys():
            continue
        needed, found = to_integer(wanted, values), to_integer(given)
        if never_equal(needed, found):
            here = "" if isinstance(wanted, IntImm) else f", which is {show(to_expr(needed, call.span))} here"
            message = (
                f"`{name}` takes {typed[index][0]} as argument {index + 1}, but is given {typed[index][1]}: "
                f"{show(given)} is not {show(wanted)}{here}{_witness(found, needed)}"
            )
            yield Finding(rules.EXTENT_MISMATCH, message, call.span)
            return
    for index, wanted, given in extents:
        if variables(to_integer(wanted)) <= values.keys():
            pair = to_expr(to_integer(wanted, values), call.span), given
            reason = f"`{name}` takes {typed[index][0]} as argument {index + 1}"
            if unstated := graphs.must_equal(call, [pair], reason, _shape(typed[index][1])):
                yield unstated
                return


def _corresponding(param: RelaxType | None, argument: RelaxType | None) -> Pairs:
    if isinstance(param, TupleType) and isinstance(argument, TupleType):
        return [
            pair
            for both in zip(param.fields, argument.fields, strict=False)
            for pair in _corresponding(*both)
        ]
    return zip(_shape(param) or (), _shape(argument) or (), strict=False)


def _may_stretch(extent: Expr) -> bool:
    """Whether an extent can be 1, and so broadcast, as `n // 4` can."""
    return not never_equal(to_integer(extent), 1)


def _broadcast(call: RelaxCall, one: Shape, other: Shape) -> Pairs:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return (pair for pair in pairs if pair[0] is not pair[1] and not any(map(_may_stretch, pair)))


def _stretched(call: RelaxCall, source: Shape, target: Shape) -> Pairs:
    pairs = zip(reversed(source), reversed(target), strict=False)
    return (pair for pair in pairs if not _may_stretch(pair[0]))


def _contracted(call: RelaxCall, left: Shape, right: Shape) -> Pairs:
    return (*zip(left[-1:], right[-2:][:1], strict=False), *_broadcast(call, left[:-2], right[:-2]))


def _aligned(call: RelaxCall, one: Shape, other: Shape) -> Pairs:
    return zip(one, other, strict=False)


def _joined(call: RelaxCall, one: Shape, other: Shape) -> Pairs:
    axis = call.attrs.get("axis")
    pairs = enumerate(zip(one, other, strict=False))
    return (pair for index, pair in pairs if isinstance(axis, int) and index != axis % len(one))


_MOST_OPERANDS = 8
_OPERATORS: dict[str, Callable[[RelaxCall, Shape, Shape], Pairs]] = {
    **dict.fromkeys((*BINARY, "where"), _broadcast),
    "broadcast_to": _stretched,
    "matmul": _contracted,
    "ewise_fma": _aligned,
    "stack": _aligned,
    "concat": _joined,
}
"""For each operator, the extents of two operands that must be equal."""
