"""The one argument binder, for builtins, macros and Python functions alike."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ir_parser.catalog.model import Entry, ParameterKind, Signature
from ir_parser.diagnostics.findings import Note, Suggestion, are, count, did_you_mean
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.signatures import leading_name
from ir_parser.script.state import ParseState
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Unknown, Value

Options = Mapping[str, Value]
"""The arguments of a decorator, by parameter."""

_POSITIONAL = (ParameterKind.POSITIONAL_ONLY, ParameterKind.POSITIONAL_OR_KEYWORD)
_NAMEABLE = (ParameterKind.POSITIONAL_OR_KEYWORD, ParameterKind.KEYWORD_ONLY)


@dataclass(slots=True)
class Arguments:
    """A call's arguments as written."""

    positional: list[Argument] = field(default_factory=list)
    keywords: dict[str, Argument] = field(default_factory=dict)
    more_positional: bool = False
    """Whether an unpacking of unknown length follows `positional`."""
    more_keywords: bool = False

    @property
    def complete(self) -> bool:
        return not (self.more_positional or self.more_keywords)

    def values(self) -> list[Value]:
        return [argument.value for argument in (*self.positional, *self.keywords.values())]


@dataclass(slots=True)
class Bound:
    """Arguments by parameter. A parameter left to its default is absent."""

    named: dict[str, Argument] = field(default_factory=dict)
    rest: list[Argument] | None = field(default_factory=list)
    """The arguments that `*args` takes, or None if they cannot be known."""
    extra: dict[str, Argument] = field(default_factory=dict)
    more_extra: bool = False
    faulty: bool = False


@lru_cache(maxsize=4096)
def defaults_of(entry: Entry) -> dict[str, Value]:
    parameters = entry.signature.parameters if entry.signature else ()
    return {
        entry.newest_names.get(parameter.name, parameter.name): ast.literal_eval(source)
        if (source := parameter.default or "...") != "..."
        else UNKNOWN
        for parameter in parameters
    }


def read_flag(options: Options, name: str, default: bool) -> bool | None:
    """Return a decorator's switch, or None if it cannot be known."""
    value = options.get(name, default)
    return None if isinstance(value, Unknown) else bool(value)


def callee_text(span: Span) -> str:
    return (Span(span.origin, span.node.func) if isinstance(span.node, ast.Call) else span).text()


def _keyword_span(call: Span, name: str) -> Span:
    keywords = call.node.keywords if isinstance(call.node, ast.Call) else []
    return next((Span(call.origin, leading_name(node)) for node in keywords if node.arg == name), call)


def bind(parser: ParseState, signature: Signature, arguments: Arguments, span: Span, *related: Note) -> Bound:
    """Match arguments to parameters, and report what does not fit. An uncertain parameter gets Unknown."""
    bound = Bound(more_extra=arguments.more_keywords)

    def complain(problem: str, where: Span, *hint: Suggestion) -> None:
        bound.faulty = True
        parser.report(rules.ARGUMENTS, (f"`{callee_text(span)}` {problem}", *hint), where, *related)

    kinds = {parameter.name: parameter.kind for parameter in signature.parameters}
    slots = [name for name, kind in kinds.items() if kind in _POSITIONAL]
    bound.named.update(zip(slots, arguments.positional, strict=False))
    surplus = arguments.positional[len(slots) :]
    if ParameterKind.VAR_POSITIONAL in kinds.values():
        bound.rest = None if arguments.more_positional else surplus
    elif surplus:
        given = len(arguments.positional)
        takes = f"at most {count(len(slots), 'positional argument')}" if slots else "no positional arguments"
        complain(f"takes {takes} but {given} {are(given)} given", surplus[0].span)

    misspelt = False
    for name, argument in arguments.keywords.items():
        if kinds.get(name) in _NAMEABLE:
            if name in bound.named:
                complain(f"is given `{name}` twice, by position and by keyword", _keyword_span(span, name))
            bound.named[name] = argument
        elif ParameterKind.VAR_KEYWORD in kinds.values():
            bound.extra[name] = argument
        else:
            misspelt = True
            free = [other for other, kind in kinds.items() if kind in _NAMEABLE and other not in bound.named]
            hint = did_you_mean(name, free)
            complain(f"has no parameter `{name}`", _keyword_span(span, name), hint)

    unfilled = [
        parameter
        for parameter in signature.parameters
        if parameter.name not in bound.named and parameter.kind in (*_POSITIONAL, *_NAMEABLE)
    ]
    missing = [f"`{parameter.name}`" for parameter in unfilled if parameter.default is None]
    if missing and arguments.complete and not misspelt:
        complain(f"is missing its {', '.join(missing)} argument{'s' * (len(missing) > 1)}", span)
    if bound.faulty or not arguments.complete:
        unsure = Argument(FAILED if bound.faulty else UNKNOWN, span)
        bound.named.update((parameter.name, unsure) for parameter in unfilled)
    return bound
