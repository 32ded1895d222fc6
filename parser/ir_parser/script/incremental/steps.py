"""Parsing a function again at the cost of an edit.

Each statement, and each header of one, is a step. A step's outcome records what it read and all that it did.
The next parse replays the outcome if the step has the same syntax node and would read the same. Frames and
scopes are the same objects from parse to parse, so that a replayed value may go on referring to them.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from ir_parser.ir.span import Extent, TextExtent
from ir_parser.script.frames import Binding, Frame, next_serial
from ir_parser.script.incremental.snapshot import is_alike, restore, snapshot
from ir_parser.script.incremental.trace import (
    Alteration,
    Placed,
    ReplayLog,
    ReplayStep,
    Resumable,
    Running,
    StepEffects,
)
from ir_parser.script.incremental.units import Occurrence, Watch
from ir_parser.script.state import Flow, ParseState
from ir_parser.script.values import same
from ir_parser.syntax.fragments import Lineage

T = TypeVar("T")
Compact = Callable[[ParseState, int, int], None]
"""Shortens what a step added to `escaped` and `omissions`, from the two indices on."""


_GROUP = "group"
_GROUP_SIZE = 12
_GROUPED_FROM = 24


def groups(statements: Sequence[ast.stmt]) -> Iterator[Sequence[ast.stmt]]:
    """Cut a suite at statements that their own shape picks, so that an edit moves no other cut."""
    start = 0
    for index, node in enumerate(statements):
        if index - start == 2 * _GROUP_SIZE or (
            index > start and (node.end_col_offset or 0) % _GROUP_SIZE == 0
        ):
            yield statements[start:index]
            start = index
    yield statements[start:]


class Replay:
    """Tells statement replay what a rule does. This base class records nothing; `Recorder` does."""

    @property
    def is_active(self) -> bool:
        return False

    def step(self, place: Extent, syntax: ast.AST, action: Callable[[], T]) -> T:
        """Run a header or a local macro as a step of its own. `action` may read no syntax but `syntax`."""
        return action()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Make the statements in the `with` block part of the enclosing step, as an unrolled loop needs."""
        yield

    def will_mutate(self, subject: Placed) -> None:
        """Announce a change in place to an object that an earlier statement may have made."""

    def reuse_variable(self, variable: T) -> T:
        """Return the equal variable that this statement made last time, so that its readers can replay."""
        return variable

    def forbid(self) -> None:
        """Have this statement run in every parse, because it depends on something that is not tracked."""

    def adopt(self, frame: Frame) -> Frame:
        return frame


