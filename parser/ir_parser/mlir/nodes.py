"""The syntax nodes of MLIR. Their ranges count lines from the start of the piece that holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.mlir.folding import MapVariable, Term
from ir_parser.syntax.text import Position, Range


class Expression(NamedTuple):
    """An expression as it is written, or a constraint."""

    range: Range
    folded: Term | None = None
    """The simplified term, or None after a mistake. For a constraint, it is compared with zero."""
    operator: str = ""
    operands: tuple[Expression, ...] = ()
    height: int = 0


class Name(NamedTuple):
    """A dimension or symbol, where it is declared or used."""

    range: Range
    variable: MapVariable


@dataclass(slots=True, eq=False)
class Map:
    """A map or, with constraints for its results, a set."""

    range: Range
    is_set: bool
    dimensions: list[Name] = field(default_factory=list)
    symbols: list[Name] = field(default_factory=list)
    results: list[Expression] = field(default_factory=list)
    sizes: list[Expression] = field(default_factory=list)
    """The extents after `size`, in a map of the 2018 form."""
    uses: list[Name] = field(default_factory=list)
    body: Range | None = None
    """Where expressions are written, or would be."""
    is_whole: bool = False
    """Whether the map's punctuation is right, so that its lists can be counted."""

    @property
    def kind(self) -> str:
        return "set" if self.is_set else "map"

    @property
    def declared(self) -> list[Name]:
        return self.dimensions + self.symbols

    @property
    def terms(self) -> list[Term] | None:
        """The results as MLIR holds them, or None if there is a mistake in the map."""
        terms = [result.folded for result in self.results if result.folded is not None]
        return terms if self.is_whole and len(terms) == len(self.results) else None


class Reference(NamedTuple):
    """The use of an alias."""

    range: Range
    name: str
    """The alias's name, with its `#` or `!`."""
    is_required: bool = True
    """Whether the alias must have been defined above."""


class Array(NamedTuple):
    range: Range
    elements: tuple[Attribute, ...]


class Dictionary(NamedTuple):
    range: Range
    entries: dict[str, Attribute]


class Ranked(NamedTuple):
    """A memref or tensor type, or a scalar type, whose rank is 0."""

    range: Range
    kind: str
    rank: int


class OtherAttribute(NamedTuple):
    """Any other attribute or type, or one that cannot be read."""

    range: Range


Attribute = Map | Reference | Array | Dictionary | Ranked | OtherAttribute


@dataclass(slots=True, eq=False)
class AliasDefinition:
    """The definition of an alias. `range` is the range of its name."""

    range: Range
    name: str
    value: Attribute


class Application(NamedTuple):
    """A map or set with its operands: in `affine.apply`, `min`, `max` or `if`, or as a loop's bound."""

    operation: str
    map: Attribute
    range: Range
    """The range of the operands."""
    operands: int | None
    """The number of operands. It is None if there is no list, as for the alias of a number."""
    symbols: int | None = None
    """How many of the operands stand in `[...]`, where that matters."""
    lacks: str = ""
    """The `max` or `min` that a bound needs for several results, if it is not written."""


class Subscripts(NamedTuple):
    """The subscripts of `affine.load` and its like."""

    range: Range
    subscripts: int | Attribute
    """The number of subscripts or, in the generic form, the map that computes them."""
    type: Attribute


class MemrefLayout(NamedTuple):
    """What follows a memref's element type, which may be a layout, a memory space or both."""

    candidates: tuple[Attribute, ...]
    rank: int | None
    """The memref's rank, or None for `memref<*x...>`."""


class Generic(NamedTuple):
    """A `linalg.generic`, with the types of its inputs and outputs unless they cannot be read."""

    attributes: Attribute
    operands: tuple[Attribute, ...] | None


Use = Application | Subscripts | MemrefLayout | Generic
Mention = Reference | AliasDefinition
Event = Mention | Use
"""An event defines an alias, or depends on the aliases that are defined above it."""


def holds(extent: Range, position: Position) -> bool:
    """Whether a cursor is in a range or at either of its ends."""
    return extent.start <= position <= extent.end


def moved(extent: Range, lines: int) -> Range:
    start, end = extent
    return Range(Position(start.line + lines, start.column), Position(end.line + lines, end.column))
