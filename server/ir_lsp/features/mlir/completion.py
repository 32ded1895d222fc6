"""Aliases, and a map's dimensions, symbols and operators."""

from __future__ import annotations

import re

from ir_lsp.features.assistance.completion import CompletionItem, Completions
from ir_lsp.features.mlir.outline import spelt
from ir_parser import Position, Range
from ir_parser.queries.mlir import DIVISIONS, Map, MlirDocument, end_of_code, holds, moved

_LOOKS_BACK = 200
_WORD = re.compile(r"(?<![\w$.])(?:[#!%@][\w$.-]*|[\w$.]*)$")
_AFTER_OPERAND = re.compile(r"(?:\)|[\w$.])\s*$")
_AFTER_OPERATOR = re.compile(rf"[\w$.)]\s*\b(?:{'|'.join(DIVISIONS)})\s*$")
_TAKES_ALIAS = re.compile(r"(?:affine\.(?P<operation>apply|min|max|if)|affine\.for\b.*\b(?:min|max))\s+$")
_TAKES_ATTRIBUTE = re.compile(r"^\s*#[\w$-]+\s*=\s*$")
_TEMPLATES = [
    CompletionItem("affine_map", "snippet", snippet="affine_map<(${1:d0}) -> (${2:d0})>"),
    CompletionItem("affine_set", "snippet", snippet="affine_set<(${1:d0}) : (${2:d0} >= 0)>"),
]


def complete(document: MlirDocument, position: Position) -> Completions | None:
    line, column = document.text.line(position.line), position.column
    word = _WORD.search(line, max(column - _LOOKS_BACK, 0), column)
    if word is None or end_of_code(line, column) < column:
        return None
    typed, before = word[0], line[max(word.start() - _LOOKS_BACK, 0) : word.start()]
    if typed[:1] in ("%", "@") or typed[:1].isdigit():
        return None
    operation = _TAKES_ALIAS.search(before)
    if owner := _map_around(document, position):
        items = _in_expression(owner, before)
    elif typed[:1] in ("#", "!") or operation:
        wants_set = bool(operation and operation["operation"] == "if")
        items = _aliases(document, position, "!" if typed[:1] == "!" else "#", wants_set, bool(operation))
    else:
        items = _TEMPLATES if _TAKES_ATTRIBUTE.match(before) else []
    extent = Range(Position(position.line, word.start()), position)
    return Completions(items, extent, "") if items else None


def _map_around(document: MlirDocument, position: Position) -> Map | None:
    line, piece = document.piece_at(position.line) or (0, None)
    maps = piece.maps if piece else ()
    return next((found for found in maps if found.body and holds(moved(found.body, line), position)), None)


def _in_expression(owner: Map, before: str) -> list[CompletionItem]:
    if _AFTER_OPERAND.search(before) and not _AFTER_OPERATOR.search(before):
        return [CompletionItem(operator, "keyword") for operator in DIVISIONS]
    variables = {name.variable.name: name.variable for name in reversed(owner.declared)}
    return [
        CompletionItem(name, "constant", f"symbol {at}")
        if is_symbol
        else CompletionItem(name, "variable", f"dimension {at}")
        for is_symbol, at, name in sorted(variables.values())
    ]


def _aliases(
    document: MlirDocument, position: Position, sigil: str, wants_set: bool, must_fit: bool
) -> list[CompletionItem]:
    """Return the aliases that are defined above a position, with those of the wanted kind first."""
    section, fitting, others = document.section_at(position.line), [], []
    for name, alias in section.aliases.items():
        if name[0] == sigil and alias.line + alias.definition.range.end.line < position.line:
            value = alias.value.attribute
            item = CompletionItem(name, "constant", spelt(section, alias.value) or "")
            if isinstance(value, Map) and value.is_set == wants_set:
                fitting.append(item)
            elif not must_fit:
                others.append(item)
    return fitting + others
