"""Decides which parts of two nodes are compared with each other, in what order, and how strictly."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from itertools import takewhile
from typing import Any, NamedTuple

from ir_parser.ir.expr import BufferType, Call, IntImm, Opaque, TensorLoad
from ir_parser.ir.fields import attribute, declared_fields, is_inferred, read
from ir_parser.ir.node import DefRegion, Node
from ir_parser.ir.paths.object_path import ObjectPath, Step
from ir_parser.ir.regions import inferred_regions
from ir_parser.ir.relax import MatchCast, RelaxFunction, RelaxVar, VarBinding
from ir_parser.ir.relax_types import FuncType, ShapeType, TensorType
from ir_parser.ir.stmt import PrimFunc, SBlock, SBlockRealize
from ir_parser.ir.types import INT64


class Trust(Enum):
    """How much a difference between two values proves."""

    FULL = auto()
    INFERRED = auto()
    """A type that we inferred. Its symbolic extents may be in another form than TVM's."""
    WRITTEN = auto()
    """The arguments as they were written. Different arguments may still give equal IR."""


class Unsure(NamedTuple):
    """Stands for a part that is not known."""

    reason: str


class Pair(NamedTuple):
    left: Any
    right: Any
    parent: Pair | None = None
    step: Step | None = None
    region: DefRegion = DefRegion.NONE
    trust: Trust = Trust.FULL

    def inner(self, step: Step | None, left: object, right: object) -> Pair:
        return Pair(left, right, self, step, self.region, self.trust)

    def ancestry(self) -> Iterator[Pair]:
        pair: Pair | None = self
        while pair:
            yield pair
            pair = pair.parent

    @property
    def path(self) -> ObjectPath:
        """The path to this pair. It stops at the node if the compared part is not in TVM's IR."""
        steps = [pair.step for pair in self.ancestry() if pair.parent]
        return ObjectPath().extended(filter(None, takewhile(bool, reversed(steps))))

    @property
    def sides(self) -> tuple[Any, Any]:
        return self.left, self.right

    @property
    def owner(self) -> object:
        """The innermost node on the left side that contains this value, or is this value."""
        return next((pair.left for pair in self.ancestry() if isinstance(pair.left, Node)), None)

    @property
    def field(self) -> object:
        """The name of the last field on the path to this pair."""
        keys = (pair.step.key for pair in self.ancestry() if pair.step)
        return next((key for key in keys if isinstance(key, str) and key != "__dict__"), None)


UNKNOWN_PART = Unsure("this is not known until the file runs")

_OPTIONAL = frozenset(
    ["else_case", "init", "thread_binding", "step", "ret_type", "layout", "allocated_addr", "vdevice"]
)
"""Fields in which None means that there is nothing. Elsewhere it means Unknown."""
_SOMETIMES_KEPT = frozenset(["node", "thread_tag", "dom", "extents"])
"""In these fields None may mean nothing or Unknown. An omission records what was dropped."""
_LAST = {SBlock: ("reads", "writes"), VarBinding: ("var",), MatchCast: ("var",)}
"""These fields are derived from others. They are compared last, so that a difference shows its cause."""


def field_pairs(pair: Pair) -> list[Pair]:
    """Pair up the fields of two nodes or types of one class."""
    kind: type = type(pair.left)
    late, found = _LAST.get(kind, ()), []
    for field in sorted(declared_fields(kind), key=lambda field: field.attribute in late):
        name = field.attribute
        if field.ignored or _follows_from_the_rest(pair, name):
            continue
        values = [read(side, field) for side in (pair.left, pair.right)]
        if values[0] is values[1] is None and (name in _SOMETIMES_KEPT or is_inferred(pair.left, name)):
            continue
        left, right = (
            _absent(pair, side, name) if value is None else value
            for side, value in zip((pair.left, pair.right), values, strict=True)
        )
        inner = pair.inner(field.step, left, right)
        if name == "attrs" and isinstance(pair.left, PrimFunc | RelaxFunction):
            inner = inner.inner(attribute("__dict__"), left, right)
        found.append(inner if field.region is DefRegion.NONE else inner._replace(region=field.region))
    if isinstance(pair.left, TensorType):
        placements = ("" if side.placement is None else side.placement or UNKNOWN_PART for side in pair.sides)
        found.append(pair.inner(None, *placements))
    return found


def _follows_from_the_rest(pair: Pair, name: str) -> bool:
    if name == "ret_ty":
        return isinstance(pair.left, RelaxFunction)
    if name != "ty":
        return False
    if isinstance(pair.left, Call | TensorLoad):
        return not all(side.dtype for side in pair.sides)
    return isinstance(pair.left, RelaxVar) and all(inferred_types(pair))


def inferred_types(variables: Pair) -> list[bool]:
    """Say for each of two variables whether its binding leaves its type to inference."""
    bindings = variables.parent.sides if variables.parent else (None, None)
    return [type(binding) is VarBinding and binding.var.ty is binding.value.ty for binding in bindings]


def _absent(pair: Pair, owner: object, name: str) -> object:
    """Return what a field that is None stands for."""
    if name in _OPTIONAL:
        return None
    if isinstance(owner, BufferType) and name == "elem_offset":
        dtype = owner.shape[0].dtype if owner.shape else INT64
        return IntImm(owner.span, dtype, 0) if dtype else Opaque(owner.span, None)
    if isinstance(owner, SBlock) and is_inferred(owner, name):
        regions = {name: ()} if _is_root(pair) else inferred_regions(owner)
        return regions[name] if regions else Unsure("one side leaves this block's regions for TVM to infer")
    is_written = isinstance(owner, ShapeType | FuncType) and pair.trust is not Trust.INFERRED
    return None if is_written or (isinstance(owner, TensorType) and owner.exact) else UNKNOWN_PART


def _is_root(blocks: Pair) -> bool:
    realize = blocks.parent
    function = realize.parent if realize and isinstance(realize.left, SBlockRealize) else None
    return function is not None and isinstance(function.left, PrimFunc)


def result_pair(functions: Pair) -> Pair:
    results = (UNKNOWN_PART if side.ret_ty is None else side.ret_ty for side in functions.sides)
    return functions.inner(attribute("ret_ty"), *results)._replace(trust=Trust.INFERRED)
