"""Parsing a long function again at the cost of an edit.

Each statement, and each header of one, is a step. A step's outcome records what it read and all that it did.
The next parse replays the outcome if the step has the same syntax node and would read the same. Frames and
scopes are the same objects from parse to parse, so that a replayed value may go on referring to them.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, cast

from ir_parser.ir.span import Extent, Piece, Span
from ir_parser.script.frames import Binding, Frame, next_serial
from ir_parser.script.snapshot import Snapshot, restore, snapshot
from ir_parser.script.units import Ended, Occurrence, Question, Watch
from ir_parser.script.values import same
from ir_parser.syntax.fragments import Lineage

if TYPE_CHECKING:
    from ir_parser.script.parser import Parser

T = TypeVar("T")
_Key = tuple[str, ast.AST]
Tidy = Callable[["Parser", int, int], None]
"""Shortens what a step added to `escaped` and `omissions`, from the two indices on."""


class Change(Protocol):
    """What a step did to a builder."""

    def fits(self, builder: Any) -> bool:
        """Whether the step would do the same to the builder as it now is."""

    def apply(self, builder: Any) -> None: ...


class Resumable(ABC):
    """A builder whose state can be followed from step to step."""

    @abstractmethod
    def follow(self) -> Callable[[], Change | None]:
        """Return a function that tells what has changed since now, or None if that cannot be replayed."""


class Placed(Protocol):
    span: Span


class _Alteration(NamedTuple):
    """A change in place to something that an earlier step made."""

    subject: Placed
    before: Snapshot
    after: Snapshot


@dataclass(slots=True)
class _Outcome:
    lineno: int | None
    """Where it ran, if it found mistakes. Their fixes do not follow a renumbering."""
    mode: tuple[object, ...]
    reads: list[tuple[Frame, Question | Ended, Binding | None]]
    shadowing: dict[str, bool]
    bindings: dict[str, Binding]
    logs: list[tuple[int, list[Any]]]
    occurrences: list[tuple[Lineage, dict[Extent, Occurrence]]]
    alterations: tuple[_Alteration, ...]
    change: Change | None
    cost: int
    has_script: bool
    result: object


@dataclass(slots=True)
class _Step:
    """A place in the function. It outlives the edits that are made there."""

    part: str
    place: Extent
    syntax: ast.AST
    outcome: _Outcome | None = None
    inner: dict[_Key, _Step] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)


@dataclass(slots=True)
class _Running:
    step: _Step
    used: dict[_Key, _Step] = field(default_factory=dict)
    by_place: dict[tuple[str, int, int], _Step] | None = None
    frames: int = 0
    altered: dict[Placed, Snapshot] = field(default_factory=dict)
    is_repeatable: bool = True

    def find(self, part: str, place: Extent, syntax: ast.AST) -> _Step:
        """Return the step for some syntax, or else the one that stood in its place, made over."""
        inner = self.step.inner
        step = inner.get((part, syntax))
        if step is None:
            if self.by_place is None:
                self.by_place = {
                    (old.part, old.place.lineno, old.place.col_offset): old for old in inner.values()
                }
            old = self.by_place.pop((part, place.lineno, place.col_offset), None)
            step = inner[part, syntax] = _Step(part, place, syntax)
            if old and (part, old.syntax) not in self.used:
                del inner[part, old.syntax]
                step.inner, step.frames = old.inner, old.frames
        step.place = place
        self.used[part, syntax] = step
        return step


@dataclass
class Trace:
    """What is kept of one function between parses."""

    premises: object
    """All that its steps depend on without reading it."""
    owner: object
    root: _Step
    alterations: tuple[_Alteration, ...] = ()


class Stepper:
    """Runs or replays the steps of one parse."""

    def __init__(self, parser: Parser, premises: object, tidy: Tidy | None) -> None:
        record = parser.unit.record
        trace = record.trace
        if not (isinstance(trace, Trace) and trace.premises == premises):
            trace = record.trace = Trace(
                premises, parser.unit.owner, _Step("", Piece(0, 0, 0, 0), ast.Pass())
            )
        for subject, before, _ in reversed(trace.alterations):
            restore(subject, before)
        trace.alterations, parser.unit.owner = (), trace.owner
        self._parser = parser
        self._trace = trace
        self._tidy = tidy
        self._lineage = parser.origin.lineage
        self._running = [_Running(trace.root)]
        self.is_suspended = False

    @property
    def is_active(self) -> bool:
        """Whether the parser is in the function's own text. An expansion is part of its caller's step."""
        parser = self._parser
        return not (parser.callers or self.is_suspended) and parser.origin.lineage is self._lineage

    def finish(self) -> None:
        self._running[0].step.inner = self._running[0].used

    def adopt(self, frame: Frame) -> Frame:
        """Return the frame that was opened here before, made over into this new one."""
        running = self._running[-1]
        frames, running.frames = running.step.frames, running.frames + 1
        if running.frames > len(frames):
            frames.append(frame)
        else:
            frames[running.frames - 1].become(frame)
        return frames[running.frames - 1]

    def forbid_replay(self) -> None:
        for running in self._running:
            running.is_repeatable = False

    def altering(self, subject: Placed) -> None:
        running, (origin, made) = self._running[-1], subject.span.outermost
        own = running.step.place
        is_new = origin.lineage is self._lineage and own.lineno <= made.lineno <= (own.end_lineno or 0)
        if not is_new and subject not in running.altered:
            running.altered[subject] = snapshot(subject)
            # Until the step ends, so that one that is cancelled can be undone.
            self._trace.alterations += (_Alteration(subject, running.altered[subject], {}),)

    def run(self, place: Extent, part: str, syntax: ast.AST, action: Callable[[], T]) -> T:
        """Run a step, or replay it if `syntax` is the node that it ran on."""
        parser, step = self._parser, self._running[-1].find(part, place, syntax)
        mode = (
            *(parser.frame, parser.token, parser.origin.reach, parser.muted, parser.in_script),
            *(parser.unit.excused, type(parser.builder), self._trace.alterations, parser.has_guests),
        )
        outcome = step.outcome
        if (
            outcome
            and outcome.mode == mode
            and outcome.lineno in (None, place.lineno)
            and self._holds(outcome)
        ):
            self._replay(outcome)
            return cast("T", outcome.result)
        step.outcome = None
        parser.world.checkpoint()
        return self._record(_Running(step), mode, action)

    def _logs(self) -> tuple[list[Any], ...]:
        """Return the lists that steps only add to."""
        parser, record = self._parser, self._parser.unit.record
        return (
            *(parser.escaped, parser.omissions, parser.frame.history, parser.unit.reported),
            *(parser.frame.on_close, parser.postponed, record.frames, record.decorated),
        )

    def _holds(self, outcome: _Outcome) -> bool:
        parser, lookup = self._parser, self._parser.unit.lookup
        for frame, question, old in outcome.reads:
            new = lookup(frame, question)
            if new is not old and not (new and old and _is_equivalent(old, new)):
                return False
        return (
            outcome.cost <= parser.steps
            and _shadowing(parser.frame, outcome.shadowing) == outcome.shadowing
            and (outcome.change is None or outcome.change.fits(parser.builder))
        )

    def _replay(self, outcome: _Outcome) -> None:
        parser, logs = self._parser, self._logs()
        for index, items in outcome.logs:
            if logs[index] is parser.unit.reported:
                for finding in items:
                    parser.unit.keep(finding)
            else:
                logs[index].extend(items)
        parser.frame.bindings.update(outcome.bindings)
        for subject, _, after in outcome.alterations:
            restore(subject, after)
        self._trace.alterations += outcome.alterations
        if outcome.change:
            outcome.change.apply(parser.builder)
        parser.steps -= outcome.cost
        self._merge(outcome.occurrences, outcome.has_script)

    def _merge(self, occurrences: list[tuple[Lineage, dict[Extent, Occurrence]]], has_script: bool) -> None:
        record = self._parser.unit.record
        record.has_script |= has_script
        for lineage, noted in occurrences:
            known = record.occurrences.setdefault(lineage.current, {})
            if known.keys().isdisjoint(noted.keys()):
                known.update(noted)
            else:
                known.update({node: item for node, item in noted.items() if node not in known})

    def _record(self, running: _Running, mode: tuple[object, ...], action: Callable[[], T]) -> T:
        parser, trace = self._parser, self._trace
        unit, frame, builder, logs = parser.unit, parser.frame, parser.builder, self._logs()
        record = unit.record
        starts, altered_before = [len(log) for log in logs], len(trace.alterations)
        bindings, steps, units = dict(frame.bindings), parser.steps, len(record.inner)
        changed = builder.follow() if isinstance(builder, Resumable) else None
        outer = unit.watch, record.occurrences, record.has_script
        watch = unit.watch = Watch(next_serial(), {})
        record.occurrences, record.has_script = {}, False
        self._running.append(running)
        try:
            result = action()
        except BaseException:
            self.forbid_replay()
            raise
        finally:
            self._running.pop()
            occurrences = [(fragment.lineage, noted) for fragment, noted in record.occurrences.items()]
            has_script = record.has_script
            unit.watch, record.occurrences, record.has_script = outer
            self._merge(occurrences, has_script)
        running.step.inner = running.used
        if self._tidy:
            self._tidy(parser, starts[0], starts[1])
        if running.altered:
            trace.alterations = tuple(
                item
                if item.after or item.subject not in running.altered
                else item._replace(after=snapshot(item.subject))
                for item in trace.alterations
            )
        written = dict.fromkeys(binding.name for binding in frame.history[starts[2] :])
        watch.asked.update(dict.fromkeys((frame, name) for name in written))
        # What it read is what there was to read as it began. Asking again also tells the step around it.
        after, frame.bindings = frame.bindings, bindings
        reads = [(start, question, unit.lookup(start, question)) for start, question in watch.asked]
        shadowing = _shadowing(frame, written)
        frame.bindings = after
        change = changed and changed()
        is_followed = parser.builder is builder and (change or builder is None) and not parser.has_guests
        if running.is_repeatable and is_followed and parser.steps >= 0 and len(record.inner) == units:
            running.step.outcome = _Outcome(
                running.step.place.lineno if len(unit.reported) > starts[3] else None,
                mode,
                reads,
                shadowing,
                {name: after[name] for name in written if after.get(name) is not bindings.get(name)},
                [
                    (index, log[start:])
                    for index, (log, start) in enumerate(zip(logs, starts, strict=True))
                    if log[start:]
                ],
                occurrences,
                trace.alterations[altered_before:],
                change,
                steps - parser.steps,
                has_script,
                result,
            )
        return result


def _shadowing(frame: Frame, names: dict[str, Any]) -> dict[str, bool]:
    return {name: frame.shadowable.get(name) is frame.bindings.get(name) for name in names}


def _is_equivalent(old: Binding, new: Binding) -> bool:
    is_alike = (old.certain, old.rebound, old.span) == (new.certain, new.rebound, new.span)
    return is_alike and same(old.value, new.value)
