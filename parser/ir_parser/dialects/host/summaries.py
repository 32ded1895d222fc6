"""What host code can see of a script from outside. An edit of a body leaves it equal."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ir_parser.dialects.host.values import (
    HostFunction,
    HostParameter,
    JitFunction,
    ModuleSummary,
    ScriptReference,
    place_of,
)
from ir_parser.ir.expr import Buffer, Expr, IntImm, Var
from ir_parser.ir.node import Node
from ir_parser.ir.printer import show_shape
from ir_parser.ir.relax import RelaxFunction, RelaxVar
from ir_parser.ir.relax_types import TensorType
from ir_parser.ir.stmt import IRModule, PrimFunc
from ir_parser.ir.types import DType
from ir_parser.script.frames import Globals
from ir_parser.script.signatures import default_nodes, parameter_nodes
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import Function


def summarise(file: Globals, script: Node) -> HostFunction | ModuleSummary | None:
    if isinstance(script, IRModule):
        members = [summarise(file, member) for member in script.functions.values()]
        functions = tuple(member for member in members if isinstance(member, HostFunction))
        return ModuleSummary(script.span.text(), functions, not any(each.is_gap for each in script.omissions))
    if not isinstance(script, PrimFunc | RelaxFunction):
        return None
    definition = script.span.origin.fragment.body[0]
    written = parameter_nodes(definition.args) if isinstance(definition, ast.FunctionDef) else []
    # A parameter that could not be read is missing from the IR, and so is a constant.
    is_whole = len(script.params) == sum(_annotation_kind(each.annotation) != "constexpr" for each in written)
    return HostFunction(
        script.name,
        script.span,
        script.attrs.get("global_symbol"),
        isinstance(script, PrimFunc),
        any(key.endswith("is_entry_func") for key in script.attrs),
        tuple(map(_parameter, script.params)) if is_whole and not script.span.damaged else None,
        ScriptReference(file, place_of(script.span)),
    )


def _parameter(node: Node) -> HostParameter:
    match node:
        case Buffer(name=name, ty=ty):
            return _tensor(name, ty.shape, ty.dtype)
        case RelaxVar(name=name, ty=TensorType(placement=None) as tensor):
            return _tensor(name, tensor.shape, tensor.dtype)
    return HostParameter(getattr(node, "name", "?"))


def _tensor(name: str, shape: Sequence[Expr] | None, dtype: DType | None) -> HostParameter:
    extents = (
        each.value if isinstance(each, IntImm) else each.name if isinstance(each, Var) else None
        for each in shape or ()
    )
    return HostParameter(
        name, None if shape is None else tuple(extents), show_shape(shape), str(dtype) if dtype else None
    )


def summarise_jit(file: Globals, function: Function) -> JitFunction:
    spec = function.node.args
    kinds = {each.arg: _annotation_kind(each.annotation) for each in parameter_nodes(spec)}
    return JitFunction(
        function.name,
        function.span,
        tuple(name for name, kind in kinds.items() if kind == "constexpr"),
        tuple(name for name, kind in kinds.items() if kind == "Optional"),
        frozenset(default_nodes(spec)),
        None not in kinds.values() and not function.span.damaged,
        ScriptReference(file, place_of(function.span)),
    )


def _annotation_kind(annotation: ast.expr | None) -> str | None:
    """Return the last name of an annotation such as `T.constexpr`, or None if an alias may hide it."""
    head = (
        annotation.value if isinstance(annotation, ast.Subscript) else getattr(annotation, "func", annotation)
    )
    names = dotted(head) if isinstance(head, ast.expr) else []
    return names[-1] if len(names) > 1 else None
