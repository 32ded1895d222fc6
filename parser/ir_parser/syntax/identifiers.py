"""Python normalises identifiers, so a node's name can differ in length from its text (`จำนวน`)."""

from __future__ import annotations

import ast
import re
import unicodedata

_NAME = rb"[\w\x80-\xff]+"
_LEADING = re.compile(rb"(?:(?:async|def|class)\s+)*(%s)" % _NAME)


class _Normalised(str):
    size: int


def written_size(name: str) -> int:
    """Return the bytes that a node's name takes in the source."""
    return name.size if isinstance(name, _Normalised) else len(name.encode())


def keep_spellings(module: ast.Module, source: str) -> None:
    """Record the written size of names that have no position of their own, for `written_size`."""
    if source.isascii() or unicodedata.is_normalized("NFKC", source):
        return
    lines = source.encode().split(b"\n")
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute | ast.alias):
            field = "attr" if isinstance(node, ast.Attribute) else "asname"
            backwards = lines[(node.end_lineno or 1) - 1][: node.end_col_offset][::-1]
            found = re.match(b"(%s)" % _NAME, backwards)
        elif isinstance(node, ast.arg | ast.keyword | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            field = "arg" if isinstance(node, ast.arg | ast.keyword) else "name"
            found = _LEADING.match(lines[node.lineno - 1], node.col_offset)
        else:
            continue
        if (name := getattr(node, field)) and found and not found[1].isascii():
            setattr(node, field, name := _Normalised(name))
            name.size = len(found[1])
