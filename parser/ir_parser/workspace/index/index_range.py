"""The values that the index under the cursor takes."""

from __future__ import annotations

from typing import NamedTuple

from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.ranges import spelt, value_range
from ir_parser.checks.effects.trace import trace_function
from ir_parser.ir.paths.object_path import ObjectPath
from ir_parser.ir.stmt import PrimFunc
from ir_parser.syntax.text import Position, Range
from ir_parser.workspace.analysis import Analysis


class IndexRange(NamedTuple):
    range: Range
    """The range of the whole index."""
    note: str


def index_range(analysis: Analysis, position: Position, path: ObjectPath) -> IndexRange | None:
    """Return the range of the index at a position. `path` leads to the node there."""
    cuts = [at for at, step in enumerate(path.steps[:-1]) if step.key == "indices"]
    script = analysis.script_at(position.line) if cuts else None
    if script is None:
        return None
    holders = (
        item.root for item in (*script.functions, script) if item.range.start <= position <= item.range.end
    )
    function = next(holders, None)
    trace = trace_function(function) if isinstance(function, PrimFunc) else None
    accesses = [event for event in trace.events if isinstance(event, Access)] if trace else []
    for at in reversed(cuts):
        indices = getattr(script.locate(path.prefix(at)).node, "indices", None)
        access = next((item for item in accesses if item.written is indices and not item.is_scalar), None)
        dimension = path.steps[at + 1].key
        if access and isinstance(dimension, int):
            note = _note(access, dimension)
            return IndexRange(script.locate(path.prefix(at + 2)).range, note) if note else None
    return None


def _note(access: Access, dimension: int) -> str | None:
    index, extent = access.indices[dimension], access.shape[dimension]
    ends = None if index is None else value_range(index, access.scope)
    start, stop = (spelt(ends[0]), spelt(ends[1] + 1)) if ends else (None, None)
    if start is None or stop is None:
        return None
    size = None if extent is None else spelt(extent)
    within = "" if access.scope.exact else "within "
    return f"Index range: {within}[{start}, {stop})" + (f", in a dimension of {size}" if size else "")
