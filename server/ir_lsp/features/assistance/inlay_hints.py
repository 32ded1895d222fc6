"""What the analysis inferred of each new name, where its statement does not say so."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ir_parser import Analysis, Position, Range
from ir_parser.queries.values import DefinedName, guides

_LONGEST = 60


class Hint(NamedTuple):
    position: Position
    label: str
    tooltip: str | None
    """The full text, if the label had to be shortened."""


def inlay_hints(analysis: Analysis, lines: range, kinds: Collection[str]) -> Iterator[Hint]:
    for defined in _definitions(analysis, lines):
        inlays = (inlay for guide in guides(defined.token) for inlay in guide.inlays(defined.definition))
        if text := " ".join(inlay.text for inlay in inlays if inlay.kind in kinds):
            label, tooltip = shortened(text)
            yield Hint(defined.end, as_written(defined, label), tooltip)
    for end, extent in analysis.host.extents(lines) if "extents" in kinds and analysis.uses_scripts else ():
        label, tooltip = shortened(extent)
        yield Hint(end, f": {label}", tooltip)


def _definitions(analysis: Analysis, lines: range) -> Iterator[DefinedName]:
    """Yield the names on some lines, as they are with the best example values where a dialect shows those."""
    with_values: dict[Range | range, dict[Range, DefinedName]] = {}
    for defined in analysis.scopes.definitions(lines):
        if not guides(defined.token)[0].hints_with_examples:
            yield defined
            continue
        script = analysis.script_at(defined.end.line)
        part = script.range if script else analysis.top_level_lines(defined.end.line)
        if part not in with_values:
            runs = analysis.example_runs(defined.end.line)[:1]
            records = [record for run in runs for record, _ in run.use.flatten()]
            with_values[part] = {item.name: item for item in analysis.scopes.over(records).definitions(lines)}
        yield with_values[part].get(defined.name, defined)


def shortened(text: str) -> tuple[str, str | None]:
    """Return a label, and its tooltip if it had to be cut."""
    return (text[: _LONGEST - 1] + "…", text) if len(text) > _LONGEST else (text, None)


def as_written(defined: DefinedName, ty: str) -> str:
    """Return a type with the punctuation that attaches it to a definition."""
    if defined.is_result:
        return f" -> {ty}"
    return f"[{ty}]" if defined.definition.annotation else f": {ty}"
