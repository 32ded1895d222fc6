"""Parsing a module: declare every function, then parse each."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ir_parser.diagnostics.findings import Fault, Suggestion
from ir_parser.dialects.module import callees
from ir_parser.dialects.module.callees import Callee, CalleeKind
from ir_parser.dialects.module.omissions import dropped
from ir_parser.dialects.module.rules import MODULE_MEMBER
from ir_parser.ir.node import Node
from ir_parser.ir.omission import Omission
from ir_parser.ir.relax import RelaxFunction
from ir_parser.ir.relax_types import FuncType
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IRModule, PrimFunc
from ir_parser.script import rules
from ir_parser.script.binder import Options
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.incremental.units import Spelling
from ir_parser.script.parser import Behaviour, ClassDecorator, FunctionDecorator, Parser
from ir_parser.script.python.definitions import (
    class_frame,
    make_function,
    postpone_host,
    read_decorators,
    run_checks,
)
from ir_parser.script.python.names import give_name
from ir_parser.script.registry import Dialect
from ir_parser.script.values import (
    UNKNOWN,
    Argument,
    Configured,
    Description,
    Function,
    Native,
    Value,
    ValueKind,
    name_piece,
)

dialect = Dialect("module")
# TVM's printer uses this name without defining it.
dialect.undefined_hints["metadata"] = (
    "; TVM left out the constants, so print the script again with `show_meta=True`"
)


@dataclass(frozen=True)
class ModuleUnderConstruction:
    """The value of a module's name in its own functions. `frame` binds each `Module.member`."""

    name: str
    depth: object
    complete: bool
    frame: Frame = field(compare=False)


@dialect.behaviour(ModuleUnderConstruction)
class _ModuleBehaviour(Behaviour[ModuleUnderConstruction]):
    def describe(self, value: ModuleUnderConstruction) -> Description:
        return Description(ValueKind.MODULE, "IRModule")

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        module = owner.value
        assert isinstance(module, ModuleUnderConstruction)
        member = parser.unit.lookup(module.frame, f"{module.name}.{name}")
        if member:
            parser.note(span.node, member.value, member.span)
            return member.value
        if not module.complete:
            return UNKNOWN
        similar = parser.unit.lookup(module.frame, Spelling(f"{module.name}.{name}"))
        hint = Suggestion(name, similar.name.rpartition(".")[2] if similar else None, f"{owner.span.text()}.")
        raise Fault(rules.UNKNOWN_ATTRIBUTE, (f"`{module.name}` has no function `{name}`", hint), span)


class _Member(NamedTuple):
    function: Function
    decorator: Configured | None
    is_graph: bool


def _parse_module(parser: Parser, node: ast.ClassDef, options: Options) -> Value:
    if parser.expanding:
        return UNKNOWN
    span = parser.span(name_piece(parser.origin.fragment, node))
    scripts = parser.unit.record.scripts
    first, known = len(scripts), len(parser.omissions)
    with parser.inside(class_frame(parser)) as frame:
        complete = not any(parser.span(statement).damaged for statement in node.body)
        frame.add(Binding(node.name, ModuleUnderConstruction(node.name, frame.key, complete, frame), span))
        functions = [make_function(parser, item) for item in node.body if isinstance(item, ast.FunctionDef)]
        with parser.reporting():
            for statement in node.body:
                _parse_setting(parser, node, statement)
        omissions = dropped(parser.omissions[known:])
        members = [_declare(parser, node, function) for function in functions]
        inherited = {"check_well_formed": options.get("check_well_formed", True), "module": node.name}
        graphs = [member for member in members if member.is_graph]
        # A graph is checked against the kernels as they are defined, but a kernel needs only declarations.
        kernels = [(member, _define(parser, member, inherited)) for member in members if not member.is_graph]
        for member, function in kernels:
            _publish(parser, node.name, member, function)
        for member in graphs:
            _publish(parser, node.name, member, _define(parser, member, inherited))
    defined = {item.name: item for item in scripts[first:] if isinstance(item, PrimFunc | RelaxFunction)}
    omissions += (
        Omission(member.function.span, "is a member that the analysis cannot read")
        for member in members
        if member.function.name not in defined and not _is_python(parser, member)
    )
    if not complete:
        omissions.append(Omission(span, "has a syntax error"))
    scripts[first:] = [IRModule(span, defined, tuple(omissions))]
    for finding in run_checks(scripts[-1], parser):
        parser.unit.report(finding)
    return UNKNOWN


