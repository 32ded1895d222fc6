"""Who arrives at the barrier under the cursor, and who waits for it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ir_parser.checks.sync.entry import barrier_buffers, simulated
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IRModule, PrimFunc
from ir_parser.syntax.text import Range
from ir_parser.workspace.analysis import Analysis


def _is_part_of(buffer_name: str, written: str) -> bool:
    """Whether a buffer is the one named, or a field of it, as `pipe.full` is of `pipe`."""
    return f"{buffer_name}.".startswith(f"{written}.")


def _functions(scripts: list[Node]) -> Iterator[PrimFunc]:
    for script in scripts:
        members = script.functions.values() if isinstance(script, IRModule) else [script]
        yield from (member for member in members if isinstance(member, PrimFunc))


def barrier_uses(analysis: Analysis, name: Range) -> list[str]:
    """Return the notes for the hover of a name. The deep tier has usually simulated its kernel already."""
    line = name.start.line
    script = analysis.script_at(line)
    written = re.findall(r"[\w.]*$", analysis.text.line(line)[: name.end.column])[0].removesuffix(".buf")
    functions = script.functions or (script,) if script else ()
    plain = next((each.root for each in functions if each.range.start <= name.start <= each.range.end), None)
    if not isinstance(plain, PrimFunc):
        return []
    if not any(_is_part_of(buffer.name, written) for buffer in barrier_buffers(plain.body)):
        return []
    built = (function for run in analysis.example_runs(line)[:1] for function in _functions(run.scripts))
    lineage = plain.span.origin.lineage
    function = next((function for function in built if function.span.origin.lineage is lineage), plain)
    outcome = simulated(function, analysis.stated_values(line).get)

    def line_of(span: Span) -> str:
        position = analysis.position_of(span.outermost)
        return analysis.text.name_line(position.line) if position else "another file"

    uses = outcome.barriers.items() if outcome else ()
    named = [(buffer.name, use) for buffer, use in uses if buffer and _is_part_of(buffer.name, written)]
    notes = [note for name, use in named for note in use.describe(name, line_of)]
    return notes + ["The simulation did not reach the kernel's end."] * bool(
        notes and outcome and not outcome.completed
    )
