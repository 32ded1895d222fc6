"""Decides which findings of the runs with example values are reported, and words them."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ir_parser.diagnostics.findings import Finding
from ir_parser.diagnostics.model import Severity
from ir_parser.ir.span import Reach
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.values import ExampleSet
from ir_parser.script.incremental.units import Flattened, findings_of
from ir_parser.script.run import Run
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.examples import ExampleRun

_GRAVE = (Severity.ERROR, Severity.WARNING)


def new_findings(run: Run, plain: Flattened, built: Sequence[tuple[ExampleRun, Flattened]]) -> list[Finding]:
    """Return what only example values show. They give errors only in a dialect that asks for that."""
    tree = run.document.tree
    wanted = _GRAVE if run.language.tries_examples else (Severity.WARNING,)
    # What is wrong for any values is not reported again, nor are its consequences on that line.
    known = {line for line, _ in _by_line(tree, plain if built else [], _GRAVE)}
    found: dict[Hashable, list[Finding]] = {}
    for example_run, records in built:
        own: dict[Hashable, list[Finding]] = {}
        for line, finding in _by_line(tree, records, wanted):
            if line not in known and (worded := _with_values(tree, line, example_run, finding)):
                own.setdefault((line, finding.rule.code), []).append(worded)
        # Of several sets of values that show one mistake, the first is named, unless a later one is surer.
        found |= {key: new for key, new in own.items() if _weight(new) > _weight(found.get(key, []))}
    return [finding for findings in found.values() for finding in findings]


def _weight(findings: list[Finding]) -> tuple[bool, bool]:
    return bool(findings), any(finding.rule.severity is Severity.ERROR for finding in findings)


def _by_line(tree: Tree, records: Flattened, severities: Sequence[Severity]) -> Iterator[tuple[int, Finding]]:
    for finding in findings_of(records):
        origin, node = finding.span.outermost
        if finding.rule.severity in severities and (shift := tree.shift(origin.fragment)) is not None:
            yield node.lineno + shift, finding


def _with_values(tree: Tree, line: int, run: ExampleRun, finding: Finding) -> Finding | None:
    """Name the values that a finding rests on. It stays an error only if the program surely uses them."""
    chunk, values = tree.chunk_at(line), run.values_at(line)
    if chunk is None or not values or finding.span.origin.reach is not Reach.CERTAIN:
        return None
    spans = [finding.span, finding.span.outermost, *(span for span, _ in finding.related)]
    relevant = call_sites.dependencies(chunk, (span.node for span in spans))
    used = {name: example for name, example in values.items() if name in relevant} or values
    rule = finding.rule
    if not all(example.is_certain for example in used.values()):
        rule = replace(rule, severity=Severity.WARNING)
    parts = (finding.message,) if isinstance(finding.message, str) else finding.message
    return replace(finding, rule=rule, message=(*parts, f" (with {spell_values(used)})"))


def spell_values(values: ExampleSet) -> str:
    """Return words such as "M = 30, N = 8 from the call on line 12; K = 4 from the default"."""
    ordered = sorted(values.items(), key=lambda item: item[1].source)
    return "; ".join(
        ", ".join(f"{name} = {reprlib.repr(item.value)}" for name, item in group) + f" from the {source}"
        for source, group in groupby(ordered, key=lambda item: item[1].source)
    )
