"""Turns one broken logical line into a valid one, giving up as little of it as possible."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice, pairwise

from ir_parser.syntax.logical_lines import BLOCK_KEYWORDS, scan_line
from ir_parser.syntax.python_parser import HOLE, first_word, statement_error
from ir_parser.syntax.repair.close import UNCLOSED_STRING, finish, string_content_end
from ir_parser.syntax.repair.downgrade import downgrade, without_new_strings
from ir_parser.syntax.repair.draft import Draft, Edit, Note
from ir_parser.syntax.tokens import CLOSER_OF, CLOSERS, Token, depths, tokenize

FORBIDDEN = re.compile("[\0\ud800-\udfff]")
"""Characters that Python allows nowhere, not even in strings and comments."""

LONGEST_STATEMENT = 1_000_000
"""The limit in characters. Python's tree of a list of numbers takes 300 bytes for each number."""
TOO_LONG = f"this statement is over the limit of {LONGEST_STATEMENT:,} characters, and is not checked"

_HEADER_WORDS = BLOCK_KEYWORDS | {"match", "case"}
_LIKELIEST_FIRST = ("for", "with", "if", "def", "class", "while", "try", "else", "elif", "except", "finally")
_INSERTIONS = (f" {HOLE} ", "=", " in ", ",", f"={HOLE}", f" else {HOLE}", f":{HOLE}", f" in {HOLE}")
_SEPARATORS = {"=", "+=", "-=", "*=", "/=", "as", "in", ":", "->", ";"}
_WORD = re.compile(r"[\w.]*")
# Bounds the time that one keystroke can take: a long statement gets fewer attempts.
_CHARACTERS_PER_SEARCH = 20_000
_LONGEST_REPAIRED = 30_000


def describe_forbidden(character: str) -> str:
    kind = "a NUL character" if character == "\0" else f"the lone surrogate U+{ord(character):04X}"
    return f"source code cannot contain {kind}"


def mend(statement: str, block_follows: bool) -> Draft | None:
    """Return a valid version of a logical line given without indentation, or None if it is valid.

    The result has no note if the line is only too new for this interpreter.
    """
    if len(statement) > LONGEST_STATEMENT:
        note = Note(0, len(first_word(statement)) or 1, TOO_LONG)
        return _given_up(Draft.of(statement)._replace(note=note), block_follows)
    last_line = statement.rpartition("\n")[2]
    is_cut_keyword = block_follows and any(word.startswith(statement) for word in _LIKELIEST_FIRST)
    error = statement_error(statement, scan_line(last_line).code.endswith(":"))
    if not (is_cut_keyword or error):
        return None
    if error and len(statement) > _LONGEST_REPAIRED:
        offset = min(error[0], len(statement) - 1)
        return _given_up(Draft.of(statement)._replace(note=Note(offset, offset + 1, error[1])), block_follows)
    # The tokenizer would end such a string with its first line.
    draft = _without_trivia(without_new_strings(Draft.of(statement), only_multiline=True))
    if not is_cut_keyword and not _error(draft) and (draft.note or not last_line.endswith("\\")):
        return downgrade(draft)
    word = first_word(draft.text)
    is_header = block_follows and draft.opens_block
    if word in BLOCK_KEYWORDS:
        tokens = tokenize(draft.text)
        has_inline_body = (":", 0) in zip((token.text for token in tokens[:-1]), depths(tokens), strict=False)
        is_header = block_follows or draft.opens_block or not has_inline_body
    elif is_header or is_cut_keyword or (block_follows and word in _HEADER_WORDS):
        draft, is_header = _restore_keyword(draft), True
    mended = downgrade(_search(draft, is_header))
    return mended if mended.note else mended._replace(note=_blame_error(Draft.of(statement)).note)


def is_valid(draft: Draft) -> bool:
    return not _error(draft)


