"""Finds kernels and their helpers in host code. Neither needs a decorator in a traced language."""

from __future__ import annotations

import ast
import re
from dataclasses import fields, replace
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tirx_lite.builder import dialect, is_builtin
from ir_parser.dialects.tirx_lite.detection import LANGUAGE
from ir_parser.dialects.tirx_lite.handlers.kernel import trace_kernel
from ir_parser.dialects.tirx_lite.values import Reannotated
from ir_parser.ir.span import Reach
from ir_parser.script import syntax_facts
from ir_parser.script.binder import Options
from ir_parser.script.parser import FunctionDecorator, Parser
from ir_parser.script.python import calls, names
from ir_parser.script.python.definitions import decorate, define_macro, make_function, run_script
from ir_parser.script.python.expressions import evaluate_arguments, python
from ir_parser.script.signatures import parameter_nodes
from ir_parser.script.state import PYTHON
from ir_parser.script.values import UNKNOWN, Configured, Function, MacroKind, Value, ValueKind
from ir_parser.syntax.fragments import Fragment, per_fragment

HELPER = MacroKind(ValueKind.INLINE_FUNCTION, dialect.token, hygienic=True)
_CALLED_MEMBER = re.compile(r"\b(\w+)\.(\w+)[\w.]*[(\[]")
_FOR_HOSTS = ("kernel", "gptr", "TensorMap", "Kernel")
_REPLACED = ("__annotations__", "__signature__")
_UNKNOWN_OPTIONS = dict.fromkeys(
    ("warps", "arch", "grid", "min_blocks_per_sm", "host_prelude", "check_ir"), UNKNOWN
)


def _build(parser: Parser, function: Function, options: Options) -> Value:
    if parser.run.examples.are_judged and parser.origin.reach is not Reach.CERTAIN:
        return UNKNOWN
    parser.unit.record.has_script = True
    replaced = function.annotations if isinstance(function, Reannotated) else ()
    trace = partial(trace_kernel, function=function, options=options)
    run_script(parser, function, dialect.token, {**options, "annotations": replaced}, trace)
    return UNKNOWN


dialect.decorators["kernel"] = FunctionDecorator(
    "Runs the function once, and records the instructions that it emits as a GPU kernel.", _build
)


@per_fragment
def _called_members(function: Fragment) -> tuple[frozenset[tuple[str, str]], frozenset[tuple[str, str]]]:
    """Return each `a.b` that a function calls itself, and each that it or a function inside it calls."""
    lines = list(function.lines)
    for node in function.children:
        assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        start = min(item.lineno for item in (node, *node.decorator_list)) - function.first_lineno
        end = (node.end_lineno or 0) + 1 - function.first_lineno
        lines[start:end] = [""] * (end - start)
    own = frozenset(_CALLED_MEMBER.findall("".join(line.partition("#")[0] for line in lines)))
    return own, own.union(*(_called_members(child)[1] for child in function.children.values()))


def _is_language(parser: Parser, name: str) -> bool:
    binding = parser.unit.lookup(parser.frame, name)
    return binding is not None and isinstance(binding.value, Entry) and binding.value.name == LANGUAGE


def _builtins_called(parser: Parser, function: Function) -> list[set[str]]:
    """Return the names after `txl.` that a function calls itself, and then those at any depth."""
    own, every = _called_members(function.fragment)
    roots = {root for root in sorted({root for root, _ in every}) if _is_language(parser, root)}
    return [{name for root, name in found if root in roots} for found in (own, every)]


@syntax_facts.gathering
def _direct_calls(statement: ast.AST) -> list[str]:
    """Return the name of each function that a statement passes to `kernel(...)`, or "" for another value."""
    value = getattr(statement, "value", None)
    return [
        getattr(node.args[0], "id", "")
        for node in (ast.walk(value) if value else ())
        if isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Call)
        if syntax_facts.dotted(node.func.func)[-1:] == ["kernel"]
    ]


def _has_kernel_parameters(function: Function) -> bool:
    annotations = (node.annotation for node in parameter_nodes(function.node.args) if node.annotation)
    heads = (
        getattr(node, "value", node) if isinstance(node, ast.Subscript) else node for node in annotations
    )
    return any(syntax_facts.dotted(head)[-1:] in (["gptr"], ["TensorMap"]) for head in heads)


def _define(parser: Parser, node: ast.FunctionDef) -> None:
    """Define a function, and arrange for it to be read as the kernel, helper or factory that it is."""
    function = make_function(parser, node)
    own, every = _builtins_called(parser, function)
    is_factory = "kernel" in every or syntax_facts.has_decorated(function.body)
    is_helper = not is_factory and bool(own.difference(_FOR_HOSTS))
    function = replace(function, token=dialect.token) if is_helper else function
    known = len(parser.unit.record.decorated)
    names.assign(parser, node.name, decorate(parser, function), function.span)
    if parser.expanding or parser.in_script or len(parser.unit.record.decorated) > known:
        return
    if is_factory or not (is_helper or _has_kernel_parameters(function)):
        if every and not syntax_facts.has_decorated(function.body):
            parser.postponed.append(function)
        return
    parser.replay.forbid()  # What the function is depends on the statements around it.
    if node.name in _direct_calls(parser.origin.fragment.body):
        return
    parser.unit.record.has_script = True
    parser.unit.record.decorated.append(function.span)
    if _has_kernel_parameters(function):
        parser.postponed.append(replace(function, build=_build_unconfigured))
    else:
        define_macro(parser, function, HELPER)


def _build_unconfigured(parser: Parser, function: Function) -> Value:
    return _build(parser, function, _UNKNOWN_OPTIONS)


def _call(parser: Parser, node: ast.Call) -> Value:
    callee, arguments = parser.evaluate(node.func), evaluate_arguments(parser, node)
    if not (isinstance(callee, Configured) and is_builtin(callee.entry, "kernel")):
        return calls.call(parser, callee, arguments, parser.span(node))
    for function in arguments.values()[:1]:
        if isinstance(function, Function) and isinstance(function.node, ast.FunctionDef):
            parser.unit.record.decorated.append(function.span)
            _build(parser, function, callee.options)
    return UNKNOWN


def _statement(parser: Parser, node: ast.Return | ast.Expr) -> object:
    """Host code drops these values unseen, unless they build a kernel."""
    if node.value and not (parser.expanding or parser.in_script) and _direct_calls([node]):
        parser.evaluate(node.value)
    return python.handlers[type(node)](parser, node)


def _assign(parser: Parser, node: ast.Assign) -> None:
    match node.targets:
        case [ast.Attribute(value=ast.Name(id=name), attr=attribute)] if attribute in _REPLACED:
            binding, given = parser.unit.lookup(parser.frame, name), parser.evaluate(node.value)
            if binding and isinstance(function := binding.value, Function):
                parts = {field.name: getattr(function, field.name) for field in fields(Function)}
                annotated = Reannotated(**parts, annotations=given if isinstance(given, dict) else None)
                parser.frame.add(replace(binding, value=annotated))
            return
    # A direct call may depend on any name, and not only on those that the functions inside read.
    needed, parser.needed = parser.needed, None
    try:
        python.handlers[ast.Assign](parser, node)
    finally:
        parser.needed = needed


dialect.overrides[PYTHON] = {
    ast.FunctionDef: _define,
    ast.Call: _call,
    ast.Return: _statement,
    ast.Expr: _statement,
    ast.Assign: _assign,
}
