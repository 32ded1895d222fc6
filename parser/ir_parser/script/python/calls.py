"""Calls: of builtins by their rules, of Python functions by evaluation, and of macros by expansion."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.ir.span import Origin, Reach, Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.binder import Arguments, Bound, bind, callee_text
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding, Frame, ScopeKind
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.python import numpy_calls, records, standard_library
from ir_parser.script.python.members import class_member
from ir_parser.script.python.names import assign, join
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.signatures import leading_name, parameter_nodes, signature_of
from ir_parser.script.state import PYTHON, Flow
from ir_parser.script.values import (
    FAILED,
    SCALARS,
    UNKNOWN,
    Argument,
    BuiltinMethod,
    Class,
    Configured,
    Function,
    Instance,
    Macro,
    Native,
    Partial,
    Unknown,
    Value,
    nodes_in,
    unknown_from,
)

DEEPEST = 40
"""The most calls and expansions that may be open at once."""
_EXPANSION_STEPS = 5
_LIST_METHODS = ("append", "extend")


def call(parser: Parser, callee: Value, arguments: Arguments, span: Span) -> Value:
    match callee:
        case Entry():
            return _call_builtin(parser, callee, arguments, span)
        case BuiltinMethod(receiver=receiver, entry=entry):
            return _call_builtin(parser, entry, arguments, span, receiver)
        case Function():
            return _call_function(parser, callee, arguments, span)
        case Macro():
            return _expand(parser, callee, arguments, span)
        case Class():
            return _instantiate(parser, callee, arguments, span)
        case Partial(callee=inner, positional=positional, keywords=keywords):
            merged = replace(
                arguments,
                positional=[*(Argument(value, span) for value in positional), *arguments.positional],
                keywords={name: Argument(value, span) for name, value in keywords.items()}
                | arguments.keywords,
            )
            return call(parser, inner, merged, span)
        case Native():
            return standard_library.call(parser, callee, arguments, span)
        case Unknown() if callee is not FAILED:
            numpy_calls.check_operands(parser, arguments, span)
    behaviour = parser.language.behaviour(callee)
    result = (
        behaviour.call(parser, callee, arguments, span)
        if behaviour
        else _opaque(parser, callee, arguments, span)
    )
    if result is NotImplemented or (not behaviour and isinstance(callee, (*SCALARS, tuple, list, dict))):
        message = f"`{callee_text(span)}` is {noun(parser, callee)}, which cannot be called"
        raise Fault(rules.INVALID_OPERATION, message)
    return result


def _opaque(parser: Parser, callee: Value, arguments: Arguments, span: Span) -> Value:
    parser.mark_escaped(*arguments.values())
    written: dict[str, Value] = {name: argument.value for name, argument in arguments.keywords.items()}
    is_known = isinstance(callee, Entry) and arguments.complete
    written["*"] = [argument.value for argument in arguments.positional] if is_known else UNKNOWN
    # The package's own functions only make values. Other code can act on any IR that it is given.
    is_harmless = (
        isinstance(callee, Entry) or getattr(getattr(span.node, "func", None), "attr", "") in _LIST_METHODS
    )
    may_act = not is_harmless and parser.in_script and bool(nodes_in(*arguments.values()))
    parser.omit(span, callee.name if isinstance(callee, Entry) else "", written, may_act)
    return unknown_from(callee)


def _call_builtin(
    parser: Parser, entry: Entry, arguments: Arguments, span: Span, receiver: Value = None
) -> Value:
    if entry.closed and not entry.callable:
        raise parser.language.releases.removed_call(entry, span) or Fault(
            rules.INVALID_OPERATION, f"`{callee_text(span)}` cannot be called"
        )
    if entry.deprecated:
        message = f"`{callee_text(span)}` is deprecated; use `{entry.deprecated}`"
        parser.report(rules.DEPRECATED, message, parser.span(getattr(span.node, "func", span.node)))
    if entry.signature is None:
        return _opaque(parser, entry, arguments, span)
    if (
        entry.dtype_keyword
        and (dtype := arguments.keywords.pop("dtype", None))
        and entry.dtype_keyword == "first"
    ):
        arguments.positional.insert(0, dtype)
    parser.language.releases.update_arguments(parser, entry, arguments, span)
    builtin = parser.language.builtin(entry)
    # Older releases gave many intrinsics other operands, which no catalog records.
    with parser.muting(not (entry.catalog.profile.exact or parser.language.has_own_rule(entry))):
        bound = bind(parser, entry.signature, arguments, span)
    if entry.newest_names:
        bound.named = {entry.newest_names.get(name, name): given for name, given in bound.named.items()}
    if entry in parser.language.decorators:
        options = {name: argument.value for name, argument in bound.named.items()}
        return UNKNOWN if arguments.positional else Configured(entry, options)
    if builtin is None:
        return _opaque(parser, entry, arguments, span)
    if bound.faulty or span.damaged or not arguments.complete:
        parser.mark_escaped(*arguments.values())
    try:
        # After a fault in the call's form, the rule still says what it can, but blames nothing more.
        with parser.muting(bound.faulty):
            result = builtin.rule(BuiltinCall(parser, entry, span, bound, receiver))
    except Fault:
        parser.mark_escaped(*arguments.values())
        if bound.faulty:
            return FAILED
        raise
    if isinstance(result, BuiltinScope):
        result.builtin = builtin
    parser.omit(span, entry.name, _written(bound, receiver))
    return result


def _written(bound: Bound, receiver: Value) -> dict[str, Value]:
    written = {name: argument.value for name, argument in bound.named.items()}
    if bound.rest != []:
        written["*"] = UNKNOWN if bound.rest is None else [argument.value for argument in bound.rest]
    if bound.extra or bound.more_extra:
        written["**"] = (
            UNKNOWN if bound.more_extra else {name: item.value for name, item in bound.extra.items()}
        )
    if receiver is not None:
        written["self"] = receiver
    return written


def _admit(
    parser: Parser, function: Function, arguments: Arguments, span: Span, steps: int = 1
) -> Bound | None:
    """Bind the arguments, and return them if the body is to be parsed."""
    if function.fragment.damaged and function.span.damaged:
        return None
    bound = bind(parser, signature_of(function), arguments, span, (function.span, "defined here"))
    reach = parser.origin.reach
    recursive = any(caller.node is function.node for caller in parser.callers)
    if bound.faulty or reach is Reach.NEVER or (recursive and reach is Reach.MAYBE):
        return None
    if not parser.callers:
        parser.is_too_deep = False
    # Once too deep, recursion is given up at every level: it would take a step for each of its branches.
    if len(parser.callers) >= DEEPEST or (recursive and parser.is_too_deep):
        parser.is_too_deep = True
        parser.report_limit(
            f"calls nest past the limit of {DEEPEST} deep; the inner ones are not checked", span
        )
        return None
    return bound if parser.spend(steps, span) else None


@contextmanager
def _entered(
    parser: Parser, function: Function, bound: Bound, outer: Frame, token: str, span: Span
) -> Iterator[Frame]:
    """Open the function's frame, with its parameters bound."""
    inline = isinstance(function.node, ast.Lambda) and function.fragment.lineage is parser.origin.lineage
    origin = parser.origin if inline else Origin(function.fragment, parser.origin.reach, span, function.name)
    spec = function.node.args
    values = {**function.defaults, **{name: argument.value for name, argument in bound.named.items()}}
    if spec.vararg:
        values[spec.vararg.arg] = UNKNOWN if bound.rest is None else tuple(item.value for item in bound.rest)
    if spec.kwarg and not bound.more_extra:
        values[spec.kwarg.arg] = {name: argument.value for name, argument in bound.extra.items()}
    with parser.replay.calling(function, span.node):
        returned, parser.returned = parser.returned, []
        parser.callers.append(function)
        try:
            with parser.switched(token=token, origin=origin), parser.inside(_frame(parser, outer)) as frame:
                for node in parameter_nodes(spec):
                    value, where = values.get(node.arg, UNKNOWN), parser.span(leading_name(node))
                    assign(parser, node.arg, value, where)
                    parser.note(where.node, value, where)
                yield frame
        finally:
            parser.callers.pop()
            parser.returned = returned


