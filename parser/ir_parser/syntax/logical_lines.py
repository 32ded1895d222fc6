"""Finds where logical lines and top-level chunks end.

On valid code the answers are Python's. Where a bracket or string is left open, indentation decides.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ir_parser.syntax.format_strings import OPENING, format_strings
from ir_parser.syntax.incremental.changed_lines import ChangedLines
from ir_parser.syntax.python_parser import first_word, statement_error
from ir_parser.syntax.tokens import CLOSERS, TRIPLE_QUOTES, string_tail, tokenize

BOM = "\ufeff"
CLAUSES = frozenset({"elif", "else", "except", "finally"})
BLOCK_KEYWORDS = CLAUSES | {"async", "class", "def", "for", "if", "try", "while", "with"}
_NEVER_IN_BRACKETS = (BLOCK_KEYWORDS - {"async", "else", "for", "if"}) | {
    *("assert", "break", "continue", "del", "global", "import", "nonlocal", "pass", "raise", "return")
}
_MAX_BRACKET_DEPTH = 200
_LONGEST_FORMAT_STRING = 30
"""A field that is still open after this many lines is taken to be half typed."""

_STRING_TAIL = {quote: re.compile(string_tail(quote)) for quote in (*TRIPLE_QUOTES, '"', "'")}
_QUOTE_OR_COMMENT = re.compile("[\"'#]")
_CODE_NOT_PROSE = re.compile(
    r"(?:assert|class|def|del|import|pass|raise|return)\b|from \S+ import|@\w"
    r"|[\w.]+[(\[]|[\w., ]+(?:: .+)? [-+*]?= "
    r"|(?:for|if|with|while|try|else)\b.*[:(]$"
)
_PARAMETER = re.compile(r"\w+\s*(?::(?!.* = )|$)")
_BEFORE_OPENING_QUOTE = re.compile(r"(?:[:(=,]|(?<!\w)[rbf]{1,2})$")
_AFTER_CLOSING_QUOTE = re.compile(r"\s*(?:[.,)\]}#]|$)")
_WORD_AFTER_STRING = re.compile(r"(?!(?:and|async|as|else|for|from|if|in|is|not|or)\b|[rbufRBUF]+[\"'])\w")


class Line(NamedTuple):
    """What one physical line adds to its statement."""

    indent: int
    code: str
    """The stripped line, without its comment, and with a single `"` in place of each string."""
    balance: int
    """The number of brackets that the line opens, minus the number that it closes."""
    quote: str
    """The quote of the string that runs on into the next line."""
    comment: int | None
    """The column of the comment."""


@lru_cache(maxsize=1 << 15)
def indentation(line: str) -> str:
    """Return the part of a line's leading white space that Python counts."""
    line = line.removeprefix(BOM)
    return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]


@lru_cache(maxsize=1 << 15)
def scan_line(line: str, quote: str = "") -> Line:
    """Scan a line that starts inside a string opened by `quote`, or outside any."""
    indent = len(indentation(line).expandtabs())
    line = line.rstrip("\r\n") + "\n"
    code, position, comment = "", int(line.startswith(BOM)), None
    if quote:
        tail = _STRING_TAIL[quote].match(line)
        if not tail:
            return Line(indent, "", 0, quote if len(quote) == 3 or line.endswith("\\\n") else "", None)
        code, position, quote = '"', tail.end(), ""
    if found := _QUOTE_OR_COMMENT.search(line, position):
        # Two characters back, for a string's prefix.
        for token in tokenize(line, max(position, found.start() - 2)):
            if token.kind == "comment":
                code += line[position : token.start]
                position, comment = token.end, token.start
            elif token.kind in ("string", "open_string"):
                code += line[position : token.start] + '"'
                position = token.end
                if token.kind == "open_string" and token.text.endswith("\n"):
                    quote = token.quote
                elif token.kind == "open_string":
                    code += token.text[len(token.text.rstrip(")]},: ")) :]  # Likely not meant as text.
    code = (code + line[position:]).strip(" \t\f\n")
    balance = sum(map(code.count, "([{")) - sum(map(code.count, CLOSERS))
    return Line(indent, code, balance, quote, comment)


@lru_cache(maxsize=1 << 12)
def _leaves_field_open(line: str) -> bool:
    """Whether a line may end inside a field of an f-string that is in single quotes."""
    opening = OPENING.search(line) if "{" in line else None
    if opening is None or len(opening[1]) > 1:
        return False
    return line.count("{", opening.end()) > line.count("}", opening.end())


class Statement(NamedTuple):
    """A logical line: a simple statement, a decorator, or the header of a block."""

    start: int
    end: int
    """The number of the line after the statement's last line."""
    indent: int
    word: str
    """The name, keyword or `@` that it starts with."""
    ends_in_colon: bool


