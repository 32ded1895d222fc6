"""The loops and blocks of a function at one step of a schedule. Nothing here is changed in place."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ir_parser.affine.polynomial import Integer, unknown
from ir_parser.ir.span import Span


class DerivedName(NamedTuple):
    """The name of a block or buffer. A primitive names what it makes by adding a suffix to another name."""

    stem: str
    definition: Span | None = None
    """Where the script writes the stem: in a block's string, or as a buffer's variable."""
    suffix: str = ""

    @property
    def text(self) -> str:
        return self.stem + self.suffix

    def extended(self, suffix: str) -> DerivedName:
        return self._replace(suffix=self.suffix + suffix)


@dataclass(frozen=True, eq=False)
class NestBuffer:
    name: DerivedName
    shape: tuple[Integer, ...] | None
    scope: str | None
    is_parameter: bool = False


class IndexRun(NamedTuple):
    """The indices from `start` to `start + extent` of one dimension."""

    start: Integer
    extent: Integer


class BufferUse(NamedTuple):
    buffer: NestBuffer
    region: tuple[IndexRun, ...] | None = None
    """It is in terms of the block's axes, or None if it is not known."""


class AxisKind(Enum):
    SPATIAL = auto()
    REDUCTION = auto()
    OTHER = auto()


class BlockAxis(NamedTuple):
    key: Hashable
    kind: AxisKind
    extent: Integer
    binding: Integer
    """It is in terms of the keys of the loops around the block."""


class LoopKind(Enum):
    SERIAL = "serial"
    PARALLEL = "parallel"
    VECTORIZED = "vectorized"
    UNROLLED = "unrolled"
    BOUND = "bound"


@dataclass(frozen=True, eq=False)
class NestLoop:
    name: str
    extent: Integer
    body: tuple[Item, ...] = ()
    kind: LoopKind | None = LoopKind.SERIAL
    thread: str | None = None
    start: Integer = 0
    is_annotated: bool = False
    """This is true only if the loop certainly has an annotation."""
    is_gap: bool = False
    """A gap stands for any number of loops, of which nothing is known, around one block."""
    key: Hashable = field(default_factory=object)


@dataclass(frozen=True, eq=False)
class NestBlock:
    """A block. Each field that is None is not known."""

    name: DerivedName
    axes: tuple[BlockAxis, ...] | None = None
    reads: tuple[BufferUse, ...] | None = None
    writes: tuple[BufferUse, ...] | None = None
    has_init: bool | None = False
    body: tuple[Item, ...] = ()
    """This is empty unless there are blocks inside."""
    is_inferred: bool = True
    """Whether `reads` is what TVM would infer from the body, as it does again after inlining."""
    made_by: Span | None = None
    key: Hashable = field(default_factory=object)


Holder = NestLoop | NestBlock
Item = Holder | None
"""None stands for any other statement."""


