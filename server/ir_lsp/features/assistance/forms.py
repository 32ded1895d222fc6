"""The parameters of what is called or indexed at a cursor, and the one that is being written."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.queries.packages import Parameter, ParameterKind
from ir_parser.queries.syntax import Bracket
from ir_parser.queries.values import (
    CallForm,
    Class,
    CursorScope,
    Function,
    Macro,
    Partial,
    Value,
    entry_of,
    guides,
    signature_of,
)

POSITIONAL = (ParameterKind.POSITIONAL_ONLY, ParameterKind.POSITIONAL_OR_KEYWORD)
NAMEABLE = (ParameterKind.POSITIONAL_OR_KEYWORD, ParameterKind.KEYWORD_ONLY)


def call_form(place: CursorScope, callee: Value) -> CallForm | None:
    if entry := entry_of(callee):
        return CallForm(entry.signature.parameters) if entry.signature else None
    match callee:
        case Function():
            return CallForm(signature_of(callee).parameters)
        case Macro(function=function):
            return call_form(place, function)
        case Class(members=members) if "__init__" in members:
            return call_form(place, Partial(members["__init__"], (callee,)))
        case Partial(callee=inner, positional=positional, keywords=keywords):
            form = call_form(place, inner)
            return form and form._replace(
                parameters=_remaining(form.parameters, len(positional), set(keywords))
            )
    return next(filter(None, (guide.call(place, callee) for guide in guides(place.token))), None)


def subscript_form(place: CursorScope, owner: Value) -> CallForm | None:
    return next(filter(None, (guide.subscript(owner) for guide in guides(place.token))), None)


def _remaining(parameters: Sequence[Parameter], positional: int, keywords: set[str]) -> list[Parameter]:
    return [
        parameter
        for index, parameter in enumerate(parameters)
        if not (index < positional and parameter.kind in POSITIONAL) and parameter.name not in keywords
    ]


def unfilled(form: CallForm, bracket: Bracket) -> list[Parameter]:
    """Return the parameters that no other item in the brackets has filled."""
    return _remaining(form.parameters, bracket.positional, bracket.keywords)


def active(form: CallForm, bracket: Bracket) -> Parameter | None:
    """Return the parameter that the cursor's item fills or, where it needs a keyword, is likeliest to."""
    if bracket.keyword:
        named = (item for item in form.parameters if item.name == bracket.keyword and item.kind in NAMEABLE)
        rest = (item for item in form.parameters if item.kind is ParameterKind.VAR_KEYWORD)
        return next(named, None) or next(rest, None)
    follows_keyword = len(bracket.items) > bracket.positional
    kinds = (*NAMEABLE, ParameterKind.VAR_KEYWORD) if follows_keyword else ParameterKind
    return next((item for item in unfilled(form, bracket) if item.kind in kinds), None)
