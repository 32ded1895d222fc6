"""A span says where a node is written, and stays valid when its function moves in the file."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from ir_parser.syntax.fragments import Fragment, Lineage


class Extent(Protocol):
    """The position fields of a Python syntax node: a fragment's own line numbers, and UTF-8 columns."""

    @property
    def lineno(self) -> int: ...
    @property
    def col_offset(self) -> int: ...
    @property
    def end_lineno(self) -> int | None: ...
    @property
    def end_col_offset(self) -> int | None: ...


class TextExtent(NamedTuple):
    """An extent that Python gives no node, such as the name after `def`."""

    line: int
    col_offset: int
    end_line: int
    end_col_offset: int
    anchor: Extent | None = None
    """The node that the lines are relative to. The extent then moves when that node is renumbered."""

    @property
    def lineno(self) -> int:
        return self.line + self.anchor.lineno if self.anchor else self.line

    @property
    def end_lineno(self) -> int:
        return self.end_line + self.anchor.lineno if self.anchor else self.end_line

    def following(self, anchor: Extent) -> TextExtent:
        line, column, end_line, end_column, _ = self
        return TextExtent(line - anchor.lineno, column, end_line - anchor.lineno, end_column, anchor)


class Reach(IntEnum):
    """Whether the real parser gets to a piece of code."""

    NEVER = 0
    MAYBE = 1
    CERTAIN = 2


class _Current:
    """A field that returns the latest version of its fragment, where reused lines keep their numbers."""

    def __get__(self, origin: Origin | None, _: object = None) -> Fragment:
        if origin is None:
            raise AttributeError("an origin has no default fragment")
        return origin.lineage.current

    def __set__(self, origin: Origin, fragment: Fragment) -> None:
        object.__setattr__(origin, "lineage", fragment.lineage)


@dataclass(frozen=True, eq=False)
class Origin:
    """The fragment that code belongs to. Inside an expanded macro or helper, `call` is the call."""

    lineage: Lineage = field(init=False)
    fragment: _Current = _Current()
    reach: Reach = Reach.CERTAIN
    call: Span | None = None
    callee: str = ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.lineage, self.reach, self.call))


class Span(NamedTuple):
    origin: Origin
    node: Extent

    @property
    def last_line(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @property
    def outermost(self) -> Span:
        """The span itself or, inside an expanded macro, the outermost call in the script's own text."""
        span = self
        while span.origin.call:
            span = span.origin.call
        return span

    @property
    def order(self) -> tuple[tuple[int, int], ...]:
        """A key that sorts the places in one script as they are written, with each macro at its call."""
        outer = self.origin.call.order if self.origin.call else ()
        return (*outer, (self.node.lineno, self.node.col_offset))

    @property
    def damaged(self) -> bool:
        """Whether the span starts in a statement that had to be repaired."""
        return self.node.lineno in self.origin.fragment.damaged

    def text(self, limit: int = 40) -> str:
        """Return the source for use in a message, cut short after one line or `limit` characters."""
        node = self.node
        whole = self.last_line == node.lineno
        line = self.origin.fragment.line(node.lineno).encode("utf-8", "surrogatepass")
        text = line[node.col_offset : node.end_col_offset if whole else None].decode("utf-8", "replace")
        return text if whole and len(text) <= limit else text[:limit] + "..."
