"""Adds what a statement's tokens show to be missing: quotes, brackets, operands, commas, a colon."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from keyword import iskeyword

from ir_parser.syntax.python_parser import HOLE, first_word
from ir_parser.syntax.repair.draft import Draft, Edit
from ir_parser.syntax.tokens import CLOSER_OF, CLOSERS, TRIPLE_QUOTES, Token, depths, tokenize

UNCLOSED_STRING = "this string is never closed"
_OPENER_OF = {closer: opener for opener, closer in CLOSER_OF.items()}
_NEVER_START_OPERAND = {*CLOSERS, ",", ":", "=", "as", "else", "for", "if", "in", ""}
_MAY_STAND_ALONE = {*CLOSER_OF, *("break", "continue", "except", "finally", "lambda", "pass", "raise")} | {
    *("return", "try", "yield", "async", ",", ":", ";")
}
_FOLLOWED_BY_NAME = {".", "as", "class", "def", "for", "from", "global", "import", "nonlocal"}


def finish(draft: Draft, is_header: bool) -> Draft:
    """Complete a draft that has no comments. The result is well bracketed, but need not be valid."""
    draft = _close_strings(draft.lstrip())
    tokens = tokenize(draft.text)
    has_colon = is_header and bool(tokens) and tokens[-1].text == ":"
    if has_colon and depths(tokens)[-1] > 0:
        draft, has_colon = draft.replace(tokens[-1].start, len(draft.text)), False
    draft = _fill_gaps(_drop_keyword_attributes(_balance(draft)))
    return _finish_header(draft, has_colon) if is_header else _finish_simple(draft)


def string_content_end(string: Token) -> int:
    """Return where an open string was likely meant to end: before the punctuation that ends its line."""
    return string.start + len(string.text.rstrip(")]},: "))


def _close_strings(draft: Draft) -> Draft:
    edits = []
    for token in tokenize(draft.text):
        if token.kind == "open_string":
            draft = draft.blaming(token, UNCLOSED_STRING)
            end = token.end if token.quote in TRIPLE_QUOTES else string_content_end(token)
            edits.append((end, end, " " * (draft.text[end - 1] in "\\\"'") + token.quote))
    return draft.edited(edits)


def _with_indents(text: str, tokens: Sequence[Token]) -> Iterator[tuple[Token, int | None]]:
    """Pair each token with its indentation, if it is the first on a continuation line."""
    position = 0
    for token in tokens:
        _, newline, indent = text[position : token.start].rpartition("\n")
        yield token, len(indent) if newline else None
        position = token.end


def _balance(draft: Draft) -> Draft:
    """Pair up the brackets. Indentation shows where one is missing from a statement of several lines."""
    text, tokens = draft.text, tokenize(draft.text)
    surplus = sum((token.text in CLOSER_OF) - (token.text in CLOSERS) for token in tokens)
    edits: list[Edit] = []
    opened: list[tuple[Token, int]] = []
    line_indent, end, last_line = -1, 0, text.rfind("\n")

    def close(offset: int) -> None:
        nonlocal draft, surplus
        opener = opened.pop()[0]
        draft = draft.blaming(opener, f"`{opener.text}` is never closed")
        edits.append((offset, offset, CLOSER_OF[opener.text]))
        surplus -= 1

    for index, (token, indent) in enumerate(_with_indents(text, tokens)):
        if indent is not None:
            while surplus > 0 and opened and opened[-1][1] >= indent + (token.text in CLOSERS):
                close(text.index("\n", end))
            if surplus < 0 and indent > line_indent and not (opened and opened[-1][1] == line_indent):
                closer = _next_unopened(tokens[index:])
                if closer:
                    draft = draft.blaming(closer, _unopened(closer))
                    edits.append((end, end, _OPENER_OF[closer.text]))
                    opened.append((closer._replace(text=_OPENER_OF[closer.text]), line_indent))
                    surplus += 1
            if not opened:
                edits.append((text.index("\n", end), token.start, " "))
            line_indent = indent
        if token.text in CLOSER_OF:
            opened.append((token, line_indent))
        elif token.text in CLOSERS:
            opener = _OPENER_OF[token.text]
            is_open = any(bracket.text == opener for bracket, _ in reversed(opened))
            while surplus > 0 and is_open and opened[-1][0].text != opener:
                close(token.start)
            # With one closer too many, suspect one that would end an earlier line's bracket too soon.
            is_early = surplus < 0 and token.end < last_line and opened and opened[-1][1] < line_indent
            if opened and opened[-1][0].text == opener and not (is_early and indent is None):
                opened.pop()
            elif opened and surplus >= 0:
                bracket = opened.pop()[0].text
                draft = draft.blaming(token, f"expected `{CLOSER_OF[bracket]}` to close `{bracket}`")
                edits.append((token.start, token.end, CLOSER_OF[bracket]))
            else:
                draft = draft.blaming(token, _unopened(token))
                edits.append((token.start, token.end, ""))
                surplus += 1
        end = token.end
    end = (text + "\n").index("\n", end)
    while opened:
        close(end)
    return draft.edited([*edits, (end, len(text), "")])


def _next_unopened(tokens: Sequence[Token]) -> Token | None:
    return next((token for token, depth in zip(tokens, depths(tokens), strict=True) if depth < 0), None)


def _unopened(closer: Token) -> str:
    return f"`{closer.text}` has no matching `{_OPENER_OF[closer.text]}`"


def _drop_keyword_attributes(draft: Draft) -> Draft:
    """Read `T.in` as a half-typed `T.int32`, and not as a membership test."""
    edits: list[Edit] = []
    for dot, name in pairwise(tokenize(draft.text)):
        if dot.text == "." and dot.end == name.start and iskeyword(name.text) and name.text != "import":
            draft = draft.blaming(name, f"`{name.text}` is a keyword, so it cannot follow `.`")
            edits.append((name.start, name.end, HOLE))
    return draft.edited(edits)


def _fill_gaps(draft: Draft) -> Draft:
    """Put a hole where an operand is missing, and a comma between two operands in brackets."""
    text, tokens = draft.text, tokenize(draft.text)
    word = first_word(text)
    edits: list[Edit] = []
    pairs = pairwise([*tokens, Token("operator", "", len(text), len(text))])
    for (token, after), depth in zip(pairs, depths(tokens), strict=True):
        depth += token.text in CLOSER_OF
        in_parameters = word == "def" and depth == 1
        wraps = "\n" in text[token.end : after.start]
        is_cut = draft.origins[after.start] < 0 if after.text else True
        if token.text == "." and word != "from":
            missing = after.kind != "name" or not after.is_operand or wraps
        elif token.text in (",", *CLOSER_OF) and depth > 0:
            # A call that is merely unfinished gets a hole too, to mark the argument being typed.
            missing = not in_parameters and (after.text == "," or (after.text in CLOSERS and is_cut))
            missing = missing or (token.text, after.text) == ("[", "]")
        elif token.text == ":":
            missing = after.text == "=" or (in_parameters and after.text in (",", ")"))
        elif token.ends_operand or token.text in _MAY_STAND_ALONE:
            missing = False
        else:
            missing = after.text in _NEVER_START_OPERAND and not (
                (token.text, after.text) in (("not", "in"), ("async", "for"))
                or (token.text == "else" and token.start == 0)
                or (token.text in "*/" and (in_parameters or word == "from"))
            )
        if missing:
            wanted = "a name" if token.text in _FOLLOWED_BY_NAME else "an expression"
            draft = draft.blaming(token, f"expected {wanted} after `{token.text}`")
            gap = token.end if token.text == "." else (text + "\n").find("\n", token.end, after.start + 1)
            gap = after.start if gap < 0 else gap
            edits.append((gap, gap, f" {HOLE} " + "," * (wraps and after.is_operand)))
        elif depth > 0 and token.ends_operand and after.is_operand and {token.kind, after.kind} != {"string"}:
            draft = draft.blaming(token, f"expected `,` after `{token.text[:20]}`")
            edits.append((token.end, token.end, ","))
    return draft.edited(edits)


def _finish_header(draft: Draft, has_colon: bool) -> Draft:
    tokens = tokenize(draft.text)
    if has_colon:
        tokens = tokens[:-1]
    if not tokens:
        return draft
    outer = [token.text for token, depth in zip(tokens, depths(tokens), strict=True) if depth == 0]
    last = tokens[-1]
    if "for" in outer[:2] and "in" not in outer:
        target = next((one for one, after in pairwise(tokens) if one.ends_operand and after.is_operand), last)
        missing = f" in {HOLE}" if target is last else " in "
        draft = draft.blaming(target, "expected `in`").insert(target.end, missing)
    elif "def" in outer[:2] and "(" not in outer:
        draft = draft.blaming(last, "expected `(`").insert(last.end, "()")
    return draft if has_colon else draft.blaming(last, "expected `:`").append(":")


def _finish_simple(draft: Draft) -> Draft:
    tokens = tokenize(draft.text)
    if tokens and tokens[-1].text == ":":
        return draft.blaming(tokens[-1], "expected an expression after `:`").append(HOLE)
    if tokens and tokens[0].text == "from" and all(token.text != "import" for token in tokens):
        return draft.blaming(tokens[-1], "expected `import`").append(f" import {HOLE}")
    return draft
