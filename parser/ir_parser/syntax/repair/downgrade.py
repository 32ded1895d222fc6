"""Rewrites the syntax of Python 3.12 and later into what an older interpreter can parse."""

from __future__ import annotations

import ast
import re

from ir_parser.syntax.python_parser import HOLE, parse_module
from ir_parser.syntax.repair.draft import Draft, Edit
from ir_parser.syntax.tokens import FIELD, Token, tokenize
from ir_parser.syntax.type_parameters import type_parameter_span

_ALIAS = re.compile(r"type\s+(?=\w+\s*=(?!=))")
_FORMATTED = re.compile("(?i:fr?|rf)[\"']")
_FIELD_OR_BRACE = re.compile(r"\{\{|" + FIELD)


def downgrade(draft: Draft) -> Draft:
    """Drop type parameters, make `type X = ...` an assignment, and simplify nested f-strings."""
    if span := type_parameter_span(draft.text):
        draft = draft.replace(*span)
    if alias := _ALIAS.match(draft.text):
        draft = draft.replace(*alias.span())
    if _FORMATTED.search(draft.text):
        formatted = [token for token in tokenize(draft.text) if _FORMATTED.match(token.text)]
        draft = draft.edited(edit for token in formatted for edit in _simplify_fields(token))
    return draft


def _simplify_fields(string: Token) -> list[Edit]:
    """Give the strings in an f-string's fields the other quote, or else make those fields holes."""
    if string.kind != "string" or _parses(string.text):
        return []
    edits: list[Edit] = []
    quote = string.quote[0]
    other = "'" if quote == '"' else '"'
    for field in _FIELD_OR_BRACE.finditer(string.text):
        start = string.start + field.start()
        if _parses(f"f{quote}{field[0].replace(quote, other)}{quote}"):
            edits += [(at, at + 1, other) for at, mark in enumerate(field[0], start) if mark == quote]
        elif ("\\" in field[0] or quote in field[0]) and _parses(field[0]):
            edits.append((start + 1, start + len(field[0]) - 1, HOLE))
    return edits


def _parses(expression: str) -> bool:
    return isinstance(parse_module(expression), ast.Module)
