"""Reads what is being typed at a position. It uses tokens, since a repaired tree could mislead."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from ir_parser.syntax.logical_lines import Scanner, Statement, scan_line
from ir_parser.syntax.text import Position, Text
from ir_parser.syntax.tokens import CLOSER_OF, CLOSERS, Token, code_tokens

_STRINGS = ("string", "open_string")


class Slot(Enum):
    """What the expression at the cursor is for."""

    STATEMENT = auto()
    LOOP = auto()
    CONTEXT = auto()
    DECORATOR = auto()
    ANNOTATION = auto()
    ARGUMENT = auto()
    """The cursor starts an item in brackets, so the word may be a keyword argument."""
    KEYWORD_VALUE = auto()
    VALUE = auto()
    NOTHING = auto()
    """The cursor is in a new name, in a number, or at a place where no expression can start."""


@dataclass
class Bracket:
    """A bracket that is open at the cursor."""

    opener: str
    owner: str
    """The source of what is called or indexed; empty for a tuple or list."""
    items: list[str] = field(default_factory=list)
    """The source of each item before the cursor's."""
    keyword: str | None = None
    """The keyword of the item that holds the cursor."""
    keywords: set[str] = field(default_factory=set)
    """The keywords of the other items, including those after the cursor."""
    positional: int = 0
    """How many of `items` have no keyword."""


class Cursor(NamedTuple):
    statement: Statement
    previous: int | None
    """The first line of the previous statement."""
    slot: Slot
    owner: str | None
    """The source before the dot, where a member is being typed."""
    start: Position
    """The start of the word that is being typed, or of the content of a string."""
    quote: str
    """The opening quote of the string that holds the cursor."""
    brackets: list[Bracket]
    """The brackets that are open at the cursor, outermost first."""
    temporaries: list[str]
    """The variables of the statement's comprehensions, which no frame keeps."""


def source_of(text: Text, statement: Statement) -> str:
    return "\n".join(map(text.line, range(statement.start, statement.end)))


def statement_from(text: Text, line: int) -> Statement:
    """Return the statement that starts on a line with code."""
    return _moved(next(Scanner(text.lines[line:]).statements()), line)


def header_above(text: Text, statement: Statement) -> int | None:
    """Return the line that opens the block around a statement."""
    for number in reversed(range(statement.start)):
        line = scan_line(text.lines[number])
        if line.code and line.indent < statement.indent and not line.code.startswith(CLOSERS):
            return number
    return None


def read_cursor(text: Text, position: Position, first: int) -> Cursor | None:
    """Scan from line `first`, which starts a statement. Return None in a comment or a long string."""
    row, column = position.line - first, position.column
    lines, quote = text.lines[first:], ""
    for line in lines[:row]:
        quote = scan_line(line, quote).quote
    comment = scan_line(lines[row]).comment
    if quote or (comment is not None and comment < column):
        return None
    if not scan_line(lines[row]).code:
        lines[row] = lines[row][:column] + "_\n"
    previous = None
    for found in Scanner(lines).statements():
        if found.end > row:
            break
        previous = found.start + first
    else:
        return None
    statement = _moved(found, first)
    source = source_of(text, statement)
    offset = sum(len(text.line(line)) + 1 for line in range(statement.start, position.line)) + column

    tokens = code_tokens(source)
    before = [token for token in tokens if token.start < offset]
    typed = before[-1] if before and _is_being_typed(before[-1], offset) else None
    lead, after = before[:-1] if typed else before, tokens[len(before) :]
    start = typed.start if typed else offset
    if typed and typed.kind in _STRINGS:
        quote = typed.quote
        start = source.index(quote, start) + len(quote)
    if start > offset or "\n" in source[start:offset]:
        return None
    owner = None
    if lead and lead[-1].text == ".":
        begin = _operand_start(lead, len(lead) - 1)
        owner, lead = source[lead[begin].start : lead[-1].start], lead[:begin]
    brackets = _open_brackets(source, lead, after)
    slot = Slot.NOTHING if typed and typed.kind == "number" else _slot(lead, brackets)
    at = Position(position.line, column - (offset - start))
    return Cursor(
        statement, previous, slot, owner, at, quote, brackets, _temporaries(tokens) if brackets else []
    )