def _frame(parser: Parser, outer: Frame) -> Frame:
    return parser.replay.reuse_frame(parser.new_frame(outer, ScopeKind.MACRO))


def _call_function(parser: Parser, function: Function, arguments: Arguments, span: Span) -> Value:
    node = function.node
    suspends = isinstance(node, ast.AsyncFunctionDef) or syntax_facts.facts(function.fragment).generator
    bound = None if suspends else _admit(parser, function, arguments, span)
    if bound is None:
        return _opaque(parser, function, arguments, span)
    with _entered(parser, function, bound, function.closure, function.token or PYTHON, span):
        if isinstance(node, ast.Lambda):
            return parser.evaluate(node.body)
        if parser.execute(node.body) is Flow.NEXT:
            parser.returned.append(None)
        results = parser.returned or [UNKNOWN]
        return reduce(lambda first, second: join(parser, first, second), results)


def _expand(parser: Parser, macro: Macro, arguments: Arguments, span: Span) -> Value:
    function = macro.function
    bound = _admit(parser, function, arguments, span, _EXPANSION_STEPS) if parser.in_script else None
    if bound is None:
        return _opaque(parser, macro, arguments, span)
    is_blind = (
        parser.is_uncalled and macro.kind.hygienic and all(isinstance(v, Unknown) for v in arguments.values())
    )
    if is_blind and not syntax_facts.returns(function.fragment):
        return None  # It would find what is found at its definition, and no IR is kept.
    outer = function.closure if macro.kind.hygienic else parser.frame
    with _entered(parser, function, bound, outer, macro.kind.token, span) as frame:
        frame.captured = macro.kind.hygienic
        macro.kind.run(parser, function)
        return parser.returned[-1] if parser.returned else None


