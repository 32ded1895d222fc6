"""Lists aliases in an outline, and shows what they stand for where they are used."""

from __future__ import annotations

from collections.abc import Iterator

from ir_lsp.features.assistance.inlay_hints import Hint, shortened
from ir_lsp.features.navigation.outline import OutlineItem
from ir_parser import Range
from ir_parser.queries.mlir import (
    AliasDefinition,
    Array,
    Map,
    MlirDocument,
    Reference,
    Section,
    Value,
    moved,
    spell,
)
from ir_parser.queries.names import DefinitionKind


def _spelt_map(value: Value) -> str | None:
    found = value.attribute
    return spell(found, terms) if isinstance(found, Map) and (terms := found.terms) is not None else None


def spelt(section: Section, value: Value) -> str | None:
    """Spell a map, a set or a list of them, unless it has a mistake in it."""
    if not isinstance(value.attribute, Array):
        return _spelt_map(value)
    maps = [_spelt_map(section.resolve(element, value.line)) for element in value.attribute.elements]
    return f"[{', '.join(filter(None, maps))}]" if maps and all(maps) else None


def outline(document: MlirDocument) -> Iterator[OutlineItem]:
    """Yield the aliases of maps, of sets and of lists of them."""
    for line, mention in document.mentions(range(len(document.text.lines))):
        if isinstance(mention, AliasDefinition):
            section = document.section_at(line)
            value = section.value_of(mention, line)
            detail = spelt(section, value)
            if detail or isinstance(value.attribute, Map):
                whole = moved(Range(mention.range.start, mention.value.range.end), line)
                yield OutlineItem(
                    mention.name, detail or "", DefinitionKind.FUNCTION, whole, moved(mention.range, line)
                )


def inlay_hints(document: MlirDocument, lines: range) -> Iterator[Hint]:
    for line, mention in document.mentions(lines):
        section = document.section_at(line)
        if isinstance(mention, Reference) and (text := spelt(section, section.value_of(mention, line))):
            label, tooltip = shortened(text)
            yield Hint(moved(mention.range, line).end, f"<{label}>", tooltip)
