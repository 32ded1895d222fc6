"""`ir-lsp check`: analyse files and hand what is found to a report."""

import functools
import os
import traceback
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path

from ir_lsp.cli.files import absolute, display, python_files
from ir_lsp.cli.report import Report, Totals
from ir_lsp.cli.terminal import complain
from ir_lsp.settings import Configuration
from ir_parser.script.diagnostics import Severity
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace


def check(paths: Sequence[Path], tvm_version: str | None, report: Report) -> int:
    """Check files and folders, and return the exit code."""
    run = _Run(tvm_version, report)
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
    return 2 if run.totals.problems else 1 if run.totals.severities[Severity.ERROR] else 0


class _Run:
    def __init__(self, tvm_version: str | None, report: Report) -> None:
        configuration = Configuration(functools.partial(complain, "warning"))
        configuration.set_options({"tvmVersion": tvm_version})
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
            text = Text(decode_source(path.read_bytes()))
        except OSError as error:
            return self._problem(path, f"cannot be read: {error.strerror}")
        except (SyntaxError, ValueError, LookupError) as error:
            return self._problem(path, f"cannot be decoded: {error}")

        settings = self._settings(path.parent)
        try:
            analysis = workspace.analyze(
                path, text, path=path, tvm_version=settings.tvm_version, rules=settings.rules
            )
        except Exception:
            return self._problem(path, "internal error; the file was not checked", traceback.format_exc())
        self._report.add(path, analysis)
        self.totals.files += 1
        self.totals.severities.update(diagnostic.severity for diagnostic in analysis.diagnostics)
        for failure in analysis.failures:
            self._problem(path, f"internal error; `{failure.function}` was not checked", failure.traceback)
        return workspace.close(path)

    def _problem(self, path: Path, message: str, details: str = "") -> None:
        self.totals.problems.append((path, message))
        complain("error", f"{display(path)}: {message}", details)
