"""`def` and `class`: finding scripts by their decorators, and running each as a unit of its own."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Finding, closest
from ir_parser.ir.node import Node
from ir_parser.ir.span import Origin, Reach
from ir_parser.ir.stmt import IRModule
from ir_parser.script import rules, syntax_facts
from ir_parser.script.binder import Options
from ir_parser.script.frames import Frame
from ir_parser.script.incremental.units import RecordUse, Unit, run_unit
from ir_parser.script.parser import ClassDecorator, FunctionDecorator, Parser, RunContext
from ir_parser.script.python import records
from ir_parser.script.python.calls import parse_uncalled
from ir_parser.script.python.expressions import python
from ir_parser.script.python.names import assign, resolve
from ir_parser.script.signatures import default_nodes, leading_name, parameter_nodes
from ir_parser.script.values import (
    FAILED,
    UNKNOWN,
    Class,
    Configured,
    Function,
    Macro,
    MacroKind,
    Native,
    Value,
    name_piece,
    same,
)

T = TypeVar("T")

VERY_LONG = 500
"""A function of this many lines is searched for bugs in the deep tier."""

_ACCESS = ("staticmethod", "classmethod", "property")
_CACHES = ("functools.cache", "functools.lru_cache")


def make_function(parser: Parser, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Function:
    """Return the function at `node`. It keeps its earlier syntax nodes if its text has not changed."""
    fragment = parser.origin.fragment.children[node]
    own = fragment.body[0]
    assert isinstance(own, ast.FunctionDef | ast.AsyncFunctionDef)
    with parser.switched(origin=replace(parser.origin, fragment=fragment)):
        defaults = {name: parser.evaluate(default) for name, default in default_nodes(own.args).items()}
    return Function(own, fragment, parser.frame.closure, defaults)


def read_decorator(parser: Parser, node: ast.expr) -> Value:
    """Evaluate a decorator. Only a dialect's has its arguments evaluated, and it gives `Configured`."""
    path = root = node.func if isinstance(node, ast.Call) else node
    while isinstance(root, ast.Attribute):
        root = root.value
    binding = resolve(parser, root.id) if isinstance(root, ast.Name) else None
    with parser.reporting(isinstance(binding and binding.value, Entry)):
        value = parser.evaluate(path)
        if isinstance(value, Entry) and value in parser.language.decorators:
            configured = Configured(value, {}) if node is path else parser.evaluate(node)
            return configured if isinstance(configured, Configured) else _unconfigured(value)
        if value is FAILED and isinstance(path, ast.Attribute):
            return _intended(parser, path)
        return value


def _unconfigured(entry: Entry) -> Configured:
    parameters = entry.signature.parameters if entry.signature else ()
    return Configured(entry, {parameter.name: FAILED for parameter in parameters})


def _intended(parser: Parser, node: ast.Attribute) -> Value:
    """Guess which decorator a misspelt one meant, so that its script is still analysed."""
    namespace = parser.evaluate(node.value)
    if not isinstance(namespace, Entry):
        return UNKNOWN
    parser.unit.record.has_script = True
    known = {name: entry for name, entry in namespace.members.items() if entry in parser.language.decorators}
    name = closest(node.attr, known)
    return _unconfigured(known[name]) if name else UNKNOWN


def read_decorators(parser: Parser, function: Function) -> list[Value]:
    """Return a function's decorators, innermost first."""
    assert not isinstance(function.node, ast.Lambda)
    with parser.switched(origin=replace(parser.origin, fragment=function.fragment)):
        return [read_decorator(parser, node) for node in reversed(function.node.decorator_list)]


def decorate(parser: Parser, function: Function) -> Value:
    """Apply a function's decorators, and return what its name is bound to."""
    if parser.run.examples.are_judged and parser.origin.reach is not Reach.CERTAIN:
        return UNKNOWN
    value: Value = function
    is_host = True
    for decorator in read_decorators(parser, function):
        match decorator:
            case Configured(entry=entry, options=options) if is_host:
                rule = parser.language.decorators[entry]
                is_host = not isinstance(rule, FunctionDecorator)
                parser.unit.record.has_script = True
                parser.unit.record.decorated.append(function.span)
                value = (
                    rule.apply(parser, function, options) if isinstance(rule, FunctionDecorator) else UNKNOWN
                )
            case Native(name=name) if name in _ACCESS and isinstance(value, Function):
                value = replace(value, access=name)
            case Native(name=name) if name in _ACCESS and isinstance(value, Macro):
                value = replace(value, function=replace(value.function, access=name))
            case Native(name=name) if name in _CACHES:
                pass
            case _:
                value = UNKNOWN
    if is_host:
        postpone_host(parser, function)
    return value


def postpone_host(parser: Parser, function: Function) -> None:
    """Arrange for a plain function to be searched for scripts once all outer names are bound."""
    if not (parser.expanding or parser.in_script) and syntax_facts.has_decorated(function.body):
        parser.postponed.append(function)


