"""What expressions evaluate to, beside Python's own constants and containers, catalog entries and IR."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass, field, fields, is_dataclass
from typing import NamedTuple

from ir_parser.catalog.model import Entry
from ir_parser.ir.kinds import Kind
from ir_parser.ir.node import Node
from ir_parser.ir.span import Origin, Span, TextExtent
from ir_parser.script.frames import Frame, Globals
from ir_parser.syntax.identifiers import written_size
from ir_parser.syntax.tree import Fragment

Value = object

LARGEST = 10_000
"""The most items in a container, characters in a string or bits in a number that the evaluator keeps."""

SCALARS = (bool, int, float, str, bytes, type(None))


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that cannot be known. Nothing is ever reported about it."""

    label: str = ""
    """The source text of the value, which is shown where the value is an extent."""
    failed: bool = False
    """Whether the value stands for a mistake that has been reported."""
    limit: str = ""
    """The limit that stopped host code from computing the value. A script that reads it reports that."""


UNKNOWN = Unknown()
FAILED = Unknown(failed=True)


def unknown_from(*operands: Value) -> Unknown:
    return FAILED if any(operand is FAILED for operand in operands) else UNKNOWN


class Argument(NamedTuple):
    """A value with the source that gave it."""

    value: Value
    span: Span

    def items(self) -> list[Argument]:
        """Return the members of a tuple or list, each with its own span if it was written out."""
        assert isinstance(self.value, tuple | list)
        origin, node = self.span
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) == len(self.value):
            return [Argument(item, Span(origin, at)) for item, at in zip(self.value, node.elts, strict=True)]
        return [Argument(item, self.span) for item in self.value]


def name_piece(fragment: Fragment, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> TextExtent:
    """Return the extent of the name after `def` or `class`."""
    line = fragment.line(node.lineno).encode("utf-8", "surrogatepass")
    keyword = b"class" if isinstance(node, ast.ClassDef) else b"def"
    after = line.find(keyword, node.col_offset) + len(keyword)
    start = len(line) - len(line[after:].lstrip())
    name = TextExtent(node.lineno, start, node.lineno, start + written_size(node.name))
    # A function's name is the same place in each version of the function.
    return name.following(node) if isinstance(node, ast.ClassDef) else name


@dataclass(frozen=True, eq=False, slots=True)
class Function:
    """A Python function or lambda of the workspace."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    fragment: Fragment
    closure: Frame
    defaults: Mapping[str, Value]
    access: str = "method"
    """How a class binds the function: "method", "staticmethod", "classmethod" or "property"."""
    build: Callable[..., object] | None = None
    """For a script that is built when it is called, this parses it, given a parser and this function."""
    token: str | None = None
    """For a lambda that belongs to a script, this is the dialect in which its body is evaluated."""

    @property
    def name(self) -> str:
        return "lambda" if isinstance(self.node, ast.Lambda) else self.node.name

    @property
    def docstring(self) -> str | None:
        return None if isinstance(self.node, ast.Lambda) else ast.get_docstring(self.node)

    @property
    def body(self) -> list[ast.stmt]:
        return [] if isinstance(self.node, ast.Lambda) else self.node.body

    @property
    def span(self) -> Span:
        node = self.node
        return Span(
            Origin(self.fragment), node if isinstance(node, ast.Lambda) else name_piece(self.fragment, node)
        )


class ValueKind(Kind):
    """The kinds of value, other than variables and buffers, that some code must tell apart."""

    UNKNOWN = "unknown"
    NAMESPACE = "namespace"
    MODULE = "module"
    MACRO = "macro"
    INLINE_FUNCTION = "inline function"


@dataclass(frozen=True, slots=True)
class MacroKind:
    value_kind: ValueKind
    token: str
    hygienic: bool
    run: Callable[..., object] = lambda parser, function: parser.execute(function.body)
    """Runs the body of a macro whose parameters are bound."""


@dataclass(frozen=True, eq=False, slots=True)
class Macro:
    function: Function
    kind: MacroKind


@dataclass(frozen=True, eq=False, slots=True)
class Class:
    name: str
    members: Mapping[str, Value]
    """The class's own members, and those that it inherits."""
    transparent: bool
    """Whether every base and decorator is understood, so that `members` is complete."""
    scripted: bool = False
    """Whether a script may bind its instances to names."""
    record_fields: tuple[str, ...] | None = None
    """For a frozen dataclass, the names of its fields."""


@dataclass(eq=False, slots=True)
class Instance:
    cls: Class
    span: Span
    fields: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, slots=True)
