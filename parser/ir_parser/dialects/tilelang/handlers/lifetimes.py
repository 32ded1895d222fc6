"""How long a name lasts. TileLang runs the function as Python, so there is one set of names. But a value of
the kernel ends with the kernel, loop or branch that bound it, while a Python number outlives them all.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ir_parser.diagnostics.findings import LastLine
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import dialect
from ir_parser.dialects.tilelang.values import TileLangScopeKind, is_device_value
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.kinds import Kind
from ir_parser.ir.span import Extent, Span
from ir_parser.script import rules as core
from ir_parser.script.frames import Binding, Frame, ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import names
from ir_parser.script.values import FAILED, UNKNOWN, Unknown, Value, is_plain, same

_ADVICE = "; to carry a value out, assign to a `T.alloc_var` that is made before it"
_PYTHON = (tuple, list, int, float, str)


@dataclass(frozen=True, eq=False, slots=True)
class _Ended(Binding):
    """A binding that hides what a name meant before a region bound it again."""

    region: Frame | None = None


@dataclass(frozen=True, eq=False, slots=True)
class _Suspect(Binding):
    """A binding that TileLang accepts, and that is a mistake if it is read."""

    problem: str = ""
    is_read_at_fault: bool = False


@contextmanager
def region(parser: Parser, kind: Kind, node: Extent) -> Iterator[Frame]:
    with parser.scope(kind, node) as frame:
        frame.advice = "" if kind is TileLangScopeKind.KERNEL else _ADVICE
        yield frame
    for binding in frame.bindings.values():
        if left := _left_behind(parser, frame, binding):
            parser.frame.add(left)


def _left_behind(parser: Parser, frame: Frame, binding: Binding) -> Binding | None:
    name, value, outer = binding.name, binding.value, names.resolve(parser, binding.name)
    if isinstance(binding, _Ended):
        return binding if outer else None
    if not binding.certain or name in ("_", "*") or _may_be_python(value):
        return Binding(name, UNKNOWN, binding.span, certain=False) if name != "*" else binding
    if not isinstance(value, _PYTHON):
        return _Ended(name, FAILED, binding.span, region=frame) if outer else None
    earlier = [item for item in frame.history if item.name == name][:-1]
    if outer and names.is_local(parser, outer) and not isinstance(outer, _Ended):
        earlier.append(outer)
    if (
        frame.kind is ScopeKind.BRANCH
        and is_plain(value)
        and any(_differs(item.value, value) for item in earlier)
    ):
        problem = (
            f"`{name}` becomes {value!r} while the kernel is built, whether or not the branch is taken; "
            "make it a `T.alloc_var`"
        )
        return _Suspect(name, value, binding.span, problem=problem)
    return binding


def _may_be_python(value: Value) -> bool:
    return isinstance(value, Unknown) or (isinstance(value, Expr) and not is_device_value(value))


def _differs(earlier: Value, value: Value) -> bool:
    return (
        (is_plain(earlier) or is_device_value(earlier)) and earlier is not None and not same(earlier, value)
    )


def enter_else(frame: Frame) -> None:
    """Start the `else` arm. Both arms of an `if` are one region, so it sees the first arm's names."""
    for name, binding in list(frame.bindings.items()):
        if isinstance(binding.value, Var) and binding.certain:
            problem = (
                f"`{name}` is bound in the other branch of this `if`, so the generated code does not have it "
                "here; use another name there, or a `T.alloc_var`"
            )
            frame.bindings[name] = _Suspect(name, binding.value, binding.span, True, False, problem, True)


@dialect.handles(ast.Name)
def _read(parser: Parser, node: ast.Name) -> Value:
    binding, span = parser.unit.lookup(parser.frame, node.id), parser.span(node)
    if isinstance(binding, _Ended) and binding.span and binding.region and binding.region.span:
        ended = binding.region
        message = (
            f"`{node.id}` was bound again in the {ended.kind} that ended on line ",
            LastLine(binding.region.span),
            f", and TileLang does not go back to the earlier value{ended.advice}",
        )
        note = binding.span, f"`{node.id}` is bound here"
        parser.report(core.UNDEFINED_NAME, message, span, note, subject=(node.id, ended))
    elif isinstance(binding, _Suspect) and binding.span:
        if binding.is_read_at_fault:
            parser.report(
                rules.LOST_REBINDING, binding.problem, span, (binding.span, "bound here"), subject=binding
            )
        else:
            parser.report(rules.LOST_REBINDING, binding.problem, binding.span, (span, "read here"))
    return names.read(parser, node)


def live_binding(parser: Parser, name: str) -> Binding | None:
    """Return the function's own binding of a name, unless the binding's region has ended."""
    parser.unit.lookup(parser.frame, name)  # So that a replay knows of this read.
    frame: Frame | None = parser.frame
    while frame and frame.owner is parser.unit.owner:
        if binding := frame.bindings.get(name):
            return None if isinstance(binding, _Ended) else binding
        frame = None if frame.kind in (ScopeKind.FUNCTION, ScopeKind.MACRO) else frame.parent
    return None


def loop_since(parser: Parser, binding: Binding) -> Frame | None:
    """Return the outermost loop of the kernel that was entered after a binding was made."""
    parser.replay.forbid()
    frame, loop = parser.frame, None
    while frame.bindings.get(binding.name) is not binding and frame.parent:
        frame, loop = frame.parent, frame if frame.kind is ScopeKind.LOOP else loop
    return loop


def is_named_after(parser: Parser, name: str, statement: Span) -> bool:
    """Whether this word occurs in the rest of the function."""
    parser.replay.forbid()
    fragment = statement.origin.fragment
    rest = "".join(fragment.lines[statement.last_line + 1 - fragment.first_lineno :])
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}\b", rest))
