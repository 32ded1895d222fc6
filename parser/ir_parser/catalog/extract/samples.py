"""The arguments that builtins are probed with."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .introspection import is_a

_INTEGERS = ("int32", "uint32", "int64", "uint64", "uint8", "bool", "boolx4", "int32x4")
_FLOATS = ("float32", "float16", "bfloat16", "float64", "float32x4")
_MOST_MENTIONED = 12

NONSENSE = "zqzq"
"""A string that an error message can hold only by quoting it."""


@dataclass(frozen=True, eq=False)
class ProbeArgument:
    kind: str
    value: Any
    type: str | None = None
    """The dtype of a number or a primitive expression."""


def samples_with(script: Any, allocate: Callable[..., Any]) -> list[ProbeArgument]:
    """Several values of every kind, made with `script` (that is, T) in an open function."""
    matrix = allocate((16, 16), "float32")
    words = allocate((16,), "uint32", scope="shared")
    scalar = allocate((1,), "int32", scope="local")
    index = script.Var("i", "int32")
    integers = [*(script.Var("i", dtype) for dtype in _INTEGERS), script.int32(4), words[0], scalar[0]]
    floats = [*(script.Var("x", dtype) for dtype in _FLOATS), script.float32(2), matrix[0, 0]]
    values = {
        "int-expression": integers,
        "float-expression": floats,
        "number": [1, 4, 32, 0.5, True],
        "buffer": [matrix, allocate((8, 8), "float16"), words, scalar],
        "region": [matrix[0:8, 0:8], words[0:8]],
        "pointer": [matrix.data, script.address_of(words[0]), script.handle()],
        "str": ["float32", "float16", "int32", "uint64", "uint8x4", "handle", "add", "tirx.exp", NONSENSE],
        "sequence": [(), [1], (0, 1), [index], ["name"]],
        "none": [None],
    }
    return [
        ProbeArgument(kind, value, _dtype(kind, value)) for kind, group in values.items() for value in group
    ]


def mentioned_samples(function: Any) -> list[ProbeArgument]:
    """The words and numbers that a function mentions, among which its options are likely to be."""
    if not inspect.isfunction(function):
        return []
    code = function.__code__
    found = []
    for constant in [*code.co_consts, *map(function.__globals__.get, code.co_names)]:
        if isinstance(constant, (tuple, list, set, frozenset, dict)):
            found += sorted(filter(_is_option, constant), key=repr)
        elif isinstance(constant, str) and _is_option(constant):
            found.append(constant)
    options = list(dict.fromkeys(found))[:_MOST_MENTIONED]
    kinds = ["str" if isinstance(option, str) else "number" for option in options]
    return [
        ProbeArgument(kind, option, _dtype(kind, option)) for kind, option in zip(kinds, options, strict=True)
    ]


def type_of(value: Any) -> str | None:
    """The dtype of a primitive expression, "pointer", "untyped" for a call without a type, else None."""
    kind = type(getattr(value, "ty", None)).__name__
    if kind == "PrimType":
        return str(value.ty.dtype) or "void"
    if kind == "NoneType" and "tilelang" in sys.modules and is_a(value, "PrimExpr"):
        # The TVM inside TileLang is older than types on expressions.
        return "pointer" if value.dtype == "handle" else str(value.dtype) or "void"
    return {"PointerType": "pointer", "PtrType": "pointer", "MissingType": "untyped"}.get(kind)


def _is_option(value: Any) -> bool:
    return (type(value) is int and 0 <= value < 2**31) or (type(value) is str and value.isidentifier())


def _dtype(kind: str, value: Any) -> str | None:
    if kind == "number":
        return {bool: "bool", int: "int32", float: "float32"}[type(value)]
    return type_of(value) if kind.endswith("expression") else None
