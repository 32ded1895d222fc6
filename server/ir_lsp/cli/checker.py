"""Check one file. This neither prints nor writes, so any process may do it, in any order."""

import functools
import gc
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

from ir_lsp.cli.files import MARKDOWN, MLIR, display
from ir_lsp.cli.packages import package_use
from ir_lsp.cli.results import (
    Excerpt,
    FileResult,
    FixExcerpt,
    InNotebook,
    Job,
    Mistake,
    Problem,
    ScriptResult,
)
from ir_lsp.cli.source import SourceFile, Unreadable
from ir_parser.queries.documents import (
    RULES,
    Analysis,
    BaseAnalysis,
    Diagnostic,
    Edit,
    Location,
    ScriptStatus,
    Workspace,
    migrate,
)
from ir_parser.queries.files import Snapshot
from ir_parser.queries.packages import Catalog
from ir_parser.queries.syntax import Notebook, Position, Range, Text


class Checker:
    def __init__(self, roots: Sequence[Path], installed: Mapping[str, Catalog | None]) -> None:
        """Prepare to check files. `installed` holds the catalogs of the user's packages, by name."""
        self._workspace = Workspace(roots, expects_edits=False)
        self._snapshot = self._workspace.sources.snapshot = Snapshot(roots)
        self._installed = installed
        self._has_garbage = False

    def __call__(self, job: Job) -> FileResult:
        # The command turns the collector off, so what the previous file left is in generation 0.
        if self._has_garbage:
            gc.collect(0)
        self._has_garbage = True
        try:
            self._snapshot.asked.clear()
            is_regular = self._snapshot.content(str(job.path)) is not None
            outcome = self._check(SourceFile.read(job.path), job)
            outcome.inputs = self._snapshot.inputs() if is_regular else None
            return outcome
        except Unreadable as error:
            return FileResult(problems=[Problem(job.path, str(error))])
        except Exception:
            problem = Problem(job.path, "internal error; the file was not checked", traceback.format_exc())
            return FileResult(problems=[problem])
        finally:
            self._workspace.close(job.path)

    def _check(self, source: SourceFile, job: Job) -> FileResult:
        outcome, path = FileResult(), source.path
        checked = (
            self._mlir(source, job) if path.suffix.lower() == MLIR else self._python(source, job, outcome)
        )
        if checked.text is not source.text:
            try:
                outcome.rewrite = source.rewrite(checked.text)
            except UnicodeError as error:
                outcome.problems.append(Problem(path, f"cannot be written: {error}"))
        outcome.mistakes = [to_mistake(source, checked, diagnostic) for diagnostic in checked.diagnostics]
        if isinstance(checked, Analysis):
            statuses = checked.statuses if job.is_verbose else checked.brief_statuses
            outcome.scripts = [_script(source, checked.text, status) for status in statuses]
            outcome.use = package_use(source.content, checked.tree)
        outcome.problems += (
            Problem(path, f"internal error; `{failure.function}` was not checked", failure.traceback)
            for failure in checked.failures
        )
        return outcome

    def _mlir(self, source: SourceFile, job: Job) -> BaseAnalysis:
        from ir_parser.queries.mlir import MlirAnalysis, migrate

        return (migrate if job.migrates else MlirAnalysis)(source.text, job.settings.rules)

    def _python(self, source: SourceFile, job: Job, outcome: FileResult) -> BaseAnalysis:
        def installed(package: str) -> Catalog | None:
            outcome.installations = sorted({*outcome.installations, package})
            return self._installed.get(package)

        options = job.settings.analysis_options(installed)
        analyze = functools.partial(self._workspace.analyze, source.path, path=source.path, options=options)
        is_markdown = source.path.suffix.lower() in MARKDOWN
        if job.migrates and is_markdown:
            outcome.warnings.append(f"{display(source.path)}: not migrated, as it is a Markdown file")
        if is_markdown or not job.migrates:
            return analyze(source.text)
        analysis, leftovers, refusal = migrate(source.text, analyze)
        if refusal:
            outcome.warnings.append(f"{display(source.path)}: not migrated, as {refusal}")
        for line, message in leftovers:
            place = _place(source, analysis.text, Range(Position(line, 0), Position(line, 0)))
            outcome.warnings.append(f"{place.file_and_line}: {message}")
        return analysis


def to_mistake(source: SourceFile, checked: BaseAnalysis, diagnostic: Diagnostic) -> Mistake:
    def place(location: Location) -> Excerpt:
        if location.path is None:
            return _place(source, checked.text, location.range)
        line = checked.imports[location.path].line(location.range.start.line)
        return Excerpt(location.path, location.range, line)

    def change(edit: Edit) -> tuple[Excerpt, str]:
        text = checked.text
        new = text.split_edit(edit.range, edit.text)[2] if isinstance(text, Notebook) else edit.text
        return _place(source, text, edit.range), new

    fix, rule = diagnostic.fix, RULES[diagnostic.code]
    return Mistake(
        diagnostic.code,
        diagnostic.severity,
        diagnostic.message,
        place(Location(diagnostic.range)),
        tuple((place(note.location), note.message) for note in diagnostic.related),
        FixExcerpt(fix.title, tuple(map(change, fix.edits)), rule.migration) if fix else None,
        str(diagnostic.object_path) if diagnostic.object_path else None,
    )


def _script(source: SourceFile, text: Text, status: ScriptStatus) -> ScriptResult:
    reasons = tuple((_place(source, text, reason.range), reason.message) for reason in status.reasons)
    return ScriptResult(
        status.name, status.coverage, _place(source, text, status.range), reasons, status.needs
    )


def _place(source: SourceFile, text: Text, span: Range) -> Excerpt:
    if not (source.ipynb and isinstance(text, Notebook)):
        return Excerpt(source.path, span, text.line(span.start.line))
    index, span = text.split(span)
    cell, line = source.ipynb.cells[index], span.start.line
    within = InNotebook(cell.number, source.ipynb.file_line(cell, line))
    return Excerpt(source.path, span, text.cells[index].line(line), within)