@python.handles(ast.FunctionDef, ast.AsyncFunctionDef)
def _function(parser: Parser, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = make_function(parser, node)
    assign(parser, node.name, decorate(parser, function), function.span)


@python.handles(ast.ClassDef)
def _class(parser: Parser, node: ast.ClassDef) -> None:
    decorators = [read_decorator(parser, decorator) for decorator in reversed(node.decorator_list)]
    value: Value = UNKNOWN
    span = parser.span(name_piece(parser.origin.fragment, node))
    for decorator in decorators:
        if isinstance(decorator, Configured):
            rule = parser.language.decorators[decorator.entry]
            if isinstance(rule, ClassDecorator):
                parser.unit.record.has_script = True
                parser.unit.record.decorated.append(span)
                value = rule.apply(parser, node, decorator.options)
                break
    else:
        value = make_class(parser, node)
    if decorators and isinstance(value, Class) and not (value.scripted and len(decorators) == 1):
        value = records.as_record(value, node, decorators) or replace(value, transparent=False)
    assign(parser, node.name, value, span)


def class_frame(parser: Parser) -> Frame:
    frame = parser.new_frame(parser.frame).keyed_by_depth()
    frame.closure = parser.frame.closure
    return frame


def make_class(parser: Parser, node: ast.ClassDef) -> Class:
    # The members of an `IntEnum` are the integers that its body gives them.
    bases = [base for base in map(parser.evaluate, node.bases) if not same(base, Native("enum.IntEnum"))]
    known = [base for base in bases if isinstance(base, Class)]
    with parser.inside(class_frame(parser)) as frame:
        parser.execute(node.body)
    members = {name: value for base in reversed(known) for name, value in base.members.items()}
    members |= {name: binding.value for name, binding in frame.bindings.items()}
    transparent = (
        len(known) == len(bases)
        and all(base.transparent for base in known)
        and not node.keywords
        and not members.keys() & {"__new__", "__setattr__", "__getattribute__"}
    )
    return Class(node.name, members, transparent, any(base.scripted for base in known))


def define_macro(parser: Parser, function: Function, kind: MacroKind) -> Macro:
    """Make a macro, and arrange for its body to be parsed once without a caller."""
    macro = Macro(function, kind)
    if parser.run.examples.are_judged:
        return macro
    if parser.in_script and not parser.expanding:
        parser.frame.on_close.append(partial(_parse_local_macro, macro=macro, origin=parser.origin))
    elif not parser.expanding:
        parser.postponed.append(macro)
    return macro


def _parse_local_macro(parser: Parser, macro: Macro, origin: Origin) -> None:
    with parser.switched(origin=origin):
        place = next(node for node, own in origin.fragment.children.items() if own is macro.function.fragment)
        parser.replay.step(
            cast("ast.stmt", place), macro.function.node, partial(parse_uncalled, parser, macro)
        )


def run_script(
    parser: Parser, function: Function, token: str, options: Options, parse: Callable[[Parser], Node | None]
) -> None:
    """Parse a script where it is defined and check its IR, unless the cache already has the answer."""
    if parser.expanding or not parser.run.wants(function.fragment):
        return
    reach = Reach.NEVER if parser.origin.reach is Reach.NEVER else Reach.CERTAIN

    def compute(unit: Unit) -> Node | None:
        inner = Parser(parser.run, unit, parser.frame, Origin(function.fragment, reach), token)
        node = _within_depth(inner, function, parse)
        for finding in _within_depth(inner, function, partial(run_checks, node)) or () if node else ():
            unit.report(finding)
        return node

    use = run_unit(
        parser.run, parser.unit, parser.frame, function.fragment, function.name, compute, (reach, options)
    )
    if isinstance(use.record.output, Node):
        parser.unit.record.scripts.append(use.record.output)


def run_checks(script: Node, parser: Parser) -> list[Finding]:
    if not parser.run.examples.needs_checks:
        return []
    found = [finding for check in parser.language.checks for finding in check(script)]
    return found if _is_very_long(script) else [*found, *_target_findings(script, parser)]


def deferred_checks(script: Node, parser: Parser) -> Iterator[Finding]:
    """Run the checks that are too slow for each key in this script. They give no errors."""
    return _target_findings(script, parser) if _is_very_long(script) else iter(())


def _target_findings(script: Node, parser: Parser) -> Iterator[Finding]:
    return (finding for check in parser.language.target_checks for finding in check(script, parser.target))


def _is_very_long(script: Node) -> bool:
    return not isinstance(script, IRModule) and len(script.span.origin.fragment.lines) >= VERY_LONG


def _within_depth(parser: Parser, function: Function, parse: Callable[[Parser], T]) -> T | None:
    try:
        return parse(parser)
    except RecursionError:
        parser.report(rules.LIMIT, f"`{function.name}` nests too deeply to be checked in full", function.span)
        return None


def run_postponed(run: RunContext, outer: Unit | None, definition: Function | Macro) -> RecordUse | None:
    """Analyse what was postponed: a host function, a script that is built late, or an uncalled macro."""
    function = definition.function if isinstance(definition, Macro) else definition
    if not run.wants(function.fragment):
        return None
    origin = Origin(function.fragment)

    def compute(unit: Unit) -> None:
        if isinstance(definition, Macro):
            parser = Parser(run, unit, function.closure, origin, definition.kind.token)
            with parser.replayable():
                _within_depth(parser, function, partial(parse_uncalled, macro=definition))
        else:
            _within_depth(Parser(run, unit, function.closure, origin), function, partial(_search, function))

    kind = definition.kind if isinstance(definition, Macro) else definition.build
    return run_unit(run, outer, function.closure, function.fragment, function.name, compute, kind)


def _search(function: Function, parser: Parser) -> None:
    if function.build:
        with parser.inside(parser.new_frame(function.closure).keyed_by_depth()) as frame:
            frame.captured = True
            function.build(parser, function)
        return
    parser.needed = syntax_facts.needed_names(function.fragment)
    examples = parser.run.examples
    parameters = [
        (node, examples.of_parameter(parser, function, node.arg))
        for node in parameter_nodes(function.node.args)
    ]
    with parser.replayable(parser.needed):
        frame = parser.new_frame(function.closure, node=function.node).keyed_by_depth()
        frame.captured, frame.span = True, None
        with parser.inside(frame):
            if function.span.damaged:
                parser.assume_any_name()
            for node, value in parameters:
                assign(parser, node.arg, value, parser.span(leading_name(node)))
            parser.execute(function.body)
            for definition in parser.postponed:
                run_postponed(parser.run, parser.unit, definition)
