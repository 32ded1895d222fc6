"""Aliases, dimensions and symbols: where each is declared and used, and renaming it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ir_lsp.features.navigation.rename import Refusal
from ir_parser import Position, Range
from ir_parser.queries.documents import Edit
from ir_parser.queries.mlir import DIVISIONS, IDENTIFIER, SUFFIX, AliasDefinition, MlirDocument, moved, quoted


class NameOccurrence(NamedTuple):
    range: Range
    declares: bool


def sites(document: MlirDocument, position: Position) -> list[NameOccurrence]:
    """Return, in order, every place that has the name under the cursor with the same meaning."""
    if found := document.name_at(position):
        (line, owner), name = found
        return [
            NameOccurrence(moved(other.range, line), declares)
            for declares, others in ((True, owner.declared), (False, owner.uses))
            for other in others
            if other.variable == name.variable
        ]
    if mention := document.mention_at(position):
        return sorted(
            NameOccurrence(moved(other.range, line), isinstance(other, AliasDefinition))
            for line, other in document.mentions(document.section_at(position.line).lines)
            if other.name == mention[1].name
        )
    return []


def definition(document: MlirDocument, position: Position) -> list[Range]:
    return [site.range for site in sites(document, position) if site.declares][:1]


def renameable(document: MlirDocument, position: Position) -> Range | None:
    """Return the name under the cursor, if it is declared."""
    found = sites(document, position)
    here = [site.range for site in found if site.range.start <= position <= site.range.end]
    return here[0] if here and any(site.declares for site in found) else None


def rename(document: MlirDocument, position: Position, wanted: str) -> list[Edit]:
    """Return a rename's edits, or raise `Refusal`. The new alias may lack its `#` or `!`."""
    if renameable(document, position) is None:
        return []
    if found := document.name_at(position):
        (_, owner), name = found
        old, new, taken = name.variable.name, wanted, [other.variable.name for other in owner.declared]
        if not re.fullmatch(IDENTIFIER, new, re.ASCII):
            raise Refusal(f"{quoted(new)} is not an identifier in MLIR.")
        if new in (*DIVISIONS, "symbol"):
            raise Refusal(f"`{new}` is a keyword of affine expressions.")
    elif mention := document.mention_at(position):
        old, taken = mention[1].name, [*document.section_at(position.line).aliases]
        new = old[0] + wanted.removeprefix(old[0])
        if "." in new or not re.fullmatch(SUFFIX, new[1:], re.ASCII):
            raise Refusal(f"{quoted(new)} is not the name of an alias, which has no `.` and no spaces.")
    if new != old and new in taken:
        raise Refusal(f"{quoted(new)} is taken.")
    return [Edit(site.range, new) for site in sites(document, position)]
