"""Reads `def f[n, m: int]` from the text, since Python 3.11 cannot parse it."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ir_parser.syntax.python_parser import parse_module
from ir_parser.syntax.text import Encoding, width
from ir_parser.syntax.tokens import CLOSER_OF, CLOSERS, Token, code_tokens

_OPENING = re.compile(r"\ufeff?\s*(?:(?:async\s+)?def|class|type)\s+\w+\s*\[")


@dataclass(frozen=True)
class TypeParameter:
    """A name in the square brackets of a `def`, placed like an `ast` node."""

    name: str
    lineno: int
    col_offset: int
    end_lineno: int
    end_col_offset: int
    plain: bool
    """Whether this is a simple name. `*Ts`, `**P`, a default or a bound other than `int` is not."""
    bound: str = ""
    """The text that follows the colon, without its spaces."""


def _split(source: str, start: int) -> tuple[list[list[Token]], int | None]:
    """Return the items of the list that opens just before `start`, and its end if it is closed."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in code_tokens(source):
        if token.start < start:
            continue
        if depth == 0 and token.text in CLOSERS:
            return items, token.end if token.text == "]" else None
        if depth == 0 and token.text == "(" and len(items[-1]) < 2:
            break  # The parameters of a function whose `]` is missing.
        if depth == 0 and token.text == ",":
            items.append([])
        else:
            depth += (token.text in CLOSER_OF) - (token.text in CLOSERS)
            items[-1].append(token)
    return items, None


def type_parameter_span(statement: str) -> tuple[int, int] | None:
    """Return the offsets of a statement's list of type parameters, if it has a well-formed one."""
    opening = _OPENING.match(statement)
    if not opening:
        return None
    items, end = _split(statement, opening.end())
    if len(items) > 1 and not items[-1]:
        items.pop()
    return (opening.end() - 1, end) if end and all(_is_parameter(statement, item) for item in items) else None


def _is_parameter(statement: str, item: list[Token]) -> bool:
    """Whether some tokens are one type parameter. After its stars, it has the grammar of an ordinary one."""
    texts = [token.text for token in item]
    has_stars = texts[:1] in (["*"], ["**"])
    if len(item) <= has_stars or (has_stars and texts[2:3] == [":"]):
        return False
    source = statement[item[has_stars].start : item[-1].end]
    if texts[0] == "*" and texts[2:4] == ["=", "*"]:
        source = source.replace("*", "", 1)
    return isinstance(parse_module(f"def f({source}): 0"), ast.Module)


def read_type_parameters(lines: Sequence[str], lineno: int) -> tuple[TypeParameter, ...]:
    """Return the type parameters of the header in `lines`, the first of which has number `lineno`."""
    opening = _OPENING.match(lines[0])
    if not opening:
        return ()
    source = "\n".join(line.rstrip("\r\n") for line in lines)
    parameters = []
    for item in _split(source, opening.end())[0]:
        name = next((token for token in item[:2] if token.kind == "name"), None)
        if name:
            line = lineno + source.count("\n", 0, name.start)
            column = width(source[: name.start].rpartition("\n")[2], Encoding.UTF8)
            end = column + width(name.text, Encoding.UTF8)
            plain = [token.text for token in item] in ([name.text], [name.text, ":", "int"])
            bound = "".join(token.text for token in item).partition(":")[2]
            identifier = unicodedata.normalize("NFKC", name.text)
            parameters.append(TypeParameter(identifier, line, column, line, end, plain, bound))
    return tuple(parameters)
