"""Calls in host code, and the functions of TVM and NumPy whose results matter to a script's user."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ir_parser.dialects.host import modules, schedules, tensors
from ir_parser.dialects.host.detection import is_unrelated_helper
from ir_parser.dialects.host.parser import HostBehaviour, HostParser, as_host, dialect
from ir_parser.dialects.host.values import (
    BoundMethod,
    BuiltModule,
    HostSchedule,
    HostTensor,
    JitFunction,
    LibraryName,
    ParameterValues,
    TransformPass,
)
from ir_parser.dialects.schedule.step import PRIMITIVES
from ir_parser.ir.span import Span
from ir_parser.script import syntax_facts
from ir_parser.script.binder import Arguments
from ir_parser.script.frames import Globals
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls
from ir_parser.script.python.expressions import evaluate_arguments
from ir_parser.script.values import SCALARS, UNKNOWN, Argument, Function, Native, Unknown, Value, leaves

_READERS = ("print", "repr", "type", "id", "isinstance", "hash")
"""These builtins of Python change none of their arguments."""
_PASS_MODULES = {"transform", "dlight", "pipeline", "get_pipeline", "get_default_pipeline"}

LibraryRule = Callable[[HostParser, Arguments, Span], Value]


def _parameter(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    by_name = arguments.keywords["by_dict"].value if "by_dict" in arguments.keywords else None
    values = (
        list(by_name.values()) if isinstance(by_name, dict) else [each.value for each in arguments.positional]
    )
    return ParameterValues(values) if values else UNKNOWN


_TVM: dict[str, LibraryRule] = {
    "Schedule": schedules.create,
    "IRModule": modules.create,
    "IRModule.from_expr": modules.from_function,
    **dict.fromkeys(["tvm.compile", "tvm.build", "driver.compile", "driver.build"], modules.build),
    **dict.fromkeys(["tirx.build", "tir.build", "relax.build"], modules.build),
    "VirtualMachine": modules.virtual_machine,
    "testing.parameter": _parameter,
    **dict.fromkeys(["runtime.tensor", "nd.array"], tensors.copied),
    **dict.fromkeys(["runtime.empty", "nd.empty"], tensors.empty),
}
"""The keys are the last one or two names of a path, since releases offer these under several."""


@dialect.handles(ast.Call)
def _call(parser: Parser, node: ast.Call) -> Value:
    host, callee = as_host(parser), parser.evaluate(node.func)
    arguments, span = evaluate_arguments(parser, node), parser.span(node)
    match callee, node.func:
        case Native(name=name), _ if name in _READERS:
            return UNKNOWN
        case Function(), _ if host.budget.left <= 0 or syntax_facts.facts(callee.fragment).generator:
            parser.mark_escaped(callee, *arguments.values())
            return UNKNOWN
        case Function(), _ if host.is_guarded:
            host.guarded_callees.add(callee.node)
        case Function(), _ if is_unrelated_helper(callee.fragment) and _are_plain(arguments):
            # A function knows only the schedules that it made, which a helper of the file cannot name.
            if parser.unit.top_level or not isinstance(callee.closure, Globals):
                parser.mark_escaped(callee)
            return UNKNOWN
        case Unknown(), ast.Attribute(attr=name) if name in PRIMITIVES and not PRIMITIVES[name].is_query:
            # The receiver may be one of the known schedules, chosen by a condition.
            host.forget_all()
    return calls.call(parser, callee, arguments, span)


def _are_plain(arguments: Arguments) -> bool:
    values = leaves(arguments.values())
    return values is not None and all(isinstance(value, (*SCALARS, Unknown, LibraryName)) for value in values)


@dialect.behaviour(LibraryName)
class _LibraryBehaviour(HostBehaviour[LibraryName]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, LibraryName)
        return LibraryName(f"{owner.value.path}.{name}")

    def call(self, parser: Parser, value: LibraryName, arguments: Arguments, span: Span) -> Value:
        host, names = as_host(parser), value.path.split(".")
        if names[0] == "numpy":
            return tensors.from_numpy(".".join(names[1:]), arguments)
        if value.is_tvm and (rule := _TVM.get(".".join(names[-2:])) or _TVM.get(value.last)):
            return rule(host, arguments, span)
        # TVM's own functions may apply steps to a schedule, but return a new module for a changed one.
        host.forget_schedules(arguments.values())
        return TransformPass() if value.is_tvm and _PASS_MODULES.intersection(names) else UNKNOWN


@dialect.behaviour(TransformPass)
class _PassBehaviour(HostBehaviour[TransformPass]):
    def call(self, parser: Parser, value: TransformPass, arguments: Arguments, span: Span) -> Value:
        module = modules.module_of(as_host(parser), arguments.values()[0]) if arguments.positional else None
        return modules.transformed(module) if module else UNKNOWN


@dialect.behaviour(BoundMethod)
class _MethodBehaviour(HostBehaviour[BoundMethod]):
    def call(self, parser: Parser, value: BoundMethod, arguments: Arguments, span: Span) -> Value:
        host, receiver = as_host(parser), value.receiver
        match receiver:
            case HostSchedule():
                return schedules.apply(host, receiver, value.name, arguments, span)
            case HostTensor():
                return tensors.call_method(receiver, value.name, arguments)
            case JitFunction():
                return modules.specialize(host, receiver, arguments, span)
            case BuiltModule():
                return modules.call_built_method(host, receiver, value.name, arguments)
        return modules.call_method(host, receiver, value.name, arguments)
