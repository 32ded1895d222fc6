"""Calls the running interpreter's parser so that it neither warns nor raises."""

from __future__ import annotations

import ast
import re
import warnings
from functools import lru_cache

from ir_parser.syntax.identifiers import keep_spellings

HOLE = "__ir_lsp_hole__"
"""The identifier that stands for a missing expression or name."""

TOO_DEEP = "this statement is nested too deeply for Python to parse"
_FILENAME = "<ir-lsp>"
# What must come before a clause, on its line or above, and after it, for it to parse alone.
_BEFORE = {
    "elif": "if 0: 0\n",
    "else": "if 0: 0\n",
    "except": "try: 0\n",
    "finally": "try: 0\n",
    "case": "match 0:\n ",
}
_AFTER = {"try": "\nfinally: 0", "@": "\ndef f(): 0"}
_FIRST_WORD = re.compile(r"\w+|@|")


def silence_warnings() -> None:
    """Ignore warnings about parsed text, and no others. `catch_warnings` is not safe on a thread."""
    warnings.filterwarnings("ignore", module=_FILENAME)


def parse_module(source: str) -> ast.Module | SyntaxError:
    try:
        module = ast.parse(source, _FILENAME)
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError):
        return SyntaxError(TOO_DEEP)
    except ValueError as error:
        return SyntaxError(str(error))
    keep_spellings(module, source)
    return module


def first_word(code: str) -> str:
    """Return the name, keyword or `@` that `code` starts with, if any."""
    match = _FIRST_WORD.match(code)
    return match[0] if match else ""


@lru_cache(maxsize=8)  # A repair asks again of a draft that it has not changed.
def statement_error(statement: str, opens_block: bool) -> tuple[int, str] | None:
    """Return the offset and message of the first error in one logical line, given without indentation."""
    word = first_word(statement)
    if word == "case" and isinstance(parse_module(statement), ast.Module):
        return None  # It is an ordinary name too.
    before, after = _BEFORE.get(word, ""), _AFTER.get(word, "")
    if opens_block:
        after = ("\n  case 0: 0" if word == "match" else "\n  0") + after
    error = parse_module(f"{before}{statement}{after}\n")
    if not isinstance(error, SyntaxError):
        return None
    lines = (before + statement).split("\n")
    offset = sum(len(line) + 1 for line in lines[: (error.lineno or 1) - 1]) + (error.offset or 1) - 1
    return max(0, min(offset - len(before), len(statement))), error.msg
