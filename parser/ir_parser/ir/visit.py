"""A structural visitor and walk. Both keep their own stack, so depth is no limit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, Literal

from ir_parser.ir.fields import Field, Part, Variable, declared_fields, parts, read
from ir_parser.ir.node import DefRegion, Node
from ir_parser.ir.paths.object_path import ObjectPath, Step
from ir_parser.ir.types import DType

_LEAVES = frozenset([str, int, float, bool, type(None), DType])


class Walk(Enum):
    ADVANCE = "advance"
    SKIP = "skip"
    """Leave out the node's children."""


@dataclass(frozen=True, slots=True)
class Interrupt:
    """A callback returns this to end the walk. The walk then returns it too."""

    value: Any = None


Outcome = Walk | Interrupt | None
"""None means `Walk.ADVANCE`."""


@dataclass(eq=False, slots=True, repr=False)
class Visit:
    """One occurrence of a node. A variable is visited at its definition and at every use."""

    node: Any
    region: DefRegion
    parent: Visit | None
    steps: tuple[Step, ...]
    """The steps from the parent to this node."""

    @property
    def path(self) -> ObjectPath:
        backwards: list[Step] = []
        visit: Visit | None = self
        while visit:
            backwards += reversed(visit.steps)
            visit = visit.parent
        return ObjectPath().extended(reversed(backwards))


class WalkError(Exception):
    """A callback raised an exception, which is this one's `__cause__`."""

    def __init__(self, path: ObjectPath, cause: Exception) -> None:
        super().__init__(f"{type(cause).__name__} at {path}: {cause}")
        self.path = path


class Visitor:
    """Visits each node under a root. Subclasses override any of `enter`, `leave` and `fields`."""

    def enter(self, visit: Visit) -> Outcome:
        """Handle a node before its children are visited."""
        return None

    def leave(self, visit: Visit) -> Outcome:
        """Handle a node after its children are visited. This is not called if `enter` skipped them."""
        return None

    def fields(self, node: Node) -> Iterable[str] | None:
        """Name the fields to visit, in order. None means those that are declared and not ignored."""
        return None

    def visit(self, root: Node) -> Interrupt | None:
        pending: list[tuple[Visit, bool]] = [(Visit(root, DefRegion.NONE, None, ()), True)]
        leaves = type(self).leave is not Visitor.leave
        while pending:
            visit, entering = pending.pop()
            try:
                outcome = self.enter(visit) if entering else self.leave(visit)
                if isinstance(outcome, Interrupt):
                    return outcome
                if outcome is not None and not isinstance(outcome, Walk):
                    raise TypeError(f"a callback must return a Walk, an Interrupt or None, not {outcome!r}")
                if entering and outcome is not Walk.SKIP:
                    if leaves:
                        pending.append((visit, False))
                    if (names := self.fields(visit.node)) != ():
                        pending += [(child, True) for child in reversed(below(visit, names))]
            except Exception as error:
                raise WalkError(visit.path, error) from error
        return None


@cache
def _fields_by_name(kind: type) -> Mapping[object, Field]:
    return {field.step.key: field for field in declared_fields(kind)}


def _named_parts(node: Node, names: Iterable[str]) -> list[Part]:
    kind: type = type(node)
    declared = _fields_by_name(kind)
    found = []
    for name in names:
        if name not in declared:
            raise AttributeError(f"{kind.__name__} has no field `{name}`")
        field = declared[name]
        found.append(Part(field.step, read(node, field), field.region))
    return found


def below(visit: Visit, names: Iterable[str] | None) -> list[Visit]:
    """Return the nearest nodes under a node, through any containers and types that lie between."""
    node, region = visit.node, visit.region
    if region is DefRegion.NON_RECURSIVE and isinstance(node, Variable):
        region = DefRegion.NONE
    own = parts(node) if names is None else _named_parts(node, names)
    found: list[Visit] = []
    pending: list[tuple[Iterator[Part], tuple[Step, ...], DefRegion]] = [(iter(own), (), region)]
    while pending:
        remaining, before, inherited = pending[-1]
        for step, value, declared in remaining:
            region = inherited if declared is DefRegion.NONE else declared
            if isinstance(value, Node):
                found.append(Visit(value, region, visit, (*before, step)))
            elif type(value) not in _LEAVES:
                pending.append((iter(parts(value)), (*before, step), region))
                break
        else:
            pending.pop()
    return found


Kinds = type | tuple[type, ...]
Callback = Callable[[Visit], Outcome]
Override = Callable[[Any], Iterable[str]]


class _Callbacks(Visitor):
    def __init__(
        self, callbacks: Iterable[tuple[Kinds, Callback]], overrides: Mapping[type, Override], is_pre: bool
    ) -> None:
        self._callbacks = callbacks
        self._overrides = overrides
        self._is_pre = is_pre

    def _dispatch(self, visit: Visit) -> Outcome:
        for kinds, callback in self._callbacks:
            if isinstance(visit.node, kinds):
                return callback(visit)
        return None

    def enter(self, visit: Visit) -> Outcome:
        return self._dispatch(visit) if self._is_pre else None

    def leave(self, visit: Visit) -> Outcome:
        return None if self._is_pre else self._dispatch(visit)

    def fields(self, node: Node) -> Iterable[str] | None:
        return next((pick(node) for kind, pick in self._overrides.items() if isinstance(node, kind)), None)


def structural_walk(
    root: Node,
    *callbacks: tuple[Kinds, Callback],
    order: Literal["pre", "post"] = "pre",
    overrides: Mapping[type, Override] | None = None,
) -> Interrupt | None:
    """Give each node under `root` to the first callback whose type it has.

    An override names the fields to visit in nodes of its type, in place of the declared ones.
    """
    if order not in ("pre", "post"):
        raise ValueError(f'the order is "pre" or "post", not {order!r}')
    return _Callbacks(callbacks, overrides or {}, order == "pre").visit(root)
