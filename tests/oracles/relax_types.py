"""TVM's type for each generated call, and ours, in one plain form that can be compared."""

import operator

from ir_parser import Severity, analyze
from ir_parser.ir import expr, relax_types
from ir_parser.ir.types import DType
from oracles import real_tvm, worker

POINTS = [{"n": 12, "m": 6}, {"n": 5, "m": 7}, {"n": 1, "m": 2}]
"""Symbolic extents are compared by their values at these points."""

_FOLDS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "Div": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": min,
    "Max": max,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "EQ": operator.eq,
}


def _value(node, point):
    """Evaluate an expression of either IR, whose nodes have the same names. None if it is opaque."""
    kind = node.op if isinstance(node, expr.Binary) else type(node).__name__
    if kind == "IntImm":
        return node.value
    if kind == "Var":
        return point[node.name]
    if kind in _FOLDS:
        a, b = _value(node.a, point), _value(node.b, point)
        return None if a is None or b is None or (b == 0 and "Div" in kind) else _FOLDS[kind](a, b)
    if kind in ("Call", "Select") and not isinstance(node, expr.Expr):
        parts = [node.condition, node.true_value, node.false_value] if kind == "Select" else node.args
        if len(parts) == 3 and (condition := _value(parts[0], point)) is not None:
            return _value(parts[1 if condition else 2], point)
    return None


def _shape(extents):
    return None if extents is None else [[_value(extent, point) for point in POINTS] for extent in extents]


def _our_type(ty):
    match ty:
        case relax_types.TensorType():
            return ["tensor", ty.ndim, ty.dtype and str(ty.dtype), _shape(ty.shape)]
        case relax_types.ShapeType():
            return ["shape", ty.ndim, _shape(ty.values)]
        case relax_types.TupleType():
            return ["tuple", *map(_our_type, ty.fields)]
    return ty and ["scalar" if isinstance(ty, DType) else "other", str(ty) if isinstance(ty, DType) else ""]


def ours(case):
    """Return the errors, the type and the operator."""
    analysis = analyze(case.script())
    errors = [found.message for found in analysis.diagnostics if found.severity is Severity.ERROR]
    bindings = [binding for block in analysis.scripts[0].body.blocks for binding in block.bindings]
    value = bindings[-1].value if bindings else None
    return errors, _our_type(value and value.ty), getattr(value, "op", None)


def _their_type(ty):
    kind = type(ty).__name__
    if kind == "TensorType":
        extents = ty.shape.values if type(ty.shape).__name__ == "ShapeExpr" else None
        dtype = None if ty.dtype is None else str(ty.dtype)
        return ["tensor", None if ty.ndim < 0 else ty.ndim, dtype, _shape(extents)]
    if kind == "ShapeType":
        return ["shape", None if ty.ndim < 0 else ty.ndim, _shape(ty.values)]
    if kind == "TupleType":
        return ["tuple", *map(_their_type, ty.fields)]
    return ["scalar", str(ty)] if kind == "PrimType" else ["other", ""]


def _infer(case):
    import tvm
    from tvm import relax
    from tvm.script import relax as R
    from tvm.script import tirx as T

    names = {"R": R, "T": T, "n": tvm.tirx.Var("n", "int64"), "m": tvm.tirx.Var("m", "int64")}
    variables = {"dims": relax.Var("dims", relax.ShapeType([names["n"], names["m"]]))}
    for name, (shape, dtype, ndim) in case.parameters.items():
        extents = None if shape is None else [eval(str(extent), names) for extent in shape]
        variables[name] = relax.Var(name, relax.TensorType(extents, dtype, ndim=ndim))
    builder = relax.BlockBuilder()
    builder.begin_scope([*variables.values()])
    builder._begin_binding_block()
    try:
        call = builder.normalize(eval(case.call, names | variables))
    except Exception as error:
        return str(error)[-200:] or "rejected", None, None
    return None, _their_type(call.ty), call.op.name


def theirs(case):
    """Return TVM's reason for rejection or None, the type and the operator."""
    verdict = real_tvm.call(_infer, case)
    if verdict == worker.CRASHED:
        return verdict.detail, None, None
    assert verdict.accepted, f"{case}: {verdict.detail}"
    return verdict.detail


def claims_hold(our, their, *, may_exceed=False):
    """Whether each part that we claim is TVM's, or with `may_exceed`, one that TVM does not know."""
    if isinstance(our, list) and isinstance(their, list):
        return len(our) == len(their) and all(
            claims_hold(*pair, may_exceed=may_exceed) for pair in zip(our, their, strict=True)
        )
    return our is None or our == their or (may_exceed and their is None)
