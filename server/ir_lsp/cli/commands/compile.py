"""`ir-lsp compile`: run the user's own compiler on a file's scripts, and report as `check` does."""

from __future__ import annotations

import contextlib
import functools
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ir_lsp.cli.checker import to_mistake
from ir_lsp.cli.files import absolute
from ir_lsp.cli.results import Problem, Results
from ir_lsp.cli.scripts import Misuse, read_source, select
from ir_lsp.cli.terminal import complain, harmless, is_terminal, tolerate_any_character
from ir_lsp.features.compiler import outputs
from ir_lsp.settings import Configuration
from ir_parser import Analysis
from ir_parser.queries.compiler import (
    DEFAULT_SECONDS,
    Compilation,
    CompileOptions,
    Compilers,
    Subject,
    compile_subject,
    of_script,
    of_step,
)
from ir_parser.queries.documents import Severity, Workspace
from ir_parser.queries.packages import Target


class CompileArguments(NamedTuple):
    script: str
    """A file, which `::` and a name or a line may follow."""
    python: str | None
    target: str | None
    format: str
    show: str | None
    after: str | None
    strict: bool
    timeout: int | None


def compile_file(given: CompileArguments) -> int:
    """Return the exit code. Raise `Misuse` if the file or the script cannot be found."""
    file, _, wanted = given.script.partition("::")
    path = absolute(Path(file))
    source = read_source(path)
    settings = Configuration(functools.partial(complain, "warning")).settings(path.parent)
    # The compiler itself is about to judge, so the time to read its catalog would be wasted.
    options = settings.analysis_options(lambda package: None)
    analysis = Workspace([Path.cwd()], expects_edits=False).analyze(
        path, source.text, path=path, options=options
    )
    subjects = _subjects(Path(file), analysis, wanted or None, settings.target)
    if given.target:
        subjects = [replace(subject, target=Target.parse(given.target)) for subject in subjects]
    show = given.show or ("ir" if given.after or subjects[0].is_step else None)
    if given.format == "svg" and len(subjects) > 1:
        raise Misuse("a picture shows one script; name it, as in FILE::NAME")
    python = given.python
    how = CompileOptions(
        path,
        str(absolute(Path(python))) if python and Path(python).name != python else python,
        [Path.cwd()],
        wants_passes=outputs.needs_passes(show, given.after),
        wants_assembly=outputs.needs_assembly(show),
        seconds=given.timeout or DEFAULT_SECONDS,
    )
    results = Results(files=1, compilations=[])
    tolerate_any_character()
    with contextlib.closing(Compilers()) as compilers:
        for subject in subjects:
            compilation = compile_subject(compilers, subject, how, functools.partial(_progress, subject))
            found = analysis.at_user_levels(compilation.diagnostics)
            results.mistakes += [to_mistake(source, analysis, diagnostic) for diagnostic in found]
            _deliver(compilation, results, path, given, "picture" if given.format == "svg" else show)
            if compilation.problem and not compilation.outcome:
                break  # The compiler did not start, and would not for the other scripts either.
    is_text = given.format in ("text", "svg")
    with contextlib.redirect_stdout(sys.stderr if show and is_text else sys.stdout):
        import_module(f"ir_lsp.cli.reports.{'text' if is_text else given.format}").report(results)
    found_levels = results.severities
    return (
        2
        if results.problems
        else int(bool(found_levels[Severity.ERROR] or (given.strict and found_levels[Severity.WARNING])))
    )


def _subjects(file: Path, analysis: Analysis, wanted: str | None, setting: Target | None) -> list[Subject]:
    is_line = wanted and wanted.isascii() and wanted.isdigit() and len(wanted) < 10
    line = int(wanted) - 1 if wanted and is_line else None
    if line is not None and not analysis.script_at(line) and (step := of_step(analysis, line)):
        return [step]
    # A function of a module is compiled with its module.
    scripts = (
        analysis.script_at(script.range.start.line) or script for script in select(file, analysis, wanted)
    )
    return [of_script(analysis, script, setting) for script in dict.fromkeys(scripts)]


def _progress(subject: Subject, step: str) -> None:
    if is_terminal(sys.stderr):
        complain("note", f"{subject.name}: {step}")


def _deliver(
    compilation: Compilation, results: Results, path: Path, given: CompileArguments, show: str | None
) -> None:
    """Record one compilation, and print what was to be shown of it."""
    outcome, shown, problem = compilation.outcome, None, compilation.problem and compilation.summary
    try:
        shown = outputs.output(compilation, show, given.after) if show else None
    except outputs.NothingToShow as reason:
        problem = str(reason) if compilation.is_accepted else problem
    if problem:
        results.problems.append(Problem(path, problem))
        complain("error", problem)
    if shown and given.format in ("text", "svg"):
        print("\n".join(map(harmless, shown.text.splitlines())))
    assert results.compilations is not None
    results.compilations.append(
        {
            "script": compilation.subject.name,
            "accepted": None if compilation.problem else compilation.is_accepted,
            "message": " ".join((compilation.summary, *outcome.get("notes", ()))),
            "target": compilation.target,
            "examples": {name: value for name, value, _ in outcome.get("examples", ())},
            "output": shown and shown.text,
            "log": outputs.output(compilation, "log").text,
        }
    )
