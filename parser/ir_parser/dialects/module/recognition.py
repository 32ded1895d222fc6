"""Tells from the spelling alone what is meant as a script, for when its imports cannot be followed."""

from __future__ import annotations

import re

_ALIASES = "T|Tx|Ts|R|I|tir|tirx|relax"
_SCRIPT_DECORATORS = frozenset({"prim_func", "ir_module"})
_COMMON_DECORATORS = frozenset({"function", "inline", "jit", "kernel", "macro", "script", "tir"})
"""Other libraries have decorators with these names too."""
_PACKAGE = re.compile(r"tvm|tirx|tilelang")
_TYPED_PARAMETER = re.compile(rf"(?:{_ALIASES})\.(?:Buffer|Tensor|handle)\b")

DECORATOR_LINE = re.compile(r"\s*(@(?:[\w.]*\b(?:prim_func|ir_module)|R\.function|tilelang\.jit))\b")
"""Matches a script's decorator in text that could not be parsed."""
DECORATOR_CALL = re.compile(r"^[^@\n]*\b(?:prim_func|ir_module|R\.function)\(", re.MULTILINE)
IMPORT_LINE = re.compile(r"\s*(?:from|import)\s+(?:tvm\w*\.script|tilelang)\b")


def is_script_decorator(path: list[str]) -> bool:
    """Whether a decorator with this dotted name can only be that of a script, and never of a macro."""
    return path[-1] in _SCRIPT_DECORATORS or path in (["R", "function"], ["relax", "function"])


def may_be_script(path: list[str], source: str, annotations: list[str], imported_from: str) -> bool:
    """Whether a function is meant as a script or macro, though its decorator's name does not prove it."""
    if any(map(_TYPED_PARAMETER.match, annotations)):
        return True
    is_ours = _PACKAGE.search(imported_from or path[0]) or re.fullmatch(_ALIASES, path[0])
    if not is_ours or path[-1] not in _COMMON_DECORATORS:
        return False
    return bool(re.search(rf"(?<![@\w.])(?:{_ALIASES}|{re.escape(path[0])})\.\w", source))
