"""`ir-lsp check`: analyse files and hand what is found to a report."""

import functools
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ir_lsp.cli.environment import installed_catalog
from ir_lsp.cli.files import absolute, display, python_files
from ir_lsp.cli.report import Report, Totals
from ir_lsp.cli.source import Source
from ir_lsp.cli.terminal import complain
from ir_lsp.settings import Configuration
from ir_parser.catalog.model import NEWEST, Catalog
from ir_parser.script.diagnostics import Severity
from ir_parser.syntax.text import Text
from ir_parser.workspace import Analysis, Workspace
from ir_parser.workspace.migration import Migration, migrate


@dataclass(frozen=True, slots=True)
class Options:
    tvm_version: str | None = None
    python: str | None = None
    fix: bool = False
    diff: bool = False

    @property
    def migrates(self) -> bool:
        return self.fix or self.diff


def check(paths: Sequence[Path], options: Options, report: Report) -> int:
    """Check files and folders, and return the exit code."""
    run = _Run(options, report)
    named = [absolute(path) for path in paths]
    # Unlike `Path.is_dir`, this never raises: what is wrong with a path is told when it is read.
    folders = [path for path in named if os.path.isdir(path)]  # noqa: PTH112
    workspace = Workspace(list(dict.fromkeys([*folders, Path.cwd()])))

    files = {path for path in named if path not in folders}
    for path in sorted(filter(run.excludes, files)):
        complain("warning", f"{display(path)}: skipped, as the `exclude` setting matches it")
    for folder in folders:
        files.update(python_files(folder, run.unlistable))
    for path in sorted(files):
        if not run.excludes(path):
            run.check(workspace, path)

    report.finish(run.totals)
    failed = run.totals.severities[Severity.ERROR] or (options.diff and run.totals.migrated)
    return 2 if run.totals.problems else 1 if failed else 0


class _Run:
    def __init__(self, options: Options, report: Report) -> None:
        configuration = Configuration(functools.partial(complain, "warning"))
        configuration.set_options({"tvmVersion": options.tvm_version})
        self._options = options
        self._settings = functools.cache(configuration.settings)
        self._report = report
        self.totals = Totals()

    def excludes(self, path: Path) -> bool:
        return self._settings(path.parent).excludes(path)

    def unlistable(self, error: OSError) -> None:
        folder = Path(error.filename)
        if not self._settings(folder.parent).excludes(folder / "*.py"):
            self._problem(folder, f"cannot be read: {error.strerror}")

    def check(self, workspace: Workspace, path: Path) -> None:
        try:
            source = Source.read(path)
        except OSError as error:
            return self._problem(path, f"cannot be read: {error.strerror}")
        except (SyntaxError, ValueError, LookupError) as error:
            return self._problem(path, f"cannot be decoded: {error}")

        analyze = self._analyser(workspace, source)
        try:
            migrates = self._options.migrates
            migration = migrate(source.text, analyze) if migrates else Migration(analyze(source.text))
        except Exception:
            return self._problem(path, "internal error; the file was not checked", traceback.format_exc())
        analysis = migration.analysis if self._deliver(source, migration) else analyze(source.text)
        self._report.add(path, analysis)
        self.totals.files += 1
        self.totals.severities.update(diagnostic.severity for diagnostic in analysis.diagnostics)
        for failure in analysis.failures:
            self._problem(path, f"internal error; `{failure.function}` was not checked", failure.traceback)
        return workspace.close(path)

    def _analyser(self, workspace: Workspace, source: Source) -> Callable[[Text], Analysis]:
        settings, options = self._settings(source.path.parent), self._options
        version = settings.tvm_version
        if options.migrates:
            # The setting and the environment tell where a project is, and not where it is going.
            version = options.tvm_version or ("auto" if options.python else NEWEST)
        installed = self._installed if version == "auto" else None
        if options.migrates and version == "auto" and installed is None:
            version = NEWEST
        return functools.partial(
            workspace.analyze,
            source.path,
            path=source.path,
            tvm_version=version,
            installed=installed,
            rules=settings.rules,
        )

    @functools.cached_property
    def _installed(self) -> Catalog | None:
        return installed_catalog(self._options.python)

    def _deliver(self, source: Source, migration: Migration) -> bool:
        """Write or show what a migration changed. Return False if the file stays as it was by mishap."""
        text, name = migration.analysis.text, display(source.path)
        if migration.refusal:
            complain("warning", f"{name}: not migrated, as {migration.refusal}")
        if text is source.text:
            return True
        try:
            if self._options.diff:
                sys.stdout.buffer.write(source.diff(text, name))
            else:
                source.replace(text)
        except (OSError, UnicodeError) as error:
            self._problem(source.path, f"cannot be written: {getattr(error, 'strerror', error)}")
            return False
        self.totals.migrated.append(source.path)
        for line, message in migration.leftovers:
            complain("warning", f"{name}:{line + 1}: {message}")
        return True

    def _problem(self, path: Path, message: str, details: str = "") -> None:
        self.totals.problems.append((path, message))
        complain("error", f"{display(path)}: {message}", details)
