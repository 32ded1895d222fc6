"""Asks the real TVM whether two files' scripts are equal, and what lies at the path that it reports."""

import re
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from oracles import real_tvm

_modules = {}


class Answer(NamedTuple):
    name: str
    message: str | None
    """TVM's error, or None if the scripts are equal."""
    lines: tuple = ()
    """The first and last line of the deepest node on the right-hand path that TVM has a span for."""

    @property
    def paths(self):
        return re.findall(r"[lr]hs at (<root>.*):$", self.message, re.MULTILINE)


def compare(left, right):
    """Return an answer for each script of both files, or None if TVM rejects either."""
    verdict = real_tvm.run("", _compare, {"left.py": left, "right.py": right})
    return verdict.detail if verdict.accepted else None


def _run(file):
    source = file.read_text(encoding="utf-8")
    if source not in _modules:
        module = sys.modules[file.stem] = ModuleType(file.stem)
        module.__file__ = str(file)
        exec(compile(source, str(file), "exec"), vars(module))
        _modules[source] = vars(module)
    return _modules[source]


def _compare(names):
    import tvm
    from tvm_ffi import get_first_structural_mismatch

    kinds = tvm.IRModule, tvm.tirx.PrimFunc, tvm.relax.Function
    left, right = (_run(Path(names["__file__"]).with_name(name)) for name in ("left.py", "right.py"))
    answers = []
    for name in [name for name, value in left.items() if isinstance(value, kinds) and name in right]:
        try:
            tvm.ir.assert_structural_equal(left[name], right[name])
        except ValueError as error:
            _, path = get_first_structural_mismatch(left[name], right[name])
            answers.append(Answer(name, str(error), _lines(right[name], path)))
        else:
            answers.append(Answer(name, None))
    return answers


def _lines(value, path):
    lines = ()
    for step in path.to_steps():
        try:
            value = getattr(value, step.key) if step.kind == 0 else value[step.key]
        except (AttributeError, LookupError, TypeError):
            break
        span = getattr(value, "span", None)
        if getattr(span, "line", 0):
            lines = span.line, span.end_line
    return lines