def _error(draft: Draft) -> tuple[int, str] | None:
    older = downgrade(draft)
    error = statement_error(older.text, older.opens_block) if older.text.strip() else (0, "invalid syntax")
    if error and older is not draft:
        return max(0, error[0] + len(draft.text) - len(older.text)), error[1]
    return error


def _without_trivia(draft: Draft) -> Draft:
    """Drop comments, line continuations, and characters that have no meaning."""
    if found := FORBIDDEN.search(draft.text):
        draft = draft.blaming(Token("operator", found[0], *found.span()), describe_forbidden(found[0]))
        draft = draft.edited((*match.span(), "") for match in FORBIDDEN.finditer(draft.text))
    edits: list[Edit] = []
    for token in tokenize(draft.text):
        if token.kind == "comment":
            edits.append((token.start, token.end, ""))
        elif token.text == "\\" and draft.text[token.end : token.end + 1] in ("\n", ""):
            edits.append((token.start, token.end + 1, " "))
        elif token.kind == "operator" and _is_stray(token.text):
            shown = f"`{token.text}`" if token.text.isprintable() else f"U+{ord(token.text):04X}"
            draft = draft.blaming(token, f"unexpected character {shown}")
            edits.append((token.start, token.end, " "))
    return draft.edited(edits).lstrip()


def _is_stray(operator: str) -> bool:
    is_ordinary = operator.isascii() and operator.isprintable() and operator not in "$?`!\\"
    return not is_ordinary and not f"a{operator}".isidentifier()


def _restore_keyword(draft: Draft) -> Draft:
    """Give the most likely keyword to a header whose keyword is misspelt, incomplete or missing."""
    word = first_word(draft.text)
    if word in _HEADER_WORDS:
        return draft
    token = tokenize(draft.text)[0]
    similar = [keyword for keyword in _LIKELIEST_FIRST if word and keyword.startswith(word)]
    similar += get_close_matches(word, _HEADER_WORDS, cutoff=0.4 if len(word) < 3 else 0.7)
    guesses = [
        *(
            draft.blaming(token, f"expected `{keyword}`").replace(0, len(word), keyword)
            for keyword in similar
        ),
        *(
            draft.blaming(token, f"expected a space after `{keyword}`").insert(len(keyword), " ")
            for keyword in _LIKELIEST_FIRST
            if word.startswith(keyword)
        ),
        draft.blaming(token, "expected a keyword such as `for`, `if` or `with`").insert(0, "if "),
    ]
    ranked = chain(filter(is_valid, guesses), (guess for guess in guesses if is_valid(finish(guess, True))))
    return next(ranked, guesses[0])


