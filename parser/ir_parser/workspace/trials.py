"""Checking a file's factories once more, with the example values that the file itself gives them.

Only a dialect that asks for it draws errors from this. The others draw warnings.
"""

from __future__ import annotations

import ast
import reprlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding
from ir_parser.diagnostics.model import Severity
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.stmt import PrimFunc
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.argument_sets import Given, Sample, Samples
from ir_parser.script.examples.hover_values import STATED, line_of
from ir_parser.script.incremental.units import Record, RecordUse
from ir_parser.script.parser import Examples, Parser
from ir_parser.script.run import Run
from ir_parser.script.signatures import parameter_nodes
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import UNKNOWN, Function, Value, same
from ir_parser.syntax.fragments import Fragment, Lineage, per_fragment
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.directives import Directives

LONGEST_FACTORY = 500
"""In lines. A trial doubles what an edit costs, so a longer factory gets one only if a comment asks."""

_GRAVE = (Severity.ERROR, Severity.WARNING)
_Plan = dict[range, Sample]
"""The samples of a function and of those within it, by their lines in the file."""


class _Planned(Examples):
    are_judged = True

    def __init__(self, tree: Tree, plan: _Plan) -> None:
        self._tree = tree
        self._samples = {lines.start: sample for lines, sample in plan.items()}

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        line = line_of(self._tree, function)
        sample = {} if line is None else self._samples.get(line, {})
        return sample[name].value if name in sample else UNKNOWN


class _Cache(NamedTuple):
    values: list[dict[str, Value]]
    memo: dict[Hashable, Record]


class Trials:
    """One document's second analysis. Each factory has a cache, which lasts while its examples do."""

    def __init__(self) -> None:
        self._caches: dict[Lineage, _Cache] = {}

    def findings(self, run: Run) -> list[Finding]:
        """Return what only the examples show to be wrong."""
        tree, planner = run.document.tree, _Planner(run)
        wanted = _GRAVE if run.language.tries_examples else (Severity.WARNING,)
        tried: dict[Lineage, _Cache] = {}
        found: list[Finding | None] = []
        for function, use in run.factories:
            if not (plan := planner.of(function, use)):
                continue
            lineage = function.fragment.lineage
            cache = tried[lineage] = self._cache(lineage, plan)
            trial = run.trial(function, _Planned(tree, plan), cache.memo)
            if fresh := [*_findings(trial.uses[0], wanted)]:
                # What is wrong for any values is not reported again, nor are its consequences on that line.
                known = {_line(tree, finding.span) for finding in _findings(use, _GRAVE)}
                found += (_judge(tree, plan, item) for item in fresh if _line(tree, item.span) not in known)
        self._caches = tried
        return list(filter(None, found))

    def _cache(self, lineage: Lineage, plan: _Plan) -> _Cache:
        values = [{name: given.value for name, given in sample.items()} for sample in plan.values()]
        if lineage not in self._caches or not same(self._caches[lineage].values, values):
            self._caches[lineage] = _Cache(values, {})
        return self._caches[lineage]


def _findings(use: RecordUse, severities: tuple[Severity, ...]) -> Iterator[Finding]:
    findings = (finding for record, _ in use.flatten() for finding in record.findings)
    return (finding for finding in findings if finding.rule.severity in severities)


def _line(tree: Tree, span: Span) -> int:
    span = span.outermost
    return span.node.lineno + (tree.shift(span.origin.fragment) or 0)


@per_fragment
def _candidates(chunk: Fragment) -> list[tuple[call_sites.Definition, call_sites.Enclosure]]:
    """Return the functions that may be scripts or hold some."""
    found = call_sites.definitions(chunk)
    return [
        (node, place) for node, place in found if node.decorator_list or syntax_facts.has_decorated(node.body)
    ]


class _Planner:
    def __init__(self, run: Run) -> None:
        self._tree = tree = run.document.tree
        self._tries_all = run.language.tries_examples
        self._samples, self._directives = Samples(run, run.document.globals, tree), Directives(tree)
        self._has_comments = any(item.text.startswith("let") for item in tree.directives)

    def of(self, function: Function, use: RecordUse) -> _Plan:
        is_wanted = self._tries_all or _is_short_kernel_factory(function, use)
        first = line_of(self._tree, function) if is_wanted or self._has_comments else None
        chunk = None if first is None else self._tree.chunk_at(first)
        if first is None or chunk is None:
            return {}
        shift, plan = self._tree.shift(chunk) or 0, _Plan()
        last = first + (function.node.end_lineno or 0) - function.node.lineno
        for node, place in _candidates(chunk):
            lines = range(node.lineno + shift, (node.end_lineno or node.lineno) + shift + 1)
            if not first <= lines.start <= last:
                continue
            is_offered = is_wanted and (self._tries_all or _takes_values(node))
            sample = self._offered(chunk, node, place) if is_offered else {}
            sample |= {
                name: Given(value, STATED)
                for name, value in self._directives.examples_at(lines.start).items()
            }
            if (
                sample
                and sum(isinstance(inner, ast.Return) for inner in syntax_facts.statements(node.body)) > 1
            ):
                # Of the scripts that it builds, some may never be compiled.
                sample = {name: item._replace(is_certain=False) for name, item in sample.items()}
            if sample:
                plan[lines] = sample
        return plan

    def _offered(self, chunk: Fragment, node: call_sites.Definition, place: call_sites.Enclosure) -> Sample:
        first = next(iter(self._samples.of(chunk, node, place)), {})
        # A default of None is often a place that a tuner fills.
        return {name: item for name, item in first.items() if item.is_certain or item.value is not None}


def _is_short_kernel_factory(function: Function, use: RecordUse) -> bool:
    return (
        len(function.fragment.lines) <= LONGEST_FACTORY
        and _has_parameters(function.fragment)
        and any(isinstance(record.output, PrimFunc) for record, _ in use.flatten())
    )


@per_fragment
def _has_parameters(function: Fragment) -> bool:
    return any(_takes_values(node) for node, _ in call_sites.definitions(function))


def _takes_values(node: call_sites.Definition) -> bool:
    """Whether a function's parameters are Python values on which a script may depend."""
    parameters = parameter_nodes(node.args)
    if any(arg.annotation and dotted(arg.annotation)[-1:] == ["constexpr"] for arg in parameters):
        return True
    return bool(parameters) and syntax_facts.has_decorated(node.body)


def _judge(tree: Tree, plan: _Plan, finding: Finding) -> Finding | None:
    """Name the values that a finding rests on. It is an error only if the file does pass them."""
    line = _line(tree, finding.span)
    chunk = tree.chunk_at(line)
    if chunk is None or finding.span.origin.reach is not Reach.CERTAIN:
        return None
    spans = [finding.span, finding.span.outermost, *(span for span, _ in finding.related)]
    relevant = _dependencies(chunk, spans)
    around = [sample for lines, sample in plan.items() if line in lines]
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
    for node in syntax_facts.statements(chunk.body):
        match node:
            case ast.Assign(targets=targets, value=value):
                sources.append((set(syntax_facts.assigned(targets)), _names([value])))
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
