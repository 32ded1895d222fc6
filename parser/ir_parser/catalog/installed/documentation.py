"""Reads the docstrings and source locations of TVM's objects. It runs in the user's interpreter."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import re
from typing import Any


def read(objects: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = {}
    for name, value in objects.items():
        with contextlib.suppress(Exception):  # Reading an attribute may run TVM's code.
            value = _unwrapped(value)
            written = _as_written(value)
            if _module_name(written).partition(".")[0] in ("tvm", "tilelang", "tirx_kernels"):
                text = value.__doc__ if isinstance(value.__doc__, str) else ""
                found[name] = {"text": inspect.cleandoc(text), "source": _source(written)}
    return found


def _unwrapped(value: Any) -> Any:
    """The operation behind a partial application, or behind a scope as in `Tx.warp.copy`."""
    if isinstance(value, functools.partial):
        return _unwrapped(value.func)
    return getattr(value, "op", value) if type(value).__name__ == "ScopedOp" else value


def _as_written(value: Any) -> Any:
    """The module, class or function whose source explains a value."""
    if inspect.ismodule(value) or inspect.isclass(value):
        return value
    value = inspect.unwrap(getattr(value, "__func__", value))
    return value if inspect.isfunction(value) or inspect.isclass(value) else type(value)


def _module_name(written: Any) -> str:
    return str(written.__name__ if inspect.ismodule(written) else written.__module__)


def _source(written: Any) -> tuple[str, int, int, int] | None:
    """The file, and the line and columns of the name in its `def` or `class`, counted from 0."""
    path = inspect.getsourcefile(written)
    lines = linecache.getlines(path) if path else []
    if not (path and lines):
        return None
    if inspect.ismodule(written):
        return path, 0, 0, 0
    code = getattr(written, "__code__", None) if inspect.isfunction(written) else None
    first, keyword, name = (
        (code.co_firstlineno - 1, "def", code.co_name) if code else (0, "class", written.__name__)
    )
    header = re.compile(rf"\s*{keyword} +({re.escape(name)})\b")
    for number in range(first, len(lines)):
        if match := header.match(lines[number]):
            return path, number, match.start(1), match.end(1)
    return path, first, 0, 0