def _moved(statement: Statement, lines: int) -> Statement:
    return statement._replace(start=statement.start + lines, end=statement.end + lines)


def _is_being_typed(token: Token, offset: int) -> bool:
    return token.kind != "operator" and offset < token.end + (token.kind != "string")


def _operand_start(tokens: Sequence[Token], end: int) -> int:
    """Return the index at which a chain such as `a.b[i].c` starts, given the one after it."""
    index, depth = end, 0
    while index:
        token = tokens[index - 1]
        if depth or token.text in CLOSERS:
            depth += (token.text in CLOSERS) - (token.text in CLOSER_OF)
        elif not token.is_operand:
            break
        elif index > 1 and tokens[index - 2].text == ".":
            index -= 1
        else:
            return index - 1
        index -= 1
    return index


def _open_brackets(source: str, lead: Sequence[Token], after: Sequence[Token]) -> list[Bracket]:
    opened: list[tuple[int, list[int]]] = []
    for index, token in enumerate(lead):
        if token.text in CLOSER_OF:
            opened.append((index, []))
        elif opened and token.text in CLOSERS:
            opened.pop()
        elif opened and token.text == ",":
            opened[-1][1].append(index)
    brackets = []
    for index, commas in opened:
        begin = _operand_start(lead, index)
        is_definition = begin > 0 and lead[begin - 1].text in ("def", "class")
        bracket = Bracket(
            lead[index].text, "" if is_definition else source[lead[begin].start : lead[index].start]
        )
        for left, right in zip([index, *commas], commas, strict=False):
            bracket.items.append(source[lead[left].end : lead[right].start].strip())
            if keyword := _keyword(lead, left + 1):
                bracket.keywords.add(keyword)
            else:
                bracket.positional += 1
        bracket.keyword = _keyword(lead, max([index, *commas]) + 1)
        brackets.append(bracket)
    depth = 0
    for index, token in enumerate(after if brackets else ()):
        depth += (token.text in CLOSER_OF) - (token.text in CLOSERS)
        if depth < 0:
            break
        if depth == 0 and token.text == "," and (keyword := _keyword(after, index + 1)):
            brackets[-1].keywords.add(keyword)
    return brackets


def _temporaries(tokens: Sequence[Token]) -> list[str]:
    starts = (index for index, token in enumerate(tokens) if index and token.text == "for")
    targets = (takewhile(lambda token: token.text != "in", tokens[start + 1 :]) for start in starts)
    return [token.text for target in targets for token in target if token.kind == "name"]


def _keyword(tokens: Sequence[Token], index: int) -> str | None:
    return tokens[index].text if index + 1 < len(tokens) and tokens[index + 1].text == "=" else None


def _slot(lead: Sequence[Token], brackets: Sequence[Bracket]) -> Slot:
    if not lead:
        return Slot.STATEMENT
    word, last = lead[0].text, lead[-1].text
    if lead[-1].ends_operand or last in ("as", "def", "class", "for", "lambda") or word in ("import", "from"):
        return Slot.NOTHING
    if word == "def" and len(brackets) <= 1 and not any(bracket.owner for bracket in brackets):
        return Slot.ANNOTATION if last in (":", "->") else Slot.VALUE if last == "=" else Slot.NOTHING
    if brackets:
        is_keyword = last == "=" and brackets[-1].keyword == lead[-2].text
        return (
            Slot.ARGUMENT if last in (*CLOSER_OF, ",") else Slot.KEYWORD_VALUE if is_keyword else Slot.VALUE
        )
    if word == "for" and last == "in":
        return Slot.LOOP
    if word == "for" and all(token.text != "in" for token in lead):
        return Slot.NOTHING
    if word == "with" and last in ("with", ","):
        return Slot.CONTEXT
    if word == last == "@":
        return Slot.DECORATOR
    if last == ":":
        return Slot.ANNOTATION if len(lead) == 2 and lead[0].is_operand else Slot.NOTHING
    return Slot.VALUE