def _is_python(parser: Parser, member: _Member) -> bool:
    return member.decorator is not None and parser.language.decorators[member.decorator.entry] is _PYFUNC


def _define(parser: Parser, member: _Member, inherited: Options) -> Node | None:
    scripts, decorator = parser.unit.record.scripts, member.decorator
    rule, before = parser.language.decorators[decorator.entry] if decorator else None, len(scripts)
    if decorator and isinstance(rule, FunctionDecorator):
        rule.apply(parser, member.function, {**decorator.options, **inherited})
    return scripts[-1] if len(scripts) > before else None


def _publish(parser: Parser, module: str, member: _Member, node: Node | None) -> None:
    """Show a function's full type and its parameters' spans to the Relax functions that follow it."""
    function, callee = member.function, callees.defined(module, node) if node else None
    arguments = function.node.args.args
    if callee is None or function.span.damaged or len(callee.type.params or ()) != len(arguments):
        callee = Callee(module, function.name, CalleeKind.FUNCTION, FuncType())
    _bind_member(parser, module, function, callee)
    for index, argument in enumerate(arguments):
        span = Span(function.span.origin, argument)
        parser.frame.add(Binding(callee.parameter_key(index), argument.arg, span))


def _bind_member(parser: Parser, module: str, function: Function, value: Value) -> None:
    parser.frame.add(Binding(f"{module}.{function.name}", value, function.span))
    if parser.language.written.translated:
        parser.frame.add(Binding(function.name, value, function.span))


def _parse_setting(parser: Parser, module: ast.ClassDef, statement: ast.stmt) -> None:
    match statement:
        case ast.Expr(value=value):
            parser.evaluate(value)
        case ast.Assign(targets=[ast.Name() as target], value=value):
            result = parser.evaluate(value)
            if parser.language.written.translated:
                give_name(parser, result, target.id, parser.span(target))
                parser.frame.add(Binding(target.id, result, parser.span(target)))
            parser.gap(parser.span(target), "may be a function that is defined elsewhere")
            parser.frame.add(Binding(f"{module.name}.{target.id}", UNKNOWN, parser.span(target)))


def _declare(parser: Parser, module: ast.ClassDef, function: Function) -> _Member:
    decorators = read_decorators(parser, function)
    decorator = decorators[0] if decorators else None
    rule = parser.language.decorators[decorator.entry] if isinstance(decorator, Configured) else None
    name = f"{module.name}.{function.name}"
    with parser.reporting():
        if decorator is None or isinstance(decorator, Native):
            example = "@T.function" if parser.language.written.translated else "@T.prim_func"
            message = f"`{function.name}` needs a decorator such as `{example}`, directly above its `def`"
            parser.report(MODULE_MEMBER, message, function.span)
        elif rule is _PYFUNC and not any(_is_base_module(base) for base in module.bases):
            message = f"`@I.pyfunc` needs `{module.name}` to derive from `BasePyModule`"
            parser.report(MODULE_MEMBER, message, function.span)
        if (earlier := parser.frame.bindings.get(name)) and earlier.span:
            message = f"`{module.name}` already has a function `{function.name}`"
            parser.report(MODULE_MEMBER, message, function.span, (earlier.span, "first defined here"))
    declared = (
        rule.declare(parser, function) if isinstance(rule, FunctionDecorator) and rule.declare else UNKNOWN
    )
    if isinstance(declared, Callee):
        declared = replace(declared, module=module.name)
    _bind_member(parser, module.name, function, declared)
    return _Member(
        function, decorator if isinstance(decorator, Configured) else None, isinstance(declared, Callee)
    )


def _is_base_module(base: ast.expr) -> bool:
    # TVM goes by the spelling, not by what the name is bound to.
    return getattr(base, "attr", getattr(base, "id", None)) == "BasePyModule"


def _keep_python(parser: Parser, function: Function, options: Options) -> Value:
    postpone_host(parser, function)
    return function


_PYFUNC = FunctionDecorator("Marks a method of a BasePyModule that stays plain Python.", _keep_python)
dialect.decorators["R.rewriter"] = ClassDecorator(
    "Makes a rewriter of a `pattern` and its `replacement`.", _parse_module
)
dialect.decorators["I.pyfunc"] = _PYFUNC
dialect.decorators["I.ir_module"] = ClassDecorator(
    "Parses a class of functions into an IRModule.", _parse_module
)
