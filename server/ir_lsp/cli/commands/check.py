"""`ir-lsp check`: choose the files, have them checked, and deliver what was migrated.

The analysis is imported only when the cache lacks a file, because that import takes longer than all the rest.
"""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ir_lsp.cli.cache.entries import ResultCache, SavedResult
from ir_lsp.cli.environment import find_installation
from ir_lsp.cli.files import SUFFIXES, absolute, display
from ir_lsp.cli.results import FileResult, Job, Problem, Results
from ir_lsp.cli.terminal import complain, write_patch
from ir_lsp.files import source_files
from ir_lsp.settings import Configuration, Settings
from ir_parser.queries.basics import NEWEST, TVM, Severity
from ir_parser.queries.installations import Installation


@dataclass(frozen=True, slots=True)
class Options:
    tvm_version: str | None
    python: str | None
    fix: bool
    diff: bool
    strict: bool
    hints: bool
    jobs: int | None
    target: str | None
    uses_cache: bool
    is_verbose: bool = False

    @property
    def migrates(self) -> bool:
        return self.fix or self.diff


def check(paths: Sequence[Path], options: Options) -> Results:
    """Check files and folders. What goes wrong with the run itself is told on standard error."""
    return _Run(options).check([absolute(path) for path in paths])


def exit_code(results: Results, options: Options) -> int:
    found = results.severities
    if results.problems:
        return 2
    failed = found[Severity.ERROR] or (options.strict and found[Severity.WARNING])
    return 1 if failed or (options.diff and results.migrated) else 0


def _packages(jobs: list[Job], saved: Mapping[Path, SavedResult]) -> list[str]:
    """Return the packages to read from the user's interpreter, which is too slow for each worker to do."""
    needed: set[str] = set()
    may_want_tvm = False
    for job in jobs:
        if job.path in saved:
            use = saved[job.path].result.use
        else:
            from ir_lsp.cli.packages import foreseen_use

            use = foreseen_use(job.path, needed)
        if use and use.packages[0] != TVM:
            needed.update(use.packages)
        elif use and job.settings.tvm_version == "auto":
            may_want_tvm = True
            needed.update([TVM] * use.mentions_tvm)
    # The other packages need no TVM, so the lack of one is no news to a project that never names it.
    wants_tvm = TVM in needed or (may_want_tvm and not needed)
    return [TVM] * wants_tvm + sorted(needed - {TVM})


class _Run:
    def __init__(self, options: Options) -> None:
        configuration = Configuration(functools.partial(complain, "warning"))
        configuration.set_options({"tvmVersion": options.tvm_version, "target": options.target})
        self._options = options
        self._settings = functools.cache(configuration.settings)
        self._results = Results(is_verbose=options.is_verbose)

    def check(self, named: list[Path]) -> Results:
        # Unlike `Path.is_dir`, this never raises: what is wrong with a path is told when it is read.
        folders = [path for path in named if os.path.isdir(path)]  # noqa: PTH112
        roots = list(dict.fromkeys([*folders, Path.cwd()]))
        jobs = [
            Job(path, self._settings_of(path), self._options.migrates, self._options.is_verbose)
            for path in self._files(named, folders)
        ]
        outcomes = self._outcomes(roots, jobs)
        for outcome in outcomes:
            self._deliver(outcome)
        if self._options.fix and any(outcome.rewrite for outcome in outcomes):
            # What remains is what the files now hold, imports included.
            again = [job._replace(migrates=False) for job in jobs]
            outcomes = self._outcomes(roots, again)
        for outcome in outcomes:
            self._record(outcome)
        return self._results

    def _outcomes(self, roots: list[Path], jobs: list[Job]) -> list[FileResult]:
        cache = ResultCache(roots) if self._options.uses_cache else None
        saved = cache.load(jobs) if cache else {}
        found = ((name, find_installation(self._options.python, name)) for name in _packages(jobs, saved))
        installations = {name: installation for name, installation in found if installation}
        states = {name: installation.state for name, installation in installations.items()}

        outcomes = {path: each.result for path, each in saved.items() if each.holds_for(states)}
        rest = [job for job in jobs if job.path not in outcomes]
        if rest:
            outcomes.update(
                zip((job.path for job in rest), self._analyse(roots, rest, installations), strict=True)
            )
        if cache:
            cache.save([(job, outcomes[job.path]) for job in rest], states)
        return [outcomes[job.path] for job in jobs]

    def _analyse(
        self, roots: list[Path], jobs: list[Job], installations: Mapping[str, Installation]
    ) -> list[FileResult]:
        from ir_lsp.cli import pool
        from ir_lsp.cli.checker import Checker

        catalogs = {name: installation.catalog for name, installation in installations.items()}
        return pool.run(Checker(roots, catalogs), jobs, self._options.jobs)

    def _files(self, named: list[Path], folders: list[Path]) -> list[Path]:
        files = set(named).difference(folders)
        for path in sorted(filter(self._excludes, files)):
            complain("warning", f"{display(path)}: skipped, as the `exclude` setting matches it")
        for folder in folders:
            files.update(source_files(folder, SUFFIXES, on_error=self._unlistable))
        return sorted(path for path in files if not self._excludes(path))

    def _excludes(self, path: Path) -> bool:
        return self._settings(path.parent).excludes(path)

    def _unlistable(self, error: OSError) -> None:
        folder = Path(error.filename)
        if not self._settings(folder.parent).excludes(folder, is_folder=True):
            self._problem(Problem(folder, f"cannot be read: {error.strerror}"))

    def _settings_of(self, path: Path) -> Settings:
        settings, options = self._settings(path.parent), self._options
        if not options.migrates:
            return settings
        # The setting and the environment tell where a project is, and not where it is going.
        version = options.tvm_version or ("auto" if options.python else NEWEST)
        is_missing = version == "auto" and not find_installation(options.python, TVM)
        return replace(settings, tvm_version=NEWEST if is_missing else version)

    def _deliver(self, outcome: FileResult) -> None:
        """Write or show what a migration changed."""
        if rewrite := outcome.rewrite:
            if self._options.diff:
                write_patch(rewrite.diff(display(rewrite.path)))
            else:
                try:
                    rewrite.write()
                except OSError as error:
                    self._problem(Problem(rewrite.path, f"cannot be written: {error.strerror}"))
                    return
            self._results.migrated.append(rewrite.path)
        for warning in outcome.warnings:
            complain("warning", warning)

    def _record(self, outcome: FileResult) -> None:
        self._results.files += outcome.mistakes is not None
        self._results.python_files += outcome.scripts is not None
        self._results.scripts += outcome.scripts or ()
        for mistake in outcome.mistakes or ():
            if mistake.severity is Severity.HINT and not self._options.hints:
                self._results.hidden_hints += 1
            else:
                self._results.mistakes.append(mistake)
        for problem in outcome.problems:
            self._problem(problem)

    def _problem(self, problem: Problem) -> None:
        if problem not in self._results.problems:
            self._results.problems.append(problem)
            complain("error", f"{display(problem.path)}: {problem.message}", problem.details)
