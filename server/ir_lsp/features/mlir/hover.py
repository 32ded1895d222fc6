"""What a map is and does, and what a dimension or symbol is to its map."""

from __future__ import annotations

from ir_lsp.features.assistance.hover import Hover
from ir_parser import ObjectPath, Position, Range
from ir_parser.queries.documents import count
from ir_parser.queries.mlir import (
    Map,
    MlirDocument,
    Name,
    OtherAttribute,
    characterise,
    examples,
    moved,
    parts,
    paths,
    simplify,
    spell,
)

_LONGEST_SOURCE = 1000


def hover(document: MlirDocument, position: Position) -> Hover | None:
    path = document.path_at(position)
    path = path if path and path.parent else None
    if named := document.name_at(position):
        (line, owner), name = named
        return _name(name, owner, moved(name.range, line), path)
    if inside := document.map_at(position):
        line, found = inside
        extent = moved(paths.follow(found, path or ObjectPath()), line)
        return _map(document, found, line, "", extent, path)
    if mention := document.mention_at(position):
        line, written = mention
        value = document.section_at(position.line).value_of(written, line)
        head, extent = f"{written.name} = ", moved(written.range, line)
        if isinstance(value.attribute, Map):
            return _map(document, value.attribute, value.line, head, extent, None)
        if not isinstance(value.attribute, OtherAttribute):
            return Hover(extent, head + _source(document, value.range), (), language="mlir")
    return None


def _source(document: MlirDocument, extent: Range) -> str:
    source = document.source(extent)
    return source if len(source) <= _LONGEST_SOURCE else source[:_LONGEST_SOURCE] + "…"


def _name(name: Name, owner: Map, extent: Range, path: ObjectPath | None) -> Hover:
    variable = name.variable
    kind, peers = ("symbol", owner.symbols) if variable.is_symbol else ("dimension", owner.dimensions)
    notes = [
        f"Position {variable.position} among the {owner.kind}'s {count(len(peers), kind)}. "
        f"MLIR prints it as {kind[0]}{variable.position}."
    ]
    if (terms := owner.terms) is not None:
        noun = "constraint" if owner.is_set else "result"
        users = [str(index) for index, term in enumerate(terms) if variable in parts(simplify(term))]
        used = f"Used in {noun}{'s' * (len(users) > 1)} {', '.join(users)}."
        notes.append(used if users else f"No {noun} depends on it.")
    code = f"({kind} {variable.position}) {variable.name}"
    return Hover(extent, code, tuple(notes), path=path, language="mlir")


def _map(
    document: MlirDocument, found: Map, line: int, head: str, extent: Range, path: ObjectPath | None
) -> Hover:
    if (terms := found.terms) is None:
        code = head + _source(document, moved(found.range, line))
        return Hover(extent, code, (f"This {found.kind} has a mistake in it.",), path=path, language="mlir")
    simplest = [*map(simplify, terms)]
    lines = [f"{head}affine_{found.kind}<{spell(found, simplest)}>"]
    if simplest != terms:
        lines.append(f"// MLIR keeps it as {spell(found, terms)}")
    lines += (f"// {example}" for example in examples(found, terms))
    return Hover(extent, "\n".join(lines), (characterise(found, simplest),), path=path, language="mlir")
