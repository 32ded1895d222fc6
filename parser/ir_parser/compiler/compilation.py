"""Compiles one subject, and turns what the compiler said into diagnostics."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from ir_parser.checks.compiler_rules import COMPILE_ERROR, COMPILE_WARNING
from ir_parser.compiler import blame, wording
from ir_parser.compiler.bisection import Probe, first_failing
from ir_parser.compiler.process import Compilers
from ir_parser.compiler.program.examples import BORROWED, DEFAULT, REPLACED_DEFAULT
from ir_parser.compiler.program.messages import (
    ASSEMBLING,
    BUILDING,
    IMPORTING,
    JobReport,
    JobRequest,
    MissingValues,
    NoVerdict,
    Raised,
)
from ir_parser.compiler.program.outline import Definition, FileOutline, first_line
from ir_parser.compiler.subjects import Subject, statement_range
from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Diagnostic, Location, Related
from ir_parser.syntax.text import Text
from ir_parser.targets.model import Target
from ir_parser.workspace.embedding.surroundings import lines_to_parse

DEFAULT_SECONDS = 120
_LACKS_VALUE = re.compile(r"^Crash|None|nullptr")
_SEARCH_SECONDS = 20
"""The time that may go into finding the statement of an error that names none."""


@dataclass(frozen=True)
class CompileOptions:
    path: Path
    """The file's absolute path. It need not exist."""
    python: str | None = None
    roots: Sequence[Path] = ()
    unsaved: Mapping[Path, str] = field(default_factory=dict)
    wants_passes: bool = False
    wants_assembly: bool = False
    """Whether to run `nvcc` on CUDA source. It takes seconds, finds more errors, and gives the registers."""
    seconds: float = DEFAULT_SECONDS


@dataclass(frozen=True)
class Compilation:
    subject: Subject
    outcome: JobReport
    diagnostics: tuple[Diagnostic, ...] = ()
    problem: str | None = None
    """Why there is no verdict, as a clause."""

    @property
    def is_accepted(self) -> bool:
        return not self.problem and "raised" not in self.outcome

    @property
    def was_assembled(self) -> bool:
        return self.outcome.get("stage") == ASSEMBLING

    def without_passes(self) -> Compilation:
        """Return a copy that is small enough to keep. The IR of all passes may take megabytes."""
        return replace(self, outcome={**self.outcome, "states": [], "passes": []})

    @property
    def target(self) -> str | None:
        return _target(self.outcome)

    @property
    def summary(self) -> str:
        """One sentence that names the verdict, the compiler, the target and the example values."""
        subject, outcome = self.subject, self.outcome
        if self.problem:
            return f"`{subject.name}` was not {'run' if subject.is_step else 'compiled'}: {self.problem}."
        verb = ("ran" if subject.is_step else "compiled") if self.is_accepted else "rejected"
        target = f" for {self.target}" if self.target else ""
        values = f", with {_examples(outcome)}" if outcome.get("examples") else ""
        return f"{subject.package.title} {outcome['version']} {verb} `{subject.name}`{target}{values}."