class Recorder(Replay):
    """Runs or replays the steps of one parse."""

    def __init__(self, parser: ParseState, premises: object, compact: Compact | None) -> None:
        record = parser.unit.record
        trace = record.trace
        if not (isinstance(trace, ReplayLog) and trace.premises == premises):
            trace = record.trace = ReplayLog(
                premises, parser.unit.owner, ReplayStep("", TextExtent(0, 0, 0, 0), ast.Pass())
            )
        for subject, before, _ in reversed(trace.alterations):
            restore(subject, before)
        trace.alterations, parser.unit.owner = (), trace.owner
        self._parser = parser
        self._trace = trace
        self._compact = compact
        self._lineage = parser.origin.lineage
        self._running = [Running(trace.root)]
        self._is_suspended = False

    @property
    def is_active(self) -> bool:
        """Whether the parser is in the function's own text. An expansion is part of its caller's step."""
        parser = self._parser
        return not (parser.callers or self._is_suspended) and parser.origin.lineage is self._lineage

    def finish(self) -> None:
        self._running[0].step.inner = self._running[0].used

    def adopt(self, frame: Frame) -> Frame:
        """Return the frame that was opened here before, made over into this new one."""
        if not self.is_active:
            return frame
        running = self._running[-1]
        frames, running.frames = running.step.frames, running.frames + 1
        if running.frames > len(frames):
            frames.append(frame)
        else:
            frames[running.frames - 1].become(frame)
        return frames[running.frames - 1]

    def reuse_variable(self, variable: T) -> T:
        running = self._running[-1]
        made, index, running.made = running.step.made, running.made, running.made + 1
        if index < len(made) and is_alike(made[index], variable):
            restore(made[index], snapshot(variable))
        else:
            made[index : index + 1] = [variable]
        return cast("T", made[index])

    def forbid(self) -> None:
        for running in self._running:
            running.is_repeatable = False

    def will_mutate(self, subject: Placed) -> None:
        running, (origin, made) = self._running[-1], subject.span.outermost
        own = running.step.place
        is_new = origin.lineage is self._lineage and own.lineno <= made.lineno <= (own.end_lineno or 0)
        if not is_new and subject not in running.altered:
            running.altered[subject] = snapshot(subject)
            # Until the step ends, so that one that is cancelled can be undone.
            self._trace.alterations += (Alteration(subject, running.altered[subject], {}),)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        before, self._is_suspended = self._is_suspended, True
        try:
            yield
        finally:
            self._is_suspended = before

    def step(self, place: Extent, syntax: ast.AST, action: Callable[[], T]) -> T:
        return self.run(place, type(syntax).__name__, syntax, action) if self.is_active else action()

    def run_suite(self, suite: Sequence[ast.stmt], execute: Callable[[ast.stmt], object]) -> Flow:
        def run_each(statements: Sequence[ast.stmt]) -> Flow:
            for statement in statements:
                if self.run(statement, "", statement, partial(execute, statement)) is Flow.LEAVE:
                    return Flow.LEAVE
            return Flow.NEXT

        if len(suite) < _GROUPED_FROM:
            return run_each(suite)
        for group in groups(suite):
            if self.run_group(group, partial(run_each, group)) is Flow.LEAVE:
                return Flow.LEAVE
        return Flow.NEXT

    def run(self, place: Extent, part: str, syntax: ast.AST, action: Callable[[], T]) -> T:
        """Run a step, or replay it if `syntax` is the node that it ran on."""
        step, mode = self._running[-1].find(part, place, syntax), self._mode()
        if outcome := self._replayed(step, mode):
            return cast("T", outcome.result)
        step.outcome, is_edited, step.is_edited = None, step.is_edited, False
        self._parser.unit.run.checkpoint()
        if is_edited:
            return self._pass_through(Running(step), action)
        return self._record(Running(step), mode, action)

    def run_group(self, group: Sequence[ast.stmt], action: Callable[[], T]) -> T:
        """Replay neighbours in one go, which is quicker. They remain steps of the statement around them."""
        outer, first = self._running[-1], group[0]
        step = outer.step.inner.get((_GROUP, first)) or ReplayStep(_GROUP, first, first)
        outer.used[_GROUP, first] = step
        mode = (*self._mode(), group, group[-1].lineno - first.lineno)
        if outcome := self._replayed(step, mode):
            outer.used.update(step.inner)
            return cast("T", outcome.result)
        step.outcome = None
        return self._record(Running(step, owner=outer), mode, action)

    def _mode(self) -> tuple[object, ...]:
        parser = self._parser
        return (
            *(parser.frame, parser.token, parser.origin.reach, parser.muted, parser.in_script),
            *(
                parser.unit.excused,
                type(parser.builder),
                self._trace.alterations,
                bool(parser.foreign_builders),
            ),
        )

    def _replayed(self, step: ReplayStep, mode: tuple[object, ...]) -> StepEffects | None:
        outcome = step.outcome
        if (
            outcome
            and outcome.mode == mode
            and outcome.lineno in (None, step.place.lineno)
            and self._holds(outcome)
        ):
            self._replay(outcome)
            return outcome
        return None

    def _logs(self) -> tuple[list[Any], ...]:
        """Return the lists that steps only add to."""
        parser, record = self._parser, self._parser.unit.record
        return (
            *(parser.escaped_values, parser.omissions, parser.frame.history, parser.unit.reported),
            *(parser.frame.on_close, parser.postponed, record.frames, record.decorated, record.scripts),
        )

    def _holds(self, outcome: StepEffects) -> bool:
        parser, lookup = self._parser, self._parser.unit.lookup
        for frame, question, old in outcome.reads:
            new = lookup(frame, question)
            if new is not old and not (new and old and _is_equivalent(old, new)):
                return False
        return (
            outcome.cost <= parser.budget.left
            and _shadowing(parser.frame, outcome.shadowing) == outcome.shadowing
            and (outcome.change is None or outcome.change.fits(parser.builder))
        )

    def _replay(self, outcome: StepEffects) -> None:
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
        parser.budget.left -= outcome.cost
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

    def _pass_through(self, running: Running, action: Callable[[], T]) -> T:
        """Run a statement that holds an edit. The next edit is likely there too, so nothing is recorded."""
        self.forbid()
        unit = self._parser.unit
        watch, unit.watch = unit.watch, None
        try:
            return self._within(running, action)
        finally:
            unit.watch = watch

    def _within(self, running: Running, action: Callable[[], T]) -> T:
        self._running.append(running)
        try:
            result = action()
        except BaseException:
            self.forbid()
            raise
        finally:
            self._running.pop()
        running.step.inner = running.used
        if running.altered:
            self._trace.alterations = tuple(
                item._replace(after=snapshot(item.subject))
                if item.subject in running.altered and not item.after
                else item
                for item in self._trace.alterations
            )
        return result

    def _record(self, running: Running, mode: tuple[object, ...], action: Callable[[], T]) -> T:
        parser, trace, logs = self._parser, self._trace, self._logs()
        unit, record, frame, builder = parser.unit, parser.unit.record, parser.frame, parser.builder
        escaped, omitted, bound, reported, *_ = starts = [len(log) for log in logs]
        before, steps = dict(frame.bindings), parser.budget.left
        units, altered = len(record.inner), len(trace.alterations)
        changed = builder.follow() if isinstance(builder, Resumable) else None
        outer = unit.watch, record.occurrences, record.has_script
        watch = unit.watch = Watch(next_serial(), {})
        record.occurrences, record.has_script = {}, False
        try:
            result = self._within(running, action)
        finally:
            occurrences = [(fragment.lineage, noted) for fragment, noted in record.occurrences.items()]
            has_script = record.has_script
            unit.watch, record.occurrences, record.has_script = outer
            self._merge(occurrences, has_script)
        change = changed and changed()
        is_followed = (
            parser.builder is builder and (change or builder is None) and not parser.foreign_builders
        )
        if not running.is_repeatable or len(record.inner) > units or parser.budget.left < 0:
            self.forbid()
            return result
        if self._compact:
            self._compact(parser, escaped, omitted)
        written = dict.fromkeys(binding.name for binding in frame.history[bound:])
        watch.asked.update(dict.fromkeys((frame, name) for name in written))
        # What it read is what there was to read as it began. Asking again also tells the step around it.
        after, frame.bindings = frame.bindings, before
        reads = [(start, question, unit.lookup(start, question)) for start, question in watch.asked]
        shadowing = _shadowing(frame, written)
        frame.bindings = after
        if is_followed:
            running.step.outcome = StepEffects(
                lineno=running.step.place.lineno if len(unit.reported) > reported else None,
                mode=mode,
                reads=reads,
                shadowing=shadowing,
                bindings={name: after[name] for name in written if after.get(name) is not before.get(name)},
                logs=[(index, added) for index, log in enumerate(logs) if (added := log[starts[index] :])],
                occurrences=occurrences,
                alterations=trace.alterations[altered:],
                change=change,
                cost=steps - parser.budget.left,
                has_script=has_script,
                result=result,
            )
        return result


def _shadowing(frame: Frame, names: dict[str, Any]) -> dict[str, bool]:
    return {name: frame.shadowable.get(name) is frame.bindings.get(name) for name in names}


def _is_equivalent(old: Binding, new: Binding) -> bool:
    is_placed_alike = (old.certain, old.rebound, old.span) == (new.certain, new.rebound, new.span)
    # A dialect's own kind of binding says more than these fields do.
    return type(old) is type(new) is Binding and is_placed_alike and same(old.value, new.value)
