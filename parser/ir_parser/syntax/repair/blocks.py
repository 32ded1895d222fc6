"""Nests logical lines into valid blocks, whatever their indentation and order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from ir_parser.syntax.logical_lines import CLAUSES, Statement
from ir_parser.syntax.python_parser import HOLE, first_word, statement_error
from ir_parser.syntax.repair.draft import Draft
from ir_parser.syntax.repair.line import is_valid
from ir_parser.syntax.tokens import code_tokens, tokenize

_USUAL_INDENT = 4
_FOLLOWS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else of try"),
}
_ASYNC = re.compile(r"async\s+")


@dataclass(slots=True)
class NestedLine:
    """A logical line that is being prepared for Python's parser."""

    statement: Statement
    source: str
    """Its original text, without the first line's indentation."""
    indentation: str
    """The indentation that the line will have after the repair."""
    draft: Draft | None
    """The repaired text, or None if `source` needs no repair."""
    damaged: bool = False
    body: list[NestedLine] = field(default_factory=list)

    @property
    def current(self) -> Draft:
        return self.draft or Draft.of(self.source)

    @property
    def opens_block(self) -> bool:
        return self.draft.opens_block if self.draft else self.statement.ends_in_colon

    @property
    def word(self) -> str:
        """Its keyword, or whatever else it starts with."""
        word = first_word(self.draft.text) if self.draft else self.statement.word
        return first_word(_ASYNC.sub("", self.current.text, 1)) if word == "async" else word

    def blame(self, message: str, token: int = 0) -> None:
        """Report a problem at one of the line's tokens, unless the line already has a problem."""
        # A lone backslash is a statement without code.
        tokens = code_tokens(self.source) or tokenize(self.source)
        note = Draft.of(self.source).blaming(tokens[token], message).note
        self.draft = self.current._replace(note=self.current.note or note)
        self.damaged = True

    def rewrite(self, start: int, end: int, new: str) -> None:
        self.draft = self.current.replace(start, end, new).lstrip()
        self.damaged = True


@dataclass
class _Block:
    width: int
    indentation: str
    entries: list[NestedLine]
    tolerated: int | None = None
    """A wrong indentation that has been reported. The following lines may use it too."""


def arrange(entries: Sequence[NestedLine]) -> None:
    """Change the indentation and keywords of the lines until they parse together."""
    top: list[NestedLine] = []
    _nest(entries, top)
    _join_siblings(top, None)
    for entry in entries:
        if entry.opens_block:
            _join_siblings(entry.body, entry)
            if not entry.body:
                _supply_body(entry)


def _nest(entries: Sequence[NestedLine], top: list[NestedLine]) -> None:
    widths = [entry.statement.indent for entry in entries] + [0, 0]
    stack = [_Block(0, "", top)]
    before: NestedLine | None = None
    for index, entry in enumerate(entries):
        width, outer = widths[index], stack[-1]
        # Only a header may be followed by a deeper line, so here one of the two is misplaced.
        deeper = widths[index + 1] if widths[index + 1] > width and not entry.opens_block else 0
        if before and before.opens_block and max(width, deeper) > outer.width:
            body_width = _body_width(widths, index, outer.width, entry.opens_block)
            indentation = entry.indentation
            if body_width != width or len(indentation) <= len(outer.indentation):
                indentation = outer.indentation + " " * (body_width - outer.width)
            stack.append(_Block(body_width, indentation, before.body))
        elif width != outer.width or deeper:
            del stack[_level(stack, entry, deeper, widths[index + 1 : index + 3]) + 1 :]
        block = stack[-1]
        if width != block.width or len(entry.indentation) != len(block.indentation):
            # Lines under a broken statement may well be the rest of it.
            is_fallout = width > block.width and before and before.damaged and not before.opens_block
            if width != block.tolerated and not is_fallout:
                entry.blame(_describe_indentation(entry, block))
            entry.damaged, block.tolerated = True, width
        else:
            block.tolerated = None
        entry.indentation = block.indentation
        block.entries.append(entry)
        before = entry