def compile_subject(
    compilers: Compilers,
    subject: Subject,
    options: CompileOptions,
    progress: Callable[[str], object] = lambda step: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Compilation:
    """Run the subject's slice and the user's compiler. Raise `Cancelled` once `cancelled()` is true."""
    try:
        return _CompileJob(compilers, subject, options, progress, cancelled).run()
    except NoVerdict as problem:
        return Compilation(subject, {}, problem=str(problem))


class _CompileJob:
    def __init__(
        self,
        compilers: Compilers,
        subject: Subject,
        options: CompileOptions,
        progress: Callable[[str], object],
        cancelled: Callable[[], bool],
    ) -> None:
        self._compilers, self._subject, self._options = compilers, subject, options
        self._progress, self._cancelled = progress, cancelled
        self._path, self._line = str(options.path), subject.range.start.line + 1
        # A half-typed statement elsewhere must not keep this one from being compiled.
        self._skipped = {at for lines in subject.unreadable if self._line - 1 not in lines for at in lines}
        text = Text("".join(lines_to_parse(subject.text))) if subject.is_printed else subject.text
        blank = self._skipped.union(*subject.unrelated)
        self._lines = ["" if at in blank else text.line(at) for at in range(len(text.lines))]
        self._lines[0] = self._lines[0].removeprefix("\ufeff")
        self._request: JobRequest = {
            "path": self._path,
            "source": "\n".join(self._lines),
            "line": self._line,
            "is_step": subject.is_step,
            "is_printed": subject.is_printed,
            "stated": dict(subject.stated),
            "examples": dict(subject.examples),
            "target": subject.target.spec if subject.target else None,
            "keywords": dict(subject.keywords),
            "may_publish": not subject.is_compiled_by_file,
            "roots": [*map(str, options.roots)],
            "unsaved": {str(path): source for path, source in options.unsaved.items()},
            "wants_passes": options.wants_passes,
            "wants_assembly": options.wants_assembly,
            "seconds": options.seconds,
        }

    def run(self) -> Compilation:
        subject, outcome = self._subject, self._ask(self._request, self._tell)
        raised, problem = outcome.get("raised"), outcome.get("problem")
        if raised and raised["kind"] == "NameError" and self._skipped:
            problem = f"{raised['message']}, and line {min(self._skipped) + 1} starts a syntax error"
        if raised and subject.is_printed and "metadata" in wording.headline(raised):
            problem = "its constants were left out of the text; print it with `show_meta=True`"
        if raised and (doubtful := _doubtful_values(outcome, raised)):
            failure = f"With values that the file may never use, it fails: {wording.headline(raised)}"
            problem = f"{MissingValues(doubtful)}. {failure}"
        if problem and not raised and outcome.get("stage") == ASSEMBLING:
            # The compiler's verdict and its source stand, whatever became of nvcc.
            outcome["notes"].append(f"nvcc did not finish, so registers are unknown: {problem}.")
        elif problem:
            where = "".join(f", at line {at}" for at in wording.last_stack(outcome["log"], self._path)[-1:])
            where += f", in the pass {name}" if (name := outcome.get("current_pass")) else ""
            return Compilation(subject, outcome, problem=problem + where)
        if raised:
            return Compilation(subject, outcome, (self._error(outcome, raised),))
        return Compilation(subject, outcome, tuple(self._warnings(outcome)))

    def _ask(self, request: JobRequest, listener: Callable[[JobReport], object]) -> JobReport:
        package = self._subject.package
        outcome = self._compilers.run(self._options.python, package, request, listener, self._cancelled)
        if not (outcome.get("is_complete") or outcome.get("problem")):
            raised = wording.crash(outcome, self._path)
            if "bad_alloc" in outcome["log"]:
                outcome["problem"] = "it ran out of the memory that a job may use"
            elif outcome["status"] >= 0 or raised["message"] in ("Killed", "Terminated"):
                outcome["problem"] = f"its process ended early ({raised['message']})"
            else:
                outcome["raised"] = raised
        return outcome

    def _tell(self, part: JobReport) -> None:
        if stage := part.get("stage"):
            special = {IMPORTING: f"importing {self._subject.package.title}", ASSEMBLING: "running nvcc"}
            self._progress(special.get(stage, stage))

    def _error(self, outcome: JobReport, raised: Raised) -> Diagnostic:
        title, hint = self._subject.package.title, outcome.get("hint")
        tool = "nvcc" if outcome["stage"] == ASSEMBLING else title
        verb = "crashed on" if raised["kind"] == "Crash" else "rejects"
        target = f" for {_target(outcome)}" if "target" in outcome else ""
        reason = wording.headline(raised) + (f"; {hint}" if hint else "")
        context = [f"in the pass {name}"] if (name := outcome.get("current_pass")) else []
        context += [f"with {_examples(outcome)}"] if outcome.get("examples") else []
        message = f"{tool} {verb} this{target}: {reason}" + (f" ({'; '.join(context)})" if context else "")
        return self._diagnostic(COMPILE_ERROR, message, self._blame(outcome, raised, reason))

    def _blame(self, outcome: JobReport, raised: Raised, reason: str) -> blame.Blame:
        spanned, frames = wording.named_line(raised["message"], self._path), raised["lines"]
        try:
            outline = FileOutline(self._request["source"])
        except (SyntaxError, ValueError):
            return blame.Blame(spanned or (frames or [self._line])[-1], [])
        script = next(node for node in outline.parents if first_line(node) == self._line)
        # A span is exact while a script is parsed. After that it is often only a buffer's.
        line = spanned if spanned and outcome["stage"] == BUILDING else frames[-1] if frames else None
        # A verifier, which names an object path, runs when the whole script has been read.
        is_vague = (
            line is None or self._line <= line <= script.lineno or "<root>" in wording.explanation(raised)
        )
        if not (is_vague and isinstance(script, Definition)):
            calls = [
                at
                for at in dict.fromkeys(frames)
                if at != line and script.lineno < at <= (script.end_lineno or 0)
            ]
            return blame.Blame(line or self._line, [(at, "it is reached from here") for at in calls[:2]])
        self._progress("looking for the statement")
        if failing := first_failing(outline, self._lines, script, self._prober(outcome, raised)):
            return blame.near(outline, failing, reason)
        return blame.Blame(spanned or blame.by_names(outline, script, wording.explanation(raised)), [])

    def _prober(self, outcome: JobReport, raised: Raised) -> Callable[[str], Probe]:
        deadline = time.monotonic() + min(_SEARCH_SECONDS, self._options.seconds)
        # Without the cut statements, the script might suit another target.
        same: JobRequest = {
            **self._request,
            "target": outcome.get("target", self._request["target"]),
            "wants_passes": False,
            "wants_assembly": outcome["stage"] == ASSEMBLING,
        }

        def probe(source: str) -> Probe:
            if (left := deadline - time.monotonic()) > 0:
                with suppress(NoVerdict):
                    other = self._ask({**same, "source": source, "seconds": left}, lambda part: None)
                    if "raised" in other and _likeness(other["raised"]) == _likeness(raised):
                        return Probe.FAILS_ALIKE
                    return Probe.DOES_NOT if time.monotonic() < deadline else Probe.UNKNOWN
            return Probe.UNKNOWN

        return probe

    def _warnings(self, outcome: JobReport) -> list[Diagnostic]:
        found = []
        for text, line in wording.warnings(outcome, self._path):
            place = line or self._line
            if line is None:
                with suppress(SyntaxError):
                    outline = FileOutline(self._request["source"])
                    script = next(node for node in outline.parents if first_line(node) == self._line)
                    place = blame.by_names(outline, script, text)
            message = f"{self._subject.package.title} accepts this with a warning: {text}"
            found.append(self._diagnostic(COMPILE_WARNING, message, blame.Blame(place, [])))
        return found

    def _diagnostic(self, rule: Rule, message: str, place: blame.Blame) -> Diagnostic:
        text = self._subject.text
        related = tuple(Related(Location(statement_range(text, at - 1)), note) for at, note in place.notes)
        return Diagnostic(rule.code, rule.severity, message, statement_range(text, place.line - 1), related)


def _doubtful_values(outcome: JobReport, raised: Raised) -> list[str]:
    """Return the parameters whose values may be to blame for an error, since the file may never use them."""
    # A default of None is often a place that a tuner fills.
    is_unset = outcome["stage"] == BUILDING and _LACKS_VALUE.search(f"{raised['kind']} {raised['message']}")
    return [
        name
        for name, value, origin in outcome.get("examples", ())
        if origin.startswith((REPLACED_DEFAULT, BORROWED))
        or (is_unset and (value, origin) == ("None", DEFAULT))
    ]


def _likeness(raised: Raised) -> tuple[str, str]:
    """Return what stays the same of an error when other statements are taken away."""
    return raised["kind"], re.sub(r"0x[0-9a-f]+|\d+", "#", wording.headline(raised))


def _target(outcome: JobReport) -> str | None:
    if "target" not in outcome:
        return None
    spec = json.loads(outcome["target"])
    with suppress(ValueError):
        return str(Target.parse(spec))
    return str(spec)


def _examples(outcome: JobReport) -> str:
    groups = groupby(sorted(outcome["examples"], key=lambda item: item[2]), key=lambda item: item[2])
    return "; ".join(
        ", ".join(f"{name} = {value}" for name, value, _ in group) + f" from {origin}"
        for origin, group in groups
    )