def _instantiate(parser: Parser, cls: Class, arguments: Arguments, span: Span) -> Value:
    if cls.record_fields is not None:
        return records.instantiate(cls, arguments, span) or _opaque(parser, cls, arguments, span)
    # An object is mutable, so only one that lives and dies within a script can be followed.
    if not (parser.in_script and cls.transparent):
        return _opaque(parser, cls, arguments, span)
    instance = Instance(cls, span)
    if "__init__" in cls.members:
        call(parser, class_member(cls, instance, "__init__"), arguments, span)
    return instance


def parse_uncalled(parser: Parser, macro: Macro) -> None:
    """Parse a macro's body without a caller, giving each parameter the value Unknown."""
    function = macro.function
    builder, parser.builder, known = parser.builder, None, len(parser.omissions)
    origin = Origin(function.fragment, parser.origin.reach)
    was_uncalled, parser.is_uncalled = parser.is_uncalled, True
    returned, parser.returned = parser.returned, []
    with (
        parser.replay.calling(function, function.node),
        parser.switched(token=macro.kind.token, origin=origin),
        parser.inside(_frame(parser, function.closure)) as frame,
    ):
        frame.span, frame.captured = parser.span(function.node), True
        parser.note(function.span.node, macro, function.span)
        if not macro.kind.hygienic:
            _assume_callers_names(parser, function)
        if function.span.damaged:
            parser.assume_any_name()
        for node in parameter_nodes(function.node.args):
            where = parser.span(leading_name(node))
            frame.add(Binding(node.arg, UNKNOWN, where))
            parser.note(where.node, UNKNOWN, where)
        macro.kind.run(parser, function)
    parser.builder, parser.is_uncalled, parser.returned = builder, was_uncalled, returned
    del parser.omissions[known:]


def _assume_callers_names(parser: Parser, function: Function) -> None:
    """Bind to Unknown each name that a caller may supply: all but namespaces and functions."""
    for node in ast.walk(function.node):
        if isinstance(node, ast.Name) and node.id not in parser.frame.bindings:
            outer = parser.unit.lookup(parser.frame, node.id)
            if not isinstance(outer and outer.value, Entry | Macro | Function) and node.id != "range":
                parser.frame.add(Binding(node.id, UNKNOWN, certain=False))
