"""Reads the shapes and dtypes of the PyTorch and NumPy tensors that host code makes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.ir.types import parse_dtype
from ir_parser.script import syntax_facts
from ir_parser.script.examples.call_sites import Definition
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.parser import Parser
from ir_parser.script.python.expressions import python
from ir_parser.script.values import UNKNOWN, Class, Instance, Value

_PACKAGES = ("torch", "np", "numpy")
_TENSOR = Class("Tensor", {}, transparent=False)
_SHAPE_AT = {"empty": 0, "zeros": 0, "ones": 0, "rand": 0, "randn": 0, "full": 0, "randint": -1}
"""The functions that make a tensor, and the argument that holds the shape if it is a tuple."""
_SAME_SHAPE = ("cuda", "cpu", "to", "contiguous", "clone", "detach", "normal_", "uniform_", "requires_grad_")
_SHORT_DTYPES = {
    "half": "float16",
    "float": "float32",
    "bfloat16": "bfloat16",
    "int": "int32",
    "long": "int64",
}


def dtype_named(node: ast.Attribute) -> str | None:
    """Return the name of a dtype such as `torch.float16`."""
    if not (isinstance(node.value, ast.Name) and node.value.id in _PACKAGES):
        return None
    return _SHORT_DTYPES.get(node.attr) or (node.attr if parse_dtype(node.attr) else None)


def call(parser: Parser, node: ast.Call) -> Value:
    """Evaluate a call. One that makes or moves a tensor gives an object with a `shape` and a `dtype`."""
    shape: Value = None
    dtype: Value = UNKNOWN
    match node.func:
        case ast.Attribute(value=ast.Name(id=package), attr=name) if package in _PACKAGES and node.args:
            given = python.handlers[ast.Tuple](
                parser, ast.copy_location(ast.Tuple(node.args, ast.Load()), node)
            )
            if isinstance(given, tuple) and given and name in _SHAPE_AT:
                shape = given[_SHAPE_AT[name]] if isinstance(given[_SHAPE_AT[name]], tuple | list) else given
            elif isinstance(given, tuple) and given and name.endswith("_like"):
                shape, dtype = _field(given[0], "shape"), _field(given[0], "dtype")
        case ast.Attribute(value=owner, attr=name) if name in _SAME_SHAPE or name in _SHORT_DTYPES:
            tensor = parser.evaluate(owner)
            shape = _field(tensor, "shape")
            dtype = UNKNOWN if name == "to" else _SHORT_DTYPES.get(name) or _field(tensor, "dtype")
    if not isinstance(shape, tuple | list):
        return python.handlers[ast.Call](parser, node)
    dtype = next((parser.evaluate(item.value) for item in node.keywords if item.arg == "dtype"), dtype)
    return Instance(_TENSOR, parser.span(node), {"shape": tuple(shape), "dtype": dtype})


def _field(value: Value, name: str) -> Value:
    return value.fields[name] if isinstance(value, Instance) and value.cls is _TENSOR else UNKNOWN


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
