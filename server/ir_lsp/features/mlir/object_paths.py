"""The maps of a document as the roots of object paths."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ir_parser import ObjectPath, Position, Range
from ir_parser.queries.mlir import AliasDefinition, Map, MlirDocument, moved, paths


class Root(NamedTuple):
    name: str
    """The name of the map's alias, or its keyword if it has no alias."""
    map: Map
    line: int

    def locate(self, path: ObjectPath) -> Range:
        """Return where a path leads. Raise `LookupError` if the map has no such part."""
        return moved(paths.follow(self.map, path), self.line)


def roots(document: MlirDocument) -> Iterator[Root]:
    for line, piece in document.pieces:
        names = {id(event.value): event.name for event in piece.events if isinstance(event, AliasDefinition)}
        yield from (Root(names.get(id(found), f"affine_{found.kind}"), found, line) for found in piece.maps)


def root_at(document: MlirDocument, position: Position) -> Root | None:
    """Return the map at the cursor, or the one that an alias there names, or else the line's first."""
    on_line = [root for root in roots(document) if position.line in _lines(root)]
    if inside := document.map_at(position):
        return next(root for root in on_line if root.map is inside[1])
    mentions = document.mentions(range(position.line, position.line + 1))
    for line, mention in filter(None, (document.mention_at(position), *mentions)):
        value = document.section_at(line).value_of(mention, line)
        if isinstance(value.attribute, Map):
            return Root(mention.name, value.attribute, value.line)
    return next(iter(on_line), None)


def _lines(root: Root) -> range:
    start, end = moved(root.map.range, root.line)
    return range(start.line, end.line + 1)


def locate_path(document: MlirDocument, position: Position, path: ObjectPath) -> Range | None:
    root = root_at(document, position)
    try:
        return root.locate(path) if root else None
    except LookupError:
        return None