class Partial:
    """A callable with some arguments fixed: a bound method, or a `functools.partial`."""

    callee: Value
    positional: tuple[Value, ...] = ()
    keywords: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, slots=True)
class BuiltinMethod:
    receiver: Value
    entry: Entry


@dataclass(frozen=True, slots=True)
class Native:
    """A function or module of Python's standard library, by its dotted name."""

    name: str
    is_function: bool = False
    """Whether the name is surely a builtin function, and so not a number, buffer or dtype."""


@dataclass(frozen=True, slots=True)
class TypeVariable:
    name: str


@dataclass(frozen=True, slots=True)
class Imported:
    """A workspace module, or a name in one, which is looked for only when a script reads it."""

    importer: Globals
    level: int
    module: str
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Module:
    """A workspace module that was found."""

    source: Imported


@dataclass(frozen=True, eq=False, slots=True)
class Configured:
    """A dialect's decorator with its arguments."""

    entry: Entry
    options: Mapping[str, Value]


class Description(NamedTuple):
    """A value in the user's terms."""

    kind: Kind | str
    """A plain string is only for display. A kind that any code tests must be a `Kind`."""
    type: str = ""
    notes: tuple[str, ...] = ()
    complete: bool = True
    """This is False if example values could tell more."""
    signature: str = ""
    value: str = ""
    entry: Entry | None = None
    """The catalog's record, if the value is one of a package's own objects."""
    is_callable: bool = False
    docstring: str | None = None
    """The docstring of a function of the workspace."""


class Remark(NamedTuple):
    """The notes that a rule made on one call, which are shown in the hover of its builtin."""

    notes: tuple[str, ...]
    complete: bool = True
    """This is False if example values could tell more."""


def is_function(value: Value) -> bool:
    return isinstance(value, Function | Macro) or (isinstance(value, Native) and value.is_function)


def same(first: Value, second: Value) -> bool:
    """Return True only if no reader could tell the values apart. `==` is too weak, since 1 equals 1.0."""
    pending = [(first, second)]
    for _ in range(LARGEST):
        if not pending:
            return True
        a, b = pending.pop()
        if a is b:
            continue
        if type(a) is not type(b):
            return False
        parts = _parts(a), _parts(b)
        if parts[0] is None or parts[1] is None:
            if a != b:
                return False
        elif len(parts[0]) != len(parts[1]):
            return False
        else:
            pending.extend(zip(parts[0], parts[1], strict=True))
    return False


def _parts(value: Value) -> list[Value] | None:
    """Return the values by which `same` compares this one, or None if `==` is exact for it."""
    if isinstance(value, tuple | list | set | frozenset):
        return list(value)
    if isinstance(value, float | complex):
        return [repr(value)]
    if isinstance(value, range | slice):
        return [value.start, value.stop, value.step]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, Instance) and value.cls.record_fields is not None:
        return [value.cls, value.fields]
    if isinstance(value, Frame):
        return None if value.key is value else [value.key]
    if isinstance(value, Function | Macro | Class | Partial | BuiltinMethod | Configured):
        return [getattr(value, member.name) for member in fields(value)]
    if is_dataclass(value) and value.__dataclass_params__.eq:  # type: ignore[union-attr]
        return [getattr(value, member.name) for member in fields(value) if member.compare]
    return None


def leaves(values: Iterable[Value]) -> list[Value] | None:
    """Return the values with their containers flattened, or None if there are too many."""
    found: list[Value] = []
    pending = list(values)
    for _ in range(LARGEST):
        if not pending:
            return found
        value = pending.pop()
        if isinstance(value, tuple | list | set | frozenset):
            pending.extend(value)
        elif isinstance(value, dict):
            pending.extend(value.items())
        elif isinstance(value, slice):
            pending.extend((value.start, value.stop, value.step))
        else:
            found.append(value)
    return None


def length(container: Sized) -> int:
    """Return the number of items, or just over `LARGEST` for a huge range, on which `len` would raise."""
    return len(container[: LARGEST + 1] if isinstance(container, range) else container)


def is_plain(*values: Value) -> bool:
    """Whether the values are small constants, on which Python's own operators can be run."""
    found = leaves(values)
    if found is None or sum(len(leaf) for leaf in found if isinstance(leaf, str | bytes)) > LARGEST:
        return False
    return all(
        isinstance(leaf, SCALARS) or (isinstance(leaf, range) and not leaf[LARGEST:]) for leaf in found
    )


def nodes_in(*values: Value) -> tuple[Node, ...]:
    return tuple(leaf for leaf in reversed(leaves(values) or ()) if isinstance(leaf, Node))
