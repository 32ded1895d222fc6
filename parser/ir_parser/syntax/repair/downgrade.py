"""Rewrites the syntax of Python 3.12 and later into what an older interpreter can parse."""

from __future__ import annotations

import ast
import re

from ir_parser.syntax.format_strings import OPENING, FormatString, format_strings
from ir_parser.syntax.python_parser import HOLE, parse_module
from ir_parser.syntax.repair.draft import Draft, Edit
from ir_parser.syntax.tokens import FIELD, Token, code_tokens, depths, tokenize
from ir_parser.syntax.type_parameters import type_parameter_span

_ALIAS = re.compile(r"type\s+(?=\w+\s*=(?!=))")
_FORMATTED = re.compile("(?i:fr?|rf)[\"']")
_EXCEPT = re.compile(r"except\b\s*\*?")
_STRING_START = re.compile(r"""(?:\s|\\\n|#[^\n]*\n)*(?i:[rbuft]{0,2})["']""")
_FIELD_OR_BRACE = re.compile(r"\{\{|" + FIELD)


def downgrade(draft: Draft) -> Draft:
    """Drop type parameters, make `type X = ...` an assignment, bracket exceptions, and simplify strings."""
    if span := type_parameter_span(draft.text):
        draft = draft.replace(*span)
    if alias := _ALIAS.match(draft.text):
        draft = draft.replace(*alias.span())
    if _FORMATTED.search(draft.text):
        formatted = [token for token in tokenize(draft.text) if _FORMATTED.match(token.text)]
        draft = draft.edited(edit for token in formatted for edit in _simplify_fields(token))
    if clause := _EXCEPT.match(draft.text):
        draft = _bracket_exceptions(draft, clause.end())
    return without_new_strings(draft)


def _bracket_exceptions(draft: Draft, start: int) -> Draft:
    """Turn `except A, B:` into `except (A, B):`. With `as`, every Python needs the brackets."""
    tokens = [token for token in code_tokens(draft.text) if token.start >= start]
    outer = [token for token, depth in zip(tokens, depths(tokens), strict=True) if depth == 0]
    end = next((token for token in outer if token.text in (":", "as")), None)
    if end and end.text == ":" and any(token.text == "," and token.start < end.start for token in outer):
        return draft.edited([(start, start, "("), (end.start, end.start, ")")])
    return draft


def without_new_strings(draft: Draft, only_multiline: bool = False) -> Draft:
    """Replace each t-string, and each f-string that Python cannot parse, by a call with its expressions."""
    position = 0
    while OPENING.search(draft.text, position):
        strings = (string for string in format_strings(draft.text) if string.start >= position)
        string = next((each for each in strings if _is_new(draft.text, each, only_multiline)), None)
        if string is None:
            break
        draft, position = _as_call(draft, string)
    return draft


def _is_new(text: str, string: FormatString, only_multiline: bool) -> bool:
    written = text[string.start : string.end]
    return (not only_multiline or "\n" in written) and not _parses(written)


def _as_call(draft: Draft, string: FormatString) -> tuple[Draft, int]:
    """Return the draft with a call in place of a string, and the offset at which the call starts."""
    edits: list[Edit] = []
    # A call cannot be joined to the strings beside it by position alone, as the string was.
    before = code_tokens(draft.text[: string.start])[-1:]
    position, joint = string.start, f"{'+' * any(token.kind == 'string' for token in before)}{HOLE}(["
    for start, end in string.expressions:
        edits.append((position, start, f"{joint}("))
        position, joint = end, "),"
    is_followed = _STRING_START.match(draft.text, string.end)
    edits.append((position, string.end, f"{joint}]){'+' * bool(is_followed)}"))
    return draft.edited(edits), string.start + 1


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
