"""Tracks the aliases of one section, which is the text between two `// -----` lines."""

from __future__ import annotations

from typing import NamedTuple

from ir_parser.mlir.nodes import AliasDefinition, Attribute, Mention, OtherAttribute, Reference, moved
from ir_parser.syntax.text import Range


class Value(NamedTuple):
    """An attribute, and the first line of the piece in which it is written."""

    attribute: Attribute
    line: int

    @property
    def range(self) -> Range:
        return moved(self.attribute.range, self.line)


class Alias(NamedTuple):
    definition: AliasDefinition
    line: int
    value: Value
    """The attribute that the alias stands for, after following any aliases of aliases."""

    @property
    def range(self) -> Range:
        return moved(self.definition.range, self.line)


class Section:
    def __init__(self, lines: range) -> None:
        self.lines = lines
        self.aliases: dict[str, Alias] = {}
        """The first definition of each alias."""
        self.attributes: dict[str, Attribute] = {}
        """The attribute that each alias stands for. An alias that is defined twice has no entry."""
        self.consulted: list[str] = []
        """The names that have been resolved since this list was last cleared."""

    def define(self, definition: AliasDefinition, line: int) -> Alias | None:
        """Record a definition. Return the earlier definition of the same name, if there is one."""
        name = definition.name
        if earlier := self.aliases.get(name):
            self.attributes.pop(name, None)
            return earlier
        value = self.resolve(definition.value, line)
        self.aliases[name], self.attributes[name] = Alias(definition, line, value), value.attribute
        return None

    def value_of(self, mention: Mention, line: int) -> Value:
        return self.resolve(mention.value if isinstance(mention, AliasDefinition) else mention, line)

    def resolve(self, attribute: Attribute, line: int) -> Value:
        """Return the attribute that an alias stands for, or any other attribute unchanged."""
        if not isinstance(attribute, Reference):
            return Value(attribute, line)
        self.consulted.append(attribute.name)
        if attribute.name in self.attributes:
            return self.aliases[attribute.name].value
        return Value(OtherAttribute(attribute.range), line)
