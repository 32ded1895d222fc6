"""Runs the deep tier: each factory with its example values, and the deep checks on all finished IR."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ir_parser.checks.sync import entry as synchronisation
from ir_parser.diagnostics.model import Diagnostic
from ir_parser.ir.node import Node
from ir_parser.ir.span import Origin
from ir_parser.script import rules
from ir_parser.script.examples.values import CheckedExamples, lines_of
from ir_parser.script.incremental.units import Flattened, Record, RecordUse, Unit, run_unit
from ir_parser.script.parser import Parser
from ir_parser.script.python.definitions import deferred_checks
from ir_parser.script.run import Run
from ir_parser.syntax.text import Text
from ir_parser.workspace.deep.example_findings import new_findings
from ir_parser.workspace.examples import ExampleCaches, ExampleRun, ExampleRunner
from ir_parser.workspace.language import DEEP_CHECKS, FILE_CHECKS


@dataclass
class DeepCache:
    """What the deep tier keeps from one version of a document to the next."""

    examples: ExampleCaches = field(default_factory=dict)
    checks: dict[Hashable, dict[Hashable, Record]] = field(default_factory=dict)
    """The results of the deep checks, by the key of the run that built the IR. The plain run's is None."""
    shown: tuple[Text, list[Diagnostic]] | None = None
    """The latest deep diagnostics, with the text that their positions refer to."""


class DeepResult(NamedTuple):
    added: Flattened
    """The records that the deep tier adds to those of the plain run."""
    built: list[tuple[ExampleRun, Flattened]]
    """Each run with example values, with its own records and those of the deep checks on its IR."""


def run_deep_tier(run: Run, runner: ExampleRunner, cache: DeepCache) -> DeepResult:
    example_runs = runner.runs_to_check()
    cache.checks = {key: cache.checks.get(key, {}) for key in (None, *(each.key for each in example_runs))}
    added = _check(run, runner, run.flattened, cache.checks[None])
    built = []
    for each in example_runs:
        records = each.use.flatten()
        checked = _check(run, runner, records, cache.checks[each.key])
        added += [(Record(None, None, failure=r.failure), ()) for r, _ in (*records, *checked) if r.failure]
        built.append((each, records + checked))
    found = Record(None, None, findings=new_findings(run, run.flattened + added, built))
    for check in FILE_CHECKS:
        found.findings += check(run, lambda line: [each.values_at(line) for each in example_runs])
    return DeepResult([*added, (found, ())], built)


def _check(run: Run, runner: ExampleRunner, records: Flattened, cache: dict[Hashable, Record]) -> Flattened:
    """Apply the deep checks to each function that these records hold, unless its IR is unchanged."""
    checker, file = run.fork(cache), run.document.globals
    checker.examples = CheckedExamples(runner.tree, {}, {})

    def compute(script: Node, unit: Unit) -> None:
        parser = Parser(checker, unit, file, Origin(script.span.origin.fragment))
        try:
            for finding in (
                finding
                for check in (deferred_checks, synchronisation.check, *DEEP_CHECKS)
                for finding in check(script, parser)
            ):
                unit.report(finding)
        except RecursionError:
            with parser.reporting():
                parser.report(rules.LIMIT, "this script nests too deeply to be checked in full", script.span)

    def check_each() -> Iterator[RecordUse]:
        for record, moves in records:
            if isinstance(script := record.output, Node):
                fragment = script.span.origin.fragment
                name = getattr(script, "name", "")
                if runner.has_comments:
                    stated = runner.stated_at(lines_of(runner.tree, fragment).start)
                    checker.examples = CheckedExamples(runner.tree, {}, stated)
                use = run_unit(checker, None, file, fragment, name, partial(compute, script), script)
                checked.append((use.record, moves))
                yield use

    checked: Flattened = []
    checker.complete(check_each())
    run.analysed += checker.analysed
    return checked
