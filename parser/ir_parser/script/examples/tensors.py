"""Reads the shapes and dtypes of the PyTorch and NumPy tensors that host code makes."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence

from ir_parser.ir.types import parse_dtype
from ir_parser.script import syntax_facts
from ir_parser.script.examples.call_sites import Definition
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.parser import Parser
from ir_parser.script.python import operators
from ir_parser.script.python.expressions import python
from ir_parser.script.values import UNKNOWN, Class, Instance, Value

_PACKAGES = ("torch", "np", "numpy")
_TENSOR = Class("Tensor", {}, transparent=False)
_SHAPE_AT = {"empty": 0, "zeros": 0, "ones": 0, "rand": 0, "randn": 0, "full": 0, "randint": -1}
"""The functions that make a tensor, and the argument that holds the shape if it is a tuple."""
_SAME_SHAPE = (
    *("cuda", "cpu", "contiguous", "clone", "detach", "normal_", "uniform_", "requires_grad_"),
    *("abs", "clamp", "cumsum", "exp", "logsigmoid", "normalize", "sigmoid", "softmax", "softplus"),
)
_SHORT_DTYPES = {
    "half": "float16",
    "float": "float32",
    "bfloat16": "bfloat16",
    "int": "int32",
    "long": "int64",
}
_METHODS = {*_SAME_SHAPE, *_SHORT_DTYPES, "to", "size", "numel", "view", "reshape"}


def dtype_named(node: ast.Attribute) -> str | None:
    """Return the name of a dtype such as `torch.float16`."""
    if not (isinstance(node.value, ast.Name) and node.value.id in _PACKAGES):
        return None
    return _SHORT_DTYPES.get(node.attr) or (node.attr if parse_dtype(node.attr) else None)


def call(parser: Parser, node: ast.Call) -> Value:
    """Evaluate a call. One that makes or moves a tensor gives an object with a `shape` and a `dtype`."""
    result: Value = None
    match node.func:
        case ast.Attribute(value=ast.Name(id=package), attr=name) if (
            package in (*_PACKAGES, "F") and node.args
        ):
            result = _function(parser, node, name)
        case ast.Attribute(value=owner, attr=name) if name in _METHODS:
            result = _method(parser, node, name, parser.evaluate(owner))
    return python.handlers[ast.Call](parser, node) if result is None else result


def arithmetic(parser: Parser, node: ast.BinOp) -> Value:
    """Evaluate an operator. A tensor that is scaled or shifted by a number keeps its shape."""
    left, right = parser.argument(node.left), parser.argument(node.right)
    for tensor, other in ((left.value, right.value), (right.value, left.value)):
        if _field(tensor, "shape") is not UNKNOWN:
            return tensor if isinstance(other, int | float) else UNKNOWN
    return operators.binary(parser, type(node.op), left, right, parser.span(node))


def _positional(parser: Parser, node: ast.Call) -> tuple[Value, ...]:
    given = python.handlers[ast.Tuple](parser, ast.copy_location(ast.Tuple(node.args, ast.Load()), node))
    return given if isinstance(given, tuple) else ()


def _tensor(parser: Parser, node: ast.Call, shape: Value, dtype: Value) -> Value:
    if not isinstance(shape, tuple | list):
        return None
    dtype = next((parser.evaluate(item.value) for item in node.keywords if item.arg == "dtype"), dtype)
    return Instance(_TENSOR, parser.span(node), {"shape": tuple(shape), "dtype": dtype})


def _function(parser: Parser, node: ast.Call, name: str) -> Value:
    given = _positional(parser, node)
    if given and name in _SHAPE_AT:
        shape = given[_SHAPE_AT[name]]
        # One Unknown argument may be a whole shape, and `full` and `randint` take other numbers too.
        is_spread = (len(given) > 1 or isinstance(shape, int)) and name not in ("full", "randint")
        return _tensor(
            parser, node, given if is_spread and not isinstance(shape, tuple | list) else shape, UNKNOWN
        )
    if given and (name.endswith("_like") or name in _SAME_SHAPE):
        return _tensor(parser, node, _field(given[0], "shape"), _field(given[0], "dtype"))
    return None


def _method(parser: Parser, node: ast.Call, name: str, tensor: Value) -> Value:
    shape, dtype = _field(tensor, "shape"), _field(tensor, "dtype")
    if not isinstance(shape, tuple):
        return None
    given = _positional(parser, node)
    match name, given:
        case "size", () if not node.keywords:
            return shape
        case "size", (int(axis),) if -len(shape) <= axis < len(shape):
            return shape[axis]
        case "numel", ():
            return _product(shape)
        case "view" | "reshape", ((tuple() | list()) as extents,):
            return _tensor(parser, node, _reshaped(shape, extents), dtype)
        case "view" | "reshape", (int(), *_):
            return _tensor(parser, node, _reshaped(shape, given), dtype)
        case "to", _:
            named = (value for value in given if isinstance(value, str) and parse_dtype(value))
            return _tensor(parser, node, shape, next(named, UNKNOWN))
    is_alike = name in _SAME_SHAPE or name in _SHORT_DTYPES
    return _tensor(parser, node, shape, _SHORT_DTYPES.get(name, dtype)) if is_alike else None


def _product(extents: Sequence[Value]) -> Value:
    numbers = [extent for extent in extents if isinstance(extent, int)]
    return math.prod(numbers) if len(numbers) == len(extents) else UNKNOWN


def _reshaped(shape: Sequence[Value], extents: Sequence[Value]) -> list[Value]:
    whole, rest = _product(shape), _product([extent for extent in extents if extent != -1])
    left = whole // rest if isinstance(whole, int) and isinstance(rest, int) and rest else UNKNOWN
    return [left if extent == -1 else extent for extent in extents]


def _field(value: Value, name: str) -> Value:
    return value.fields[name] if isinstance(value, Instance) and value.cls is _TENSOR else UNKNOWN


def keeps_shape(statement: ast.stmt, name: str) -> bool:
    """Whether a statement binds a name again only to make its tensor contiguous."""
    match statement:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            pairs = [*zip(targets, values, strict=False)]
        case ast.Assign(targets=[target], value=value):
            pairs = [(target, value)]
        case _:
            return False
    return any(
        getattr(target, "id", None) == name and ast.unparse(value) == f"{name}.contiguous()"
        for target, value in pairs
    )


def extents_of(function: Definition, arguments: ExampleSet) -> Iterator[tuple[str, ExampleValue]]:
    """Yield the constants that a body reads off its tensors, as `M` in `A: Tensor((M, N), dtype)`."""
    constants: set[str] = set()
    for statement in function.body:
        match statement:
            case ast.Assign(value=ast.Call(func=ast.Attribute(attr="const"))):
                constants.update(syntax_facts.assigned(statement.targets))
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation) if name in arguments:
                shape = _field(arguments[name].value, "shape")
                written = _written_shape(annotation)
                if isinstance(shape, tuple) and len(shape) == len(written):
                    for node, extent in zip(written, shape, strict=True):
                        if isinstance(node, ast.Name) and node.id in constants and isinstance(extent, int):
                            yield node.id, arguments[name]._replace(value=extent)


def _written_shape(annotation: ast.expr) -> list[ast.expr]:
    match annotation:
        case (
            ast.Call(args=[ast.Tuple(elts=extents) | ast.List(elts=extents), *_])
            | ast.Subscript(slice=ast.Tuple(elts=[ast.Tuple(elts=extents) | ast.List(elts=extents), *_]))
            | ast.Subscript(slice=ast.Tuple(elts=extents))
        ):
            return extents
    return []