def _search(draft: Draft, is_header: bool) -> Draft:
    attempts = max(1, _CHARACTERS_PER_SEARCH // (len(draft.text) + 1))
    for candidate in islice(_with_quote_restored(draft), attempts):
        if is_valid(candidate) and candidate.opens_block == is_header:
            return candidate
    finished = finish(draft, is_header)
    error = _error(finished)
    if not error:
        return finished
    blamed = _blame_error(finished)
    for candidate in chain(
        islice(_with_closer_moved(draft, finished, error[0]), attempts),
        islice(_with_small_edit(blamed, error[0]), attempts),
        islice(_with_item_dropped(blamed, error[0]), attempts),
        [_with_bad_parts_dropped(blamed)],
        islice(_cut_short(blamed, error[0]), attempts),
    ):
        candidate = finish(candidate, is_header)
        if candidate.opens_block == is_header and is_valid(candidate):
            return candidate
    return _given_up(blamed, is_header)


def _given_up(draft: Draft, is_header: bool) -> Draft:
    """Keep only the name that the statement defines or assigns."""
    end = len(draft.text)
    name = re.match(r"(?:async\s+)?(?:def|class)\s+\w+", draft.text)
    if name and is_valid(bare := finish(draft.replace(name.end(), end), True)):
        return bare
    target = None if is_header else re.match(r"\w+ *=", draft.text)
    if target and is_valid(bare := draft.replace(target.end(), end, HOLE)):
        return bare
    return draft.replace(0, end, f"if {HOLE}:" if is_header else "@" * draft.text.startswith("@") + HOLE)


def _index_at(tokens: Sequence[Token], offset: int) -> int:
    return next((index for index, token in enumerate(tokens) if token.end > offset), len(tokens) - 1)


def _blame_error(draft: Draft) -> Draft:
    """Report Python's own error, on the nearest token that the user wrote."""
    offset, message = _error(draft) or (len(draft.text), "invalid syntax")
    tokens = [token for token in tokenize(draft.text) if draft.origins[token.start] >= 0]
    if not tokens:
        return draft
    token = tokens[_index_at(tokens, offset)]
    if message == "invalid syntax" or HOLE in message or "EOF" in message:
        shown = "string" if token.kind == "string" else f"`{token.text}`"
        message = f"unexpected {shown}" if token.end > offset else f"expected more after {shown}"
    return draft.blaming(token, re.sub(r"'([^' ]+)'", r"`\1`", message))


def _with_quote_restored(draft: Draft) -> Iterator[Draft]:
    """Try a missing quote next to each string on the line, since it makes later quotes pair wrongly."""
    tokens = tokenize(draft.text)
    unclosed = next((token for token in tokens if token.kind == "open_string"), None)
    if not unclosed or len(unclosed.quote) > 1:
        return
    line_start = draft.text.rfind("\n", 0, unclosed.start) + 1
    for token in tokens:
        if token.kind.endswith("string") and line_start <= token.start <= unclosed.start:
            opening = draft.text.index(token.quote, token.start)
            word_after = _WORD.match(draft.text, opening + 1)
            word_before = _WORD.match(draft.text[:opening][::-1])
            assert word_after and word_before
            blamed = draft.blaming(
                token._replace(text=draft.text[token.start : word_after.end()]), UNCLOSED_STRING
            )
            if token is unclosed:
                yield draft.blaming(token, UNCLOSED_STRING).insert(string_content_end(token), token.quote)
            yield blamed.insert(word_after.end(), token.quote)
            lone = Token("operator", token.quote, opening, opening + 1)
            blamed = draft.blaming(lone, "this quote closes no string")
            yield blamed.insert(opening - word_before.end(), token.quote)


def _with_closer_moved(draft: Draft, finished: Draft, error: int) -> Iterator[Draft]:
    """Close an open bracket before the error instead of at the end: `A[i = 0`, `f(a: g(x, b: int)`."""
    tokens = tokenize(draft.text)
    if sum((token.text in CLOSER_OF) - (token.text in CLOSERS) for token in tokens) <= 0:
        return
    error = finished.original_start(error)
    opened: list[Token] = []
    places: list[tuple[bool, int, int, Token]] = []
    for before, token in pairwise(tokens):
        if before.text in CLOSER_OF:
            opened.append(before)
        elif before.text in CLOSERS and opened:
            opened.pop()
        distance = draft.original_start(token.start) - error
        if opened and token.text in _SEPARATORS:
            places.append((False, abs(distance), token.start, opened[-1]))
        elif opened[1:] and token.text == "," and distance <= 0 and tokens[-1].text in (*CLOSERS, ":"):
            places.append((True, -distance, token.start, opened[-1]))
    places.sort()
    for _, _, offset, opener in [*places[:2], *[place for place in places[2:] if place[0]][:4]]:
        yield draft.blaming(opener, f"`{opener.text}` is never closed").insert(offset, CLOSER_OF[opener.text])


def _with_small_edit(draft: Draft, error: int) -> Iterator[Draft]:
    """Add or remove one token near the error."""
    tokens = tokenize(draft.text)
    if not tokens:
        return
    index = _index_at(tokens, error)
    # Python may point at the start of the expression that lacks something, or just past its end.
    start, end = next(_items_around(tokens, index))
    near = dict.fromkeys(at for at in (index - 1, index, end - 1, index + 1) if 0 <= at < len(tokens))
    for insertion in _INSERTIONS:
        for at in near:
            yield draft.insert(tokens[at].end, insertion)
    if start < end:
        yield draft.insert(tokens[start].start, f"{HOLE}=")
    yield draft.insert(tokens[index].start, f" {HOLE} ")
    for at in near:
        if not tokens[at].is_operand and tokens[at].text not in (*CLOSER_OF, *CLOSERS):
            yield draft.replace(tokens[at].start, tokens[at].end, " ")


def _items_around(tokens: Sequence[Token], index: int) -> Iterator[tuple[int, int]]:
    """Yield the token ranges between separators that hold a token, from the innermost out."""
    levels = depths(tokens)
    if tokens[index].text in (*CLOSERS, ",", *_SEPARATORS):
        index = max(index - 1, 0)
    first = int(tokens[0].text == "@" or not (tokens[0].is_operand or tokens[0].kind == "operator"))
    for level in range(levels[index], -1, -1):
        for separators in ({",", *_SEPARATORS}, {","} if level else _SEPARATORS):
            bounds = [
                at
                for at, token in enumerate(tokens)
                if levels[at] < level or (levels[at] == level and token.text in separators)
            ]
            start = max((at + 1 for at in bounds if at < index), default=first)
            yield start, min((at for at in bounds if at > index), default=len(tokens))


def _with_item_dropped(draft: Draft, error: int) -> Iterator[Draft]:
    """Drop the argument, operand or right-hand side that contains the error."""
    tokens = tokenize(draft.text)
    if not tokens:
        return
    levels = depths(tokens)
    for start, end in dict.fromkeys(_items_around(tokens, _index_at(tokens, error))):
        if start >= end or (first_word(draft.text) == "def" and levels[start] == 0):
            continue
        is_parameter = first_word(draft.text) == "def" and levels[start] == 1
        if not (is_parameter and tokens[start - 1].text in "(,"):
            yield draft.replace(tokens[start].start, tokens[end - 1].end, f" {HOLE} ")
        elif tokens[start].kind == "name":
            yield draft.replace(tokens[start].end, tokens[end - 1].end, f":{HOLE}")
        if levels[start] > 0:
            has_comma = end < len(tokens) and tokens[end].text == ","
            yield draft.replace(tokens[start].start, tokens[end - 1 + has_comma].end)


def _with_bad_parts_dropped(draft: Draft) -> Draft:
    """Repair a line with several errors. Keep its structure, its names and each part that is valid."""
    word, edits = first_word(draft.text), []
    for head, end, separator_end in _parts(draft.text, word):
        part = draft.text[head.start : end]
        if word != "def":
            if statement_error(f"({part})", False):
                edits.append((head.start, end, f" {HOLE} "))
        elif statement_error(f"def f({part}):", True):
            is_named = head.kind == "name" and head.is_operand
            edits.append((head.end, end, f":{HOLE}") if is_named else (head.start, separator_end, ""))
    return draft.edited(edits)


def _parts(text: str, word: str) -> Iterator[tuple[Token, int, int]]:
    """Split a `def` into its parameters, and anything else at `=`, `in` and the like.

    Yield each part's first token, its end, and its end with the comma that follows.
    """
    tokens = tokenize(text)
    start = int(word in _HEADER_WORDS | {"@", "return", "assert"})
    for index, (token, depth) in enumerate(zip(tokens, depths(tokens), strict=True)):
        is_comma = word == "def" and depth == 1 and token.text == ","
        if is_comma or (depth == 0 and (word == "def" or token.text in _SEPARATORS)):
            if start < index:
                yield tokens[start], tokens[index - 1].end, token.start + is_comma
            start = index + 1
    if start < len(tokens):
        yield tokens[start], tokens[-1].end, tokens[-1].end


def _cut_short(draft: Draft, error: int) -> Iterator[Draft]:
    """Yield versions of the line with more and more of its end removed."""
    for token in reversed(tokenize(draft.text)[1:]):
        if token.start <= error:
            yield draft.replace(token.start, len(draft.text))
