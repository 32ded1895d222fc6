"""A tokenizer that accepts any text. The standard one stops at the first mistake."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
CLOSERS = (")", "]", "}")
TRIPLE_QUOTES = ('"""', "'''")


def string_tail(quote: str) -> str:
    """Return the pattern of what follows an opening quote, the closing one included."""
    # Unrolled, or the matcher keeps a place to go back to for each character of a long string.
    # A possessive group would do too, but Python mismatches those before 3.11.5.
    mark = quote[0]
    if quote in TRIPLE_QUOTES:
        return rf"[^{mark}\\]*+(?:(?:\\[\s\S]|{mark}(?!{mark}{mark}))[^{mark}\\]*+)*{quote}"
    return rf"[^{mark}\\\n]*+(?:\\[\s\S][^{mark}\\\n]*+)*{quote}"


_SHORT = "|".join(f"{quote}(?!{quote}{quote}){string_tail(quote)}" for quote in "\"'")
_LONG = "|".join(quote + string_tail(quote) for quote in TRIPLE_QUOTES)
FIELD = rf"""\{{(?!\{{)(?:[^{{}}"'\n]|{_SHORT}|\{{[^{{}}\n]*\}})*\}}"""
"""A replacement field. Since Python 3.12 it may hold the quote of its own f-string."""
_FORMATTED = "|".join(
    rf"{quote}(?!{quote}{quote})(?:[^{quote}\\{{\n]|\\[^{{]|\\(?=\{{)|\{{\{{|{FIELD})*{quote}"
    for quote in "\"'"
)
_TOKEN = (
    r"(?P<comment>#[^\n]*)"
    rf"|(?P<string>(?i:fr?|rf)(?:{_FORMATTED})|(?i:[rbuf]{{0,2}})(?:{_LONG}|{_SHORT}))"
    r"""|(?P<open_string>(?i:[rbuf]{0,2})(?:(?:"{3}|'{3})[\s\S]*|["'][^\\\n]*+(?:\\[\s\S]?[^\\\n]*+)*))"""
    r"|(?P<number>(?:\d\w*\.?|\.\d)(?:\w|(?<=[eE])[-+](?=\d))*)"
    r"|(?P<name>\w+)"
    r"|(?P<operator>\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|[^ \t\f\n])"
)


class Token(NamedTuple):
    kind: str
    """One of comment, string, open_string, number, name and operator. Stray characters are operators."""
    text: str
    start: int
    end: int

    @property
    def is_operand(self) -> bool:
        """Whether the token is a complete expression by itself."""
        if self.kind == "name":
            return not keyword.iskeyword(self.text) or self.text[0].isupper()
        return self.kind != "operator" or self.text == "..."

    @property
    def ends_operand(self) -> bool:
        return self.is_operand or self.text in CLOSERS

    @property
    def quote(self) -> str:
        """The quote that opens this string."""
        opening = self.text.lstrip("rbufRBUF")[:3]
        return opening if opening in TRIPLE_QUOTES else opening[0]


@lru_cache(maxsize=8)  # Each step of a repair looks at the text that the step before left, often unchanged.
def tokenize(source: str, start: int = 0) -> Sequence[Token]:
    """Split text with LF line ends. An unclosed string ends with its line or, if long, with the text."""
    matches = re.compile(_TOKEN).finditer(source, start)  # Slow to compile, so start-up does not.
    return [Token(match.lastgroup or "", match[0], *match.span()) for match in matches]


def code_tokens(source: str) -> list[Token]:
    """Return the tokens without comments and line continuations."""
    return [
        token
        for token in tokenize(source)
        if token.kind != "comment" and not (token.text == "\\" and source.startswith("\n", token.end))
    ]


def depths(tokens: Sequence[Token]) -> list[int]:
    """Return how many brackets enclose each token. A bracket does not enclose itself."""
    result, depth = [], 0
    for token in tokens:
        depth -= token.text in CLOSERS
        result.append(depth)
        depth += token.text in CLOSER_OF
    return result
