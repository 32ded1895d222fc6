"""Go to the definition of a name in a script."""

from __future__ import annotations

from ir_lsp.features.navigation.object_paths import mentioned_at
from ir_parser import Analysis, Location, Position
from ir_parser.queries.installations import Installation


def definition(
    analysis: Analysis, position: Position, installation: Installation | None = None
) -> list[Location]:
    """Return a name's definition in the workspace or in TVM's source, or the target of an object path."""
    symbol = analysis.symbol_at(position)
    if symbol is None and analysis.uses_scripts and (named := analysis.host.definitions(position)):
        return named
    if symbol is None:
        return [Location(match.located.range) for match in mentioned_at(analysis, position)]
    if symbol.definition:
        return [symbol.definition]
    entry = symbol.description.entry
    source = installation.source(entry) if installation and entry else None
    return [Location(source.range, source.path)] if source else []