def _body_width(widths: list[int], index: int, outer: int, is_header: bool) -> int:
    """Return a block's indentation. Its first line decides, unless the other lines agree on another."""
    width, following = widths[index : index + 2]
    if width <= outer:
        return following
    if width - outer == _USUAL_INDENT:
        return width
    others = list(takewhile(lambda other: other > outer, islice(widths, index + 1, None)))
    usual = min(others, default=width)
    if width in others or (is_header and usual == following > width):
        return width
    is_odd = (width - outer) % _USUAL_INDENT != 0
    return usual if usual < width or is_odd else width


def _level(stack: list[_Block], entry: NestedLine, deeper: int, following: list[int]) -> int:
    """Return the index of the open block that a line belongs to."""
    width = entry.statement.indent
    widths = [block.width for block in stack]
    if deeper and deeper in widths and (following[1] != width or width == 0 or width not in widths):
        return widths.index(deeper)
    for level in reversed(range(len(stack))):
        if width in (stack[level].width, stack[level].tolerated):
            return level

    def distance_to(level: int) -> tuple[bool, bool, int, int]:
        siblings = stack[level].entries
        is_stray = entry.word in CLAUSES and not (siblings and siblings[-1].word in _FOLLOWS[entry.word])
        loses_body = entry.opens_block and widths[level] >= following[0] > width
        return is_stray, loses_body, abs(widths[level] - width), -level

    return min(range(len(stack)), key=distance_to)


def _describe_indentation(entry: NestedLine, block: _Block) -> str:
    if block.indentation and entry.indentation and set(entry.indentation) != set(block.indentation):
        return "this line's indentation mixes tabs and spaces differently from its block"
    if entry.statement.indent > block.width:
        return "unexpected indentation"
    return f"this line is indented by {entry.statement.indent}, but its block by {block.width}"


def _join_siblings(entries: list[NestedLine], parent: NestedLine | None) -> None:
    """Rewrite each `else`, `try`, decorator or similar line whose matching statement is missing."""
    in_match = parent is not None and parent.word == "match"
    before = ""
    for index, entry in enumerate(entries):
        word = entry.word
        is_case = word == "case" and (entry.opens_block or _has_inline_case(entry))
        if in_match and not is_case:
            entry.blame("expected `case`")
            if entry.opens_block or word in (
                "@",
                "if",
                "for",
                "while",
                "with",
                "try",
                "def",
                "class",
                *CLAUSES,
            ):
                entry.rewrite(0, len(entry.current.text), f"case {HOLE}:")
            else:
                entry.rewrite(0, 0, f"case {HOLE}: ")
        elif (is_case and not in_match) or (word in CLAUSES and before not in _FOLLOWS[word]):
            owner = {"case": "match", "except": "try", "finally": "try"}.get(word, "if")
            if not (index and entries[index - 1].damaged):
                entry.blame(f"`{word}` has no matching `{owner}`")
            _stand_alone(entry)
        elif word == "try" and not any(
            after.word in ("except", "finally") for after in entries[index + 1 : index + 2]
        ):
            entry.blame("`try` needs an `except` or `finally` block")
            _stand_alone(entry)
        before = "else of try" if (before, entry.word) == ("except", "else") else entry.word

    after: NestedLine | None = None
    for entry in reversed(entries):
        if entry.word == "@" and not (after and after.word in ("@", "def", "class")):
            if not (after and after.damaged):
                entry.blame("expected a `def` or `class` below this decorator")
            entry.rewrite(0, 1, "")
            if not is_valid(entry.current):
                entry.rewrite(0, len(entry.current.text), HOLE)
        after = entry


def _has_inline_case(entry: NestedLine) -> bool:
    return statement_error(f"if 0: {entry.current.text}", False) is not None


def _stand_alone(entry: NestedLine) -> None:
    """Turn a header such as `elif` into one that is valid alone, and keep the names that it binds."""
    word, draft = entry.word, entry.current
    keyword = {"elif": "if", "match": "if", "except": "with"}.get(word, f"if {HOLE}")
    entry.rewrite(0, len(word), keyword)
    if statement_error(entry.current.text, entry.opens_block or not entry.draft):
        entry.draft = draft
        entry.rewrite(0, len(draft.text), f"if {HOLE}:")


def _supply_body(header: NestedLine) -> None:
    header.blame("expected an indented block after `:`", -1)
    if header.word == "match":
        _stand_alone(header)
    header.rewrite(code_tokens(header.current.text)[-1].end, len(header.current.text), HOLE)