class _Row(NamedTuple):
    """A physical line, joined with those that its strings run over."""

    start: int
    end: int
    indent: int
    code: str
    balance: int


Scanned = dict[int, tuple[Statement, _Row | None, int]]
"""Maps a first line to its statement, the row after it, and the furthest line that was scanned."""


def untouched(scanned: Scanned, edit: ChangedLines) -> Scanned:
    return {start: found for start, found in scanned.items() if edit.leaves(start, found[2])}


class Scanner:
    """Finds statements by reading forward. An answer depends only on the lines up to `reach`."""

    def __init__(self, lines: Sequence[str], known: Scanned | None = None) -> None:
        self._lines = lines
        self._rows: dict[int, _Row | None] = {}
        self.scanned = known or {}
        self.reach = 0
        """The furthest line that the scanner has looked at."""

    def statements(self) -> Iterator[Statement]:
        row = self._next_row(0)
        while row:
            statement, row = self._statement(row)
            yield statement

    def chunk_end(self, start: int) -> int:
        """Return the end of the top-level statement, or the run of blank and comment lines, at `start`."""
        row = self._next_row(start)
        if not row or row.start > start:
            return row.start if row else len(self._lines)
        while True:
            statement, row = self._statement(row)
            if not row or (row.indent == 0 and self._starts_chunk(row, statement)):
                return statement.end

    def _starts_chunk(self, row: _Row, before: Statement) -> bool:
        word = first_word(row.code)
        if before.word == "@" or word in CLAUSES or self._lines[row.start].startswith(BOM):
            return False
        if word == "@" or word in BLOCK_KEYWORDS or not (before.indent or before.ends_in_colon):
            return True
        # A line that lost its indentation stays with the block that goes on below it.
        statement, after = self._statement(row)
        set_apart = not any(
            line.strip() for line in self._lines[max(row.start - 2, before.start) : row.start]
        )
        return statement.ends_in_colon or set_apart or not (after and after.indent)

    def _next_row(self, start: int) -> _Row | None:
        """Return the first row with code from `start` on. Each open bracket has its rows read again."""
        if start not in self._rows:
            self._rows[start] = self._read_row(start)
        return self._rows[start]

    def _read_row(self, start: int) -> _Row | None:
        for number in range(start, len(self._lines)):
            line = scan_line(self._lines[number])
            if line.code:
                self.reach = max(self.reach, number)
                if '"' in line.code and (row := self._row_with_fields(number)):
                    return row
                if line.quote:
                    return self._row_with_strings(number, line)
                return _Row(number, number + 1, line.indent, line.code, line.balance)
        self.reach = len(self._lines)
        return None

    def _row_with_fields(self, start: int) -> _Row | None:
        """Return the row that starts a line, if an f-string in it has a field that the line leaves open."""
        if not _leaves_field_open(self._lines[start]):
            return None
        lines = self._lines[start : start + _LONGEST_FORMAT_STRING]
        self.reach = max(self.reach, min(start + _LONGEST_FORMAT_STRING, len(self._lines)))
        source = "".join(line.rstrip("\r\n") + "\n" for line in lines)
        code, position = "", 0
        for string in format_strings(source):
            if "\n" in source[position : string.start]:
                break
            if any(statement_error(f"({source[slice(*each)]})", False) for each in string.expressions):
                break
            code, position = code + source[position : string.start] + '""', string.end
        end = start + 1 + source.count("\n", 0, position)
        line = scan_line(code + source[position:].partition("\n")[0])
        return _Row(start, end, line.indent, line.code, line.balance) if end > start + 1 else None

    def _row_with_strings(self, start: int, line: Line) -> _Row:
        row = _Row(start, start + 1, line.indent, line.code, line.balance)
        while quote := line.quote:
            for number in range(row.end, len(self._lines)):
                line = scan_line(self._lines[number], quote)
                if line.code or not line.quote:
                    self.reach = max(self.reach, number)
                    break
            else:
                self.reach = len(self._lines)
                return row._replace(end=self._prose_end(row))
            if quote in TRIPLE_QUOTES and self._opens_another_string(number, quote):
                return row._replace(end=min(number, self._prose_end(row)))
            row = row._replace(end=number + 1, code=row.code + line.code, balance=row.balance + line.balance)
        return row

    def _opens_another_string(self, number: int, quote: str) -> bool:
        """Tell whether the quote that would close a string at this line was meant to open a later one."""
        line = self._lines[number]
        tail = _STRING_TAIL[quote].match(line)
        if not tail:
            return False
        if _WORD_AFTER_STRING.match(line, tail.end()):
            return True
        before = line[: tail.end() - 3].strip() or self._lines[number - 1].strip()
        if not _BEFORE_OPENING_QUOTE.search(before) and _AFTER_CLOSING_QUOTE.match(line, tail.end()):
            return False
        # It looks so, but valid code can too. Only a string left open at the end of the text proves it.
        self.reach = len(self._lines)
        for line in [line for line in self._lines[number:] if '"""' in line or "'''" in line]:
            quote = scan_line(line, quote).quote
        return bool(quote)

    def _prose_end(self, row: _Row) -> int:
        """Return where the string that `row` leaves open was probably meant to end."""
        end = row.end
        for number in range(row.end, len(self._lines)):
            self.reach = max(self.reach, number)
            if content := self._lines[number].strip():
                if scan_line(self._lines[number]).indent < row.indent or _CODE_NOT_PROSE.match(content):
                    return end
                end = number + 1
        self.reach = len(self._lines)
        return end

    def _statement(self, first: _Row) -> tuple[Statement, _Row | None]:
        """Return the statement that starts at a row, and the row after it."""
        if first.start not in self.scanned:
            self.scanned[first.start] = *self._scan_statement(first), self.reach
        statement, after, reach = self.scanned[first.start]
        self.reach = max(self.reach, reach)
        return statement, after

    def _scan_statement(self, first: _Row) -> tuple[Statement, _Row | None]:
        last = first
        if first.balance > 0 or first.code.endswith("\\"):
            last = self._closing_row(first) or self._last_row_by_layout(first)
        after = self._next_row(last.end)
        if after and not last.code.endswith(":"):
            dangling_closer = last is not first and after.code.startswith(CLOSERS)
            if after.indent > first.indent or dangling_closer:
                last = self._last_unopened_closer(first, last)
                after = self._next_row(last.end)
        word = first_word(first.code)
        return Statement(first.start, last.end, first.indent, word, last.code.endswith(":")), after

    def _closing_row(self, first: _Row) -> _Row | None:
        """Return the row at which Python ends the statement, unless that swallows other statements."""
        row, depth, well_indented = first, first.balance, True
        while depth > 0 or row.code.endswith("\\"):
            after = self._next_row(row.end)
            if depth <= 0 and (not after or after.start > row.end):
                # A backslash may join an empty line, but not the end of the text.
                return row._replace(end=row.end + any(self._lines[row.end : row.end + 1]))
            if not after or depth > _MAX_BRACKET_DEPTH:
                return None
            if depth > 0 and first_word(after.code) in _NEVER_IN_BRACKETS:
                return None
            row, depth = after, depth + after.balance
            well_indented = well_indented and _hangs_from(first, row)
        if well_indented:
            return row
        source = "\n".join(line.rstrip("\r\n") for line in self._lines[first.start : row.end])
        return None if statement_error(source.lstrip(BOM + " \t\f"), row.code.endswith(":")) else row

    def _hanging_rows(self, first: _Row, start: int) -> Iterator[_Row]:
        """Yield the rows from `start` on whose layout lets them continue the statement at `first`."""
        while (row := self._next_row(start)) and _hangs_from(first, row):
            word = first_word(row.code)
            is_header = word in BLOCK_KEYWORDS and row.code.endswith(":") and row.balance >= 0
            if is_header or word in _NEVER_IN_BRACKETS:
                return
            yield row
            if row.code.endswith(":"):
                return
            start = row.end

    def _last_row_by_layout(self, first: _Row) -> _Row:
        """Return the last row of a statement that leaves a bracket open."""
        if first.code.endswith(":"):
            return first
        rows = [first, *self._hanging_rows(first, first.end)]
        word = first_word(first.code)
        if word not in BLOCK_KEYWORDS or rows[-1].code.endswith(":"):
            return rows[-1]
        # An unfinished header runs straight into its body: the first row that stands on its own.
        index = 1 + max(index for index, row in enumerate(rows) if row.indent <= first.indent)
        while index < len(rows):
            row, depth, end = rows[index], rows[index].balance, index + 1
            while depth > 0 and end < len(rows):
                depth, end = depth + rows[end].balance, end + 1
            after = self._next_row(rows[end - 1].end)
            if depth > 0:
                end = index + 1
            elif not (
                depth < 0
                or row.code.startswith(CLOSERS)
                or rows[end - 1].code.endswith(",")
                or (word == "def" and _PARAMETER.match(row.code) and rows[index - 1].code[-1] in "(,")
                or (after and first.indent < after.indent < row.indent)
            ):
                break
            index = end
        return rows[index - 1]

    def _last_unopened_closer(self, first: _Row, last: _Row) -> _Row:
        """Extend a statement that lost an opening bracket over the rows that the bracket held."""
        depth = 0
        for row in self._hanging_rows(first, last.end):
            depth += row.balance
            if depth < 0:
                last, depth = row, 0
        return last


def _hangs_from(first: _Row, row: _Row) -> bool:
    closes = row.code.startswith((*CLOSERS, ":", "->")) or (row.balance < 0 and row.indent == first.indent)
    return closes or row.indent > first.indent
