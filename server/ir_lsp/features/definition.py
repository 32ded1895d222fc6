"""Go to the definition of a name in a script."""

from __future__ import annotations

from ir_parser import Analysis, Location, Position


def definition(analysis: Analysis, position: Position) -> list[Location]:
    symbol = analysis.symbol_at(position)
    return [symbol.definition] if symbol and symbol.definition else []