@dataclass(frozen=True, eq=False)
class Nest:
    root: NestBlock
    has_all_blocks: bool = True
    has_loops: bool = True
    """If this is false, each block stands in a gap, and blocks may share loops that are not shown."""
    has_signature: bool = True
    """Whether the function's parameters still have the shapes that the script gives them."""
    removed: Mapping[Hashable, Span] = field(default_factory=dict)
    """Maps the key of each loop and block that is gone to the step that removed it."""

    @cached_property
    def _paths(self) -> dict[Hashable, tuple[Holder, ...]]:
        paths: dict[Hashable, tuple[Holder, ...]] = {}
        pending: list[tuple[Holder, ...]] = [(self.root,)]
        while pending:
            path = pending.pop()
            paths[path[-1].key] = path
            pending += [(*path, item) for item in reversed(path[-1].body) if item]
        return paths

    @property
    def keys(self) -> Collection[Hashable]:
        return self._paths.keys()

    @cached_property
    def blocks(self) -> list[NestBlock]:
        """All the blocks, in the order in which they are written."""
        return [path[-1] for path in self._paths.values() if isinstance(path[-1], NestBlock)]

    @cached_property
    def extents(self) -> dict[Hashable, Integer]:
        return {key: path[-1].extent for key, path in self._paths.items() if isinstance(path[-1], NestLoop)}

    def find(self, key: Hashable) -> Holder | None:
        return self._paths[key][-1] if key in self._paths else None

    def ancestors(self, item: Holder) -> tuple[Holder, ...]:
        """Return the blocks and loops around an item, outermost first."""
        return self._paths[item.key][:-1]

    def is_within(self, item: Holder, outer: Holder) -> bool:
        return any(each.key is outer.key for each in self.ancestors(item))

    def scope_of(self, item: Holder) -> NestBlock | None:
        """Return the nearest block around an item. The root has none."""
        return next((each for each in reversed(self.ancestors(item)) if isinstance(each, NestBlock)), None)

    def loops_around(self, item: Holder) -> list[NestLoop]:
        """Return the loops between an item and the nearest block around it, outermost first."""
        loops: list[NestLoop] = []
        for each in self.ancestors(item):
            loops = [*loops, each] if isinstance(each, NestLoop) else []
        return loops

    def siblings(self, block: NestBlock) -> list[NestBlock]:
        """Return the blocks of the same scope, in order, with the block itself among them."""
        scope = self.scope_of(block)
        return list(child_blocks(scope)) if scope else [block]

    def replacing(self, old: Holder, *new: Item) -> Nest:
        """Put items in the place of one. A loop that is left empty is removed too."""
        for outer in reversed(self.ancestors(old)):
            at = next(index for index, item in enumerate(outer.body) if item and item.key is old.key)
            body = (*outer.body[:at], *new, *outer.body[at + 1 :])
            old, new = outer, (replace(outer, body=body),) if body or isinstance(outer, NestBlock) else ()
        [root] = new
        assert isinstance(root, NestBlock)
        return replace(self, root=root)

    def inserting(self, holder: Holder, index: int, item: Item) -> Nest:
        body = self._paths[holder.key][-1].body
        return self.replacing(holder, replace(holder, body=(*body[:index], item, *body[index:])))

    def mapping(self, change: Callable[[NestBlock], NestBlock]) -> Nest:
        return replace(self, root=change(replace(self.root, body=with_blocks(self.root.body, change))))

    def without_loops(self) -> Nest:
        """Forget all about the loops. The blocks, and what they read and write, remain known."""

        def unbound(block: NestBlock) -> NestBlock:
            axes = block.axes and tuple(axis._replace(binding=unknown()) for axis in block.axes)
            return replace(block, axes=axes, body=tuple(map(gap, child_blocks(block))))

        return replace(self.mapping(unbound), has_loops=False)

    def names_only(self) -> Nest:
        """Forget all but the names of the blocks, and allow that there are others."""

        def blank(block: NestBlock) -> NestBlock:
            return replace(block, axes=None, reads=None, writes=None, has_init=None)

        return replace(self.without_loops().mapping(blank), has_all_blocks=False, has_signature=False)


def gap(block: NestBlock) -> NestLoop:
    return NestLoop("", unknown(), (block,), kind=None, is_gap=True)


def child_blocks(holder: Holder) -> Iterator[NestBlock]:
    """Yield the outermost blocks inside a loop or block."""
    for item in holder.body:
        if isinstance(item, NestBlock):
            yield item
        elif item:
            yield from child_blocks(item)


def with_blocks(body: tuple[Item, ...], change: Callable[[NestBlock], NestBlock]) -> tuple[Item, ...]:
    """Change the blocks at every depth, the inner ones first."""

    def changed(item: Holder) -> Holder:
        item = replace(item, body=with_blocks(item.body, change)) if item.body else item
        return change(item) if isinstance(item, NestBlock) else item

    return tuple(item and changed(item) for item in body)


def nested(loops: Iterable[NestLoop], *body: Item) -> Item:
    """Return the loops, the first outermost, around a body."""
    for loop in reversed([*loops]):
        body = (replace(loop, body=body),)
    return body[0]


def buffers_of(uses: Iterable[BufferUse] | None) -> list[NestBuffer]:
    return [use.buffer for use in uses or ()]
