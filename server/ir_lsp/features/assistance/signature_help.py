"""The parameters of the call, or the dimensions of the subscript, that the cursor is in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ir_lsp.features.assistance.forms import active, call_form, subscript_form
from ir_parser import Analysis, Position
from ir_parser.queries.packages import Parameter, ParameterKind
from ir_parser.queries.syntax import CLOSER_OF, Bracket
from ir_parser.queries.values import CallForm, CursorScope, Value, describe, entry_of


class SignatureHelp(NamedTuple):
    label: str
    parameters: tuple[slice, ...]
    """Each parameter's part of the label."""
    active: int | None
    """None if the item at the cursor fits no parameter."""
    notes: tuple[str, ...]


def signature_help(analysis: Analysis, position: Position) -> SignatureHelp | None:
    found = analysis.scopes.at(position)
    if found is None:
        return None
    cursor, place = found
    for name, bracket, value, form in _candidates(place, cursor.brackets):
        if form:
            notes = describe(place.language, value).notes
            return _laid_out(" ".join(name.split()), bracket, form, notes)
    return None


def _candidates(
    place: CursorScope, brackets: list[Bracket]
) -> Iterator[tuple[str, Bracket, Value, CallForm | None]]:
    """Yield what each bracket belongs to, from the cursor outwards as far as the nearest call."""
    for depth, bracket in reversed([*enumerate(brackets)]):
        outer = brackets[depth - 1] if depth else None
        if bracket.owner and bracket.opener == "(":
            callee = place.evaluate(bracket.owner)
            yield bracket.owner, bracket, callee, call_form(place, callee)
            return
        if bracket.owner:
            owner = place.evaluate(bracket.owner)
            yield bracket.owner, bracket, owner, subscript_form(place, owner)
        elif outer and outer.owner and outer.opener == "(" and len(outer.items) == 1:
            # A builtin that is given a function and then a tuple passes the tuple on, as `R.call_tir` does.
            callee = place.evaluate(outer.items[0])
            if entry_of(place.evaluate(outer.owner)) and not entry_of(callee):
                form = call_form(place, callee)
                yield (
                    outer.items[0],
                    Bracket("(", "", bracket.items, positional=bracket.positional),
                    callee,
                    form,
                )


def _laid_out(name: str, bracket: Bracket, form: CallForm, notes: tuple[str, ...]) -> SignatureHelp:
    label, parts, is_starred = name + bracket.opener, [], False
    for index, parameter in enumerate(form.parameters):
        label += ", " if index else ""
        label += "*, " if parameter.kind is ParameterKind.KEYWORD_ONLY and not is_starred else ""
        is_starred |= parameter.kind in (ParameterKind.KEYWORD_ONLY, ParameterKind.VAR_POSITIONAL)
        shown = _shown(parameter, form.types.get(parameter.name))
        parts.append(slice(len(label), len(label) + len(shown)))
        label += shown
    label += CLOSER_OF[bracket.opener] + (f" -> {form.result}" if form.result else "")
    current = active(form, bracket)
    return SignatureHelp(label, tuple(parts), form.parameters.index(current) if current else None, notes)


def _shown(parameter: Parameter, annotation: str | None) -> str:
    return f"{parameter}: {annotation}" if annotation else str(parameter)
