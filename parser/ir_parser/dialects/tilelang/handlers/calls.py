"""Calls that come from the habits of other libraries: PyTorch's functions, and Triton's or NumPy's names."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, Suggestion
from ir_parser.dialects.tilelang.builder import CUDA, dialect
from ir_parser.dialects.tilelang.values import is_device_value
from ir_parser.ir.expr import Buffer, TensorRegion
from ir_parser.script import rules as core
from ir_parser.script.incremental.units import AddedMember
from ir_parser.script.parser import Parser
from ir_parser.script.python.expressions import attribute_piece, evaluate_arguments, python
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import UNKNOWN, Imported, Value

_MEANT = {
    **{name: f"reduce_{name}" for name in ("sum", "absmax", "abssum")},
    "amax": "reduce_max",
    "amin": "reduce_min",
    "maximum": "max",
    "minimum": "min",
    "dot": "gemm",
    "matmul": "gemm",
    "where": "if_then_else",
    "program_id": "get_block_binding",
    "zeros": "clear",
    "full": "fill",
    "load": "copy",
    "store": "copy",
    "range": "serial",
    **dict.fromkeys(("alloc_register", "alloc_registers"), "alloc_fragment"),
    **dict.fromkeys(("mean", "reduce_mean"), "reduce_sum"),
}
"""For a name that `T` lacks, the builtin that does its work, however unlike the spelling is."""

_NUMPY_FUNCTIONS = ("exp", "exp2", "log", "log2", "sqrt", "tanh", "sin", "cos", "maximum", "minimum")
"""NumPy applies the others, such as `add` and `prod`, through operators that the kernel's values have."""


@dialect.handles(ast.Call)
def _call(parser: Parser, node: ast.Call) -> Value:
    path = dotted(node.func)
    root = parser.unit.lookup(parser.frame, path[0]) if path else None
    match root and root.value:
        case Imported(level=0, module=module) if module.partition(".")[0] == "torch":
            return _host_function(parser, node, path)
        case Imported(level=0, module="numpy") if path[-1] in _NUMPY_FUNCTIONS:
            return _host_function(parser, node, path)
        case Entry(name=name, members=members) if (
            name == CUDA and path[1:] and path[1] in _MEANT and path[1] not in members
        ):
            if isinstance(node.func, ast.Attribute) and not parser.unit.lookup(
                parser.frame, AddedMember(path[1])
            ):
                parser.mark_escaped(*evaluate_arguments(parser, node).values())
                message = (
                    f"`{path[0]}` has no `{path[1]}`",
                    Suggestion(path[1], _MEANT[path[1]], f"{path[0]}."),
                )
                raise Fault(core.UNKNOWN_ATTRIBUTE, message, parser.span(attribute_piece(node.func)))
        case Entry(name=name) if name == CUDA and path[1:] in (["max"], ["min"]):
            _check_extreme(parser, node, path)
    return python.handlers[ast.Call](parser, node)


def _check_extreme(parser: Parser, node: ast.Call, path: list[str]) -> None:
    """`T.max` compares two numbers. Of a whole tile, it stands for the reduction."""
    first = (
        parser.unit.lookup(parser.frame, node.args[0].id)
        if node.args and isinstance(node.args[0], ast.Name)
        else None
    )
    if first and isinstance(first.value, Buffer) and isinstance(node.func, ast.Attribute):
        parser.mark_escaped(*evaluate_arguments(parser, node).values())
        problem = f"`{'.'.join(path)}` compares two numbers, but `{first.name}` is a tile"
        message = problem, Suggestion(path[1], f"reduce_{path[1]}", f"{path[0]}.")
        raise Fault(core.ARGUMENT_TYPE, message, parser.span(attribute_piece(node.func)))


def _host_function(parser: Parser, node: ast.Call, path: list[str]) -> Value:
    arguments = evaluate_arguments(parser, node)
    parser.mark_escaped(*arguments.values())
    for value, span in arguments.positional:
        if is_device_value(value) or isinstance(value, Buffer | TensorRegion):
            own = _MEANT.get(path[-1], path[-1])
            advice = (
                f"; use `T.{own}`" if parser.language.libraries[dialect.token].find(f"{CUDA}.{own}") else ""
            )
            message = f"`{'.'.join(path)}` runs on the host, but `{span.text()}` exists only in the kernel"
            raise Fault(core.INVALID_OPERATION, message + advice)
    return UNKNOWN
