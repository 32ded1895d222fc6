"""Decides whether each function that was read was checked in full, and what it needs if it was not."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ir_parser.diagnostics.findings import Finding
from ir_parser.diagnostics.model import Edit, Fix
from ir_parser.ir.span import Origin, Reach, Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.examples.values import lines_of
from ir_parser.script.incremental.units import Flattened, Record
from ir_parser.script.run import Run
from ir_parser.script.skips import SKIPPED, Skip
from ir_parser.script.values import Unknown
from ir_parser.syntax.fragments import Function, Lineage
from ir_parser.syntax.logical_lines import indentation
from ir_parser.syntax.text import Position, Range
from ir_parser.workspace.examples import ExampleRun, ExampleRunner
from ir_parser.workspace.language import recognition
from ir_parser.workspace.positions import locate
from ir_parser.workspace.status.model import Coverage, Reason, ScriptStatus
from ir_parser.workspace.status.unknowns import ScriptFunction, losses
from ir_parser.workspace.status.unread import decorator_name


@dataclass
class _Build:
    """One function as one run built it, with the places where that run's checks stopped."""

    function: ScriptFunction
    record: Record
    examples: ExampleRun | None
    stops: list[Finding] = field(default_factory=list)


def read_scripts(
    run: Run, runner: ExampleRunner | None, plain: Flattened, built: Sequence[tuple[ExampleRun, Flattened]]
) -> Iterator[ScriptStatus]:
    """Yield the status of each function. One that was built with example values gets that of its best run.

    Without a runner, no function is parsed again to find the names that it needs.
    """
    with_examples = [_builds(records, examples) for examples, records in built]
    for lineage, build in _builds(plain, None).items():
        builds = [each[lineage] for each in with_examples if lineage in each] or [build]
        if statuses := [status for each in builds if (status := _status(run, runner, each))]:
            yield min(statuses, key=lambda status: len(status.reasons))


def _builds(records: Flattened, examples: ExampleRun | None) -> dict[Lineage, _Build]:
    builds = {
        function.span.origin.lineage: _Build(function, record, examples)
        for record, _ in records
        if isinstance(function := record.output, ScriptFunction)
        if function.span.origin.reach is not Reach.NEVER
    }
    for finding in (finding for record, _ in records for finding in record.findings):
        build = builds.get(finding.span.outermost.origin.lineage)
        if build and finding.rule in (SKIPPED, rules.LIMIT):
            build.stops.append(finding)
    return builds


def _status(run: Run, runner: ExampleRunner | None, build: _Build) -> ScriptStatus | None:
    function = build.function
    fragment = function.span.origin.fragment
    node = fragment.body[0]
    assert isinstance(node, Function)
    where = locate(run, Span(Origin(fragment), _decorator(node)))
    if where is None or where.path:
        return None
    found = [(loss.value.format(span.text()), span) for loss, span in losses(function).items()]
    outer = _unknown_names(build) if found else []
    if not outer and any(omission.is_mistake for omission in function.omissions):
        found = []  # These values are Unknown because of a mistake, which is already shown.
    found += [(finding.message, finding.span) for finding in build.stops if isinstance(finding.message, str)]
    lines = lines_of(run.document.tree, fragment)
    too_long = (item for item in run.document.tree.problems if item.is_limit)
    reasons = [Reason(item.message, item.range) for item in too_long if item.range.start.line in lines]
    if not (found or reasons):
        return ScriptStatus(function.name, where.range, Coverage.CHECKED)

    needs = [name for item in build.stops if isinstance(item.subject, Skip) for name in item.subject.needs]
    line = lines.start
    if outer and runner:
        examples = build.examples or next(iter(runner.runs_at(line)), None)
        needs = [*((examples and examples.missing_at(line)) or outer), *needs]
    needs = list(dict.fromkeys(needs))
    reasons += (Reason(message, (locate(run, span.outermost) or where).range) for message, span in found)
    ordered = tuple(sorted(dict.fromkeys(reasons), key=lambda reason: reason.range))
    fix = _let_comment(run, node, line - node.lineno, needs)
    return ScriptStatus(function.name, where.range, Coverage.PARTLY, ordered, tuple(needs), fix)


def _decorator(node: Function) -> ast.expr | Function:
    """Return the decorator that makes a function a script: the one that is named so, or the innermost."""
    names = [decorator_name(decorator) for decorator in reversed(node.decorator_list)]
    named = (name for name in names if recognition.is_script_decorator(syntax_facts.dotted(name) or [""]))
    return next(named, names[0] if names else node)


def _unknown_names(build: _Build) -> list[str]:
    """Return the Unknown names that a function takes from outside, and that a literal could stand for."""
    fragment = build.function.span.origin.fragment
    parameters = getattr(fragment.body[0], "args", None)
    first_statement = getattr(fragment.body[0], "body", fragment.body)[0].lineno
    names: dict[str, None] = {}
    for node, (_, value, definition, _) in build.record.occurrences.get(fragment, {}).items():
        if not (isinstance(node, ast.Name) and isinstance(value, Unknown) and not value.failed):
            continue
        is_own = definition and definition.origin.lineage is fragment.lineage
        if is_own and definition and not (parameters and definition.node.lineno < first_statement):
            continue
        after = fragment.line(node.lineno).encode("utf-8", "surrogatepass")[node.end_col_offset :]
        if not after.startswith((b"(", b".")):
            names[node.id] = None
    return list(names)


def _let_comment(run: Run, node: Function, shift: int, names: list[str]) -> Fix | None:
    """Return the edit that starts a function's body with a `let` comment, whose values are left blank."""
    text, first = run.document.tree.text, node.body[0]
    line = min(item.lineno for item in (first, *getattr(first, "decorator_list", ()))) + shift
    indent = indentation(text.line(line))
    if not names or len(indent.encode()) != first.col_offset:
        return None
    ending = text.lines[line - 1][len(text.line(line - 1)) :]
    comment = f"{indent}# ir-lsp: let {', '.join(f'{name}=...' for name in names)}{ending}"
    start = Position(line, 0)
    title = f"Give example values for {', '.join(f'`{name}`' for name in names)} in a `let` comment"
    return Fix(title, (Edit(Range(start, start), comment),))
