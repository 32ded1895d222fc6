"""Checking a file's factories once more, with the example values that the file itself gives them.

A dialect that does not ask for this gets it only for the values of a `let` comment, and only its warnings.
"""

from __future__ import annotations

import ast
import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from ir_parser.ir.span import Reach, Span
from ir_parser.script import scan, sites
from ir_parser.script.diagnostics import Severity
from ir_parser.script.examples import STATED, line_of
from ir_parser.script.findings import Finding
from ir_parser.script.parser import Examples, Parser
from ir_parser.script.run import Finder, Run
from ir_parser.script.samples import Given, Sample, Samples
from ir_parser.script.units import Record
from ir_parser.script.values import UNKNOWN, Function, Value, same
from ir_parser.syntax.tree import Fragment, Tree
from ir_parser.workspace.directives import Directives

_GRAVE = (Severity.ERROR, Severity.WARNING)
_Plan = dict[Fragment, dict[range, Sample]]
"""For each chunk, the sample of each function by its lines in the file."""


class _Planned(Examples):
    are_judged = True

    def __init__(self, tree: Tree, plan: _Plan) -> None:
        self._tree = tree
        self._samples = {lines.start: sample for found in plan.values() for lines, sample in found.items()}

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        line = line_of(self._tree, function)
        sample = {} if line is None else self._samples.get(line, {})
        return sample[name].value if name in sample else UNKNOWN


class _Trial(Run):
    """Analyses only the scripts for which there are examples."""

    fragments: frozenset[Fragment] = frozenset()

    def wants(self, fragment: Fragment) -> bool:
        return fragment in self.fragments and super().wants(fragment)


class Trials:
    """One document's second analysis. It has its own cache, which lasts while the examples are the same."""

    def __init__(self) -> None:
        self._memo: dict[Hashable, Record] = {}
        self._values: Value = None

    def findings(self, run: Run, finder: Finder, cancelled: Callable[[], bool]) -> list[Finding]:
        """Return what only the examples show to be wrong."""
        tree, plan = run.document.tree, _plan(run)
        values = [
            (getattr(chunk.body[0], "name", ""), [_values(sample) for sample in samples.values()])
            for chunk, samples in plan.items()
        ]
        if not same(values, self._values):
            self._memo.clear()
            self._values = values
        if not plan:
            return []
        trial = _Trial(
            run.language,
            run.document,
            finder,
            self._memo,
            cancelled,
            _Planned(tree, plan),
            expects_edits=run.expects_edits,
        )
        trial.fragments = frozenset(fragment for chunk in plan for fragment, _ in chunk.walk(0))
        trial.execute()
        # What is wrong for any values is not reported again, nor are its consequences on the same line.
        known = {_line(tree, finding.span) for finding in _findings(run) if _is_grave(finding)}
        fresh = (finding for finding in _findings(trial) if _line(tree, finding.span) not in known)
        wanted = _GRAVE if run.language.tries_examples else (Severity.WARNING,)
        judged = (_judge(tree, plan, finding) for finding in fresh if finding.rule.severity in wanted)
        return list(filter(None, judged))


def _values(sample: Sample) -> dict[str, Value]:
    return {name: given.value for name, given in sample.items()}


def _findings(run: Run) -> Iterator[Finding]:
    return (finding for record, _ in run.flattened for finding in record.findings)


def _is_grave(finding: Finding) -> bool:
    return finding.rule.severity in _GRAVE


def _line(tree: Tree, span: Span) -> int:
    span = span.outermost
    return span.node.lineno + (tree.shift(span.origin.fragment) or 0)


def _plan(run: Run) -> _Plan:
    tree, plan = run.document.tree, _Plan()
    samples, directives = Samples(run, run.document.globals, tree), Directives(tree)
    for chunk in tree.chunks:
        shift = tree.shift(chunk) or 0
        for node, place in sites.definitions(chunk) if "@" in chunk.source else ():
            if node.decorator_list or scan.has_decorated(node.body):
                lines = range(node.lineno + shift, (node.end_lineno or node.lineno) + shift + 1)
                stated = directives.examples_at(lines.start)
                first = next(iter(samples.of(chunk, node, place)), {}) if run.language.tries_examples else {}
                # A default of None is often a place that a tuner fills.
                sample = {
                    name: item for name, item in first.items() if item.is_certain or item.value is not None
                }
                sample = sample | {name: Given(value, STATED) for name, value in stated.items()}
                if sum(isinstance(inner, ast.Return) for inner in scan.statements(node.body)) > 1:
                    # Of the scripts that it builds, some may never be compiled.
                    sample = {name: item._replace(is_certain=False) for name, item in sample.items()}
                if sample:
                    plan.setdefault(chunk, {})[lines] = sample
    return plan


def _judge(tree: Tree, plan: _Plan, finding: Finding) -> Finding | None:
    """Name the values that a finding rests on. It is an error only if the file does pass them."""
    line = _line(tree, finding.span)
    chunk = tree.chunk_at(line)
    if chunk is None or finding.span.origin.reach is not Reach.CERTAIN:
        return None
    spans = [finding.span, finding.span.outermost, *(span for span, _ in finding.related)]
    relevant = _dependencies(chunk, spans)
    around = [sample for lines, sample in plan.get(chunk, {}).items() if line in lines]
    offered = {name: given for sample in around for name, given in sample.items()}
    used = {name: given for name, given in offered.items() if name in relevant} or offered
    if not used:
        return None
    rule = finding.rule
    if not all(given.is_certain for given in used.values()):
        rule = replace(rule, severity=Severity.WARNING)
    parts = (finding.message,) if isinstance(finding.message, str) else finding.message
    return replace(finding, rule=rule, message=(*parts, f" (with {_spell(used)})"))


def _spell(sample: Sample) -> str:
    ordered = sorted(sample.items(), key=lambda item: item[1].source)
    return "; ".join(
        ", ".join(f"{name} = {reprlib.repr(given.value)}" for name, given in group) + f" from the {source}"
        for source, group in groupby(ordered, key=lambda item: item[1].source)
    )


def _names(nodes: Iterable[object]) -> set[str]:
    trees = (node for node in nodes if isinstance(node, ast.AST))
    return {node.id for root in trees for node in ast.walk(root) if isinstance(node, ast.Name)}


def _dependencies(chunk: Fragment, spans: Iterable[Span]) -> set[str]:
    """Return the names in these spans, and those from which the chunk computes them."""
    sources: list[tuple[set[str], set[str]]] = []
    for node in scan.statements(chunk.body):
        match node:
            case ast.Assign(targets=targets, value=value):
                sources.append((set(scan.assigned(targets)), _names([value])))
            case ast.AnnAssign(target=target, annotation=annotation, value=given):
                sources.append((_names([target]), _names([annotation, given])))
            case ast.For(target=target, iter=value):
                sources.append((_names([target]), _names([value])))
            case ast.FunctionDef(args=spec):
                sources += [({arg.arg}, _names([arg.annotation])) for arg in spec.args]
    found = _names(span.node for span in spans)
    while more := {name for bound, read in sources if bound & found for name in read} - found:
        found |= more
    return found
