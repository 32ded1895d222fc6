"""Records what each step of a function reads and does, and replays the steps that an edit left alone.

A step is a statement, or the header of one. It is replayed if it has the same syntax node and would read the
same values. Frames and scopes keep their identity between parses, so a replayed value may refer to them.

A call is part of its statement's step. While the callee is being edited, its statements are inner steps.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast

from ir_parser.ir.span import Extent, Span, TextExtent
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding, Frame, next_serial
from ir_parser.script.incremental.hooks import HasSpan, Replay, ReplayableBuilder
from ir_parser.script.incremental.snapshot import is_alike, restore, snapshot
from ir_parser.script.incremental.steps import (
    Mutation,
    ReplayLog,
    ReplayStep,
    RunningStep,
    StepEffects,
)
from ir_parser.script.incremental.units import Occurrence, StepReads
from ir_parser.script.state import Flow, ParseState
from ir_parser.script.values import Function, Macro, same
from ir_parser.syntax.fragments import Lineage

T = TypeVar("T")
Compact = Callable[[ParseState, int, int], None]
"""Shortens what a step added to `escaped_values` and `omissions`, from the two given indices on."""

CONDITIONS = (
    *("frame", "origin.lineage", "origin.reach", "origin.call"),
    *("token", "muted", "in_script", "is_uncalled", "is_too_deep", "unit.excused"),
)
"""A step is replayed only if these fields of the parser are as they were when it ran."""
LOGS = (
    *("escaped_values", "omissions", "frame.history", "unit.reported", "frame.on_close", "postponed"),
    *("unit.record.frames", "unit.record.decorated", "unit.record.scripts"),
)
"""Steps only append to these lists of the parser, and a replay appends the same items."""
_conditions, _logs = attrgetter(*CONDITIONS), attrgetter(*LOGS)

_GROUP = "group"
_GROUP_SIZE = 12
_GROUPED_FROM = 24


def groups(statements: Sequence[ast.stmt]) -> Iterator[Sequence[ast.stmt]]:
    """Split a suite into groups. A statement's width decides if it starts one, so an edit moves few cuts."""
    start = 0
    for index, node in enumerate(statements):
        if index - start == 2 * _GROUP_SIZE or (
            index > start and (node.end_col_offset or 0) % _GROUP_SIZE == 0
        ):
            yield statements[start:index]
            start = index
    yield statements[start:]


class _Body(NamedTuple):
    """The function whose statements are steps at present."""

    lineage: Lineage
    depth: int
    """The number of calls that are open in its own text."""
    facts: syntax_facts.Facts | None


class Recorder(Replay):
    """Runs or replays the steps of one parse."""

    def __init__(self, parser: ParseState, assumptions: object, compact: Compact | None) -> None:
        record = parser.unit.record
        replay_log = record.replay_log
        if not (isinstance(replay_log, ReplayLog) and replay_log.assumptions == assumptions):
            replay_log = record.replay_log = ReplayLog(
                assumptions, parser.unit.owner, ReplayStep("", TextExtent(0, 0, 0, 0), ast.Pass())
            )
        for subject, before, _ in reversed(replay_log.mutations):
            restore(subject, before)
        replay_log.mutations, parser.unit.owner = (), replay_log.owner
        self._parser = parser
        self._log = replay_log
        self._compact = compact
        self._body = _Body(parser.origin.lineage, 0, None)
        self._running = [RunningStep(replay_log.root, parser.origin)]
        self._is_suspended = False

    @property
    def is_active(self) -> bool:
        """This is true in the function's own text, and in that of a call which has been entered."""
        parser, (lineage, depth, _) = self._parser, self._body
        return len(parser.callers) == depth and parser.origin.lineage is lineage and not self._is_suspended

    @contextmanager
    def calling(self, callee: Function, call: Extent) -> Iterator[None]:
        if not (self.is_active and callee.body):
            yield
            return
        parser, caller, outer = self._parser, self._running[-1], self._body
        caller.calls += 1
        if not self._enters(callee):
            yield
            return
        # A macro that is parsed at its definition has no caller.
        depth = outer.depth + (call is not callee.node)
        step = caller.find(f"call {caller.calls}", call, cast("ast.AST", call))
        self._body = _Body(callee.fragment.lineage, depth, syntax_facts.facts(callee.fragment))
        try:
            with self._running_step(RunningStep(step, parser.origin)):
                yield
        finally:
            self._body = outer

    def _enters(self, callee: Function) -> bool:
        """Recording a call costs time and memory, which only a later edit of some callee pays back."""
        return callee.fragment.lineage.is_edited or any(each.step.enters_calls for each in self._running)

    def finish(self) -> None:
        self._running[0].step.inner = self._running[0].used

    def reuse_frame(self, frame: Frame) -> Frame:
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
        made, index, running.variables = running.step.variables, running.variables, running.variables + 1
        if index < len(made) and is_alike(made[index], variable):
            restore(made[index], snapshot(variable))
        else:
            made[index : index + 1] = [variable]
        return cast("T", made[index])

    def forbid(self) -> None:
        for running in self._running:
            running.is_replayable = False

    def will_mutate(self, subject: HasSpan) -> None:
        running = self._running[-1]
        if not _is_made_by(running, subject.span) and subject not in running.mutated:
            running.mutated[subject] = snapshot(subject)
            # The mutation is noted at once, so that the next parse can undo a cancelled step too.
            self._log.mutations += (Mutation(subject, running.mutated[subject], {}),)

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
        step = self._running[-1].find(part, place, syntax)
        mode = self._mode(place.lineno in self._parser.origin.fragment.damaged)
        if effects := self._replayed(step, mode):
            return cast("T", effects.result)
        step.effects, is_edited, step.is_edited = None, step.is_edited, False
        self._parser.unit.run.checkpoint()
        if is_edited:
            return self._run_unrecorded(RunningStep(step, self._parser.origin), action)
        return self._record(RunningStep(step, self._parser.origin), mode, action)

    def run_group(self, group: Sequence[ast.stmt], action: Callable[[], T]) -> T:
        """Run or replay neighbouring statements as one step, which is quicker than replaying each."""
        outer, first = self._running[-1], group[0]
        step = outer.step.inner.get((_GROUP, first)) or ReplayStep(_GROUP, first, first)
        outer.used[_GROUP, first] = step
        mode = self._mode((group, group[-1].lineno - first.lineno))
        if effects := self._replayed(step, mode):
            outer.used.update(step.inner)
            return cast("T", effects.result)
        step.effects = None
        return self._record(RunningStep(step, self._parser.origin, outer), mode, action)

    def _mode(self, own: object) -> tuple[object, ...]:
        parser = self._parser
        return _conditions(parser), type(parser.builder), self._log.mutations, self._body.facts, own

    def _replayed(self, step: ReplayStep, mode: tuple[object, ...]) -> StepEffects | None:
        effects = step.effects
        if (
            effects
            and self._reads_the_same(step, effects)
            and effects.mode == mode
            and effects.lineno in (None, step.place.lineno)
            and self._fits(effects)
        ):
            self._replay(step, effects)
            return effects
        return None

    def _reads_the_same(self, step: ReplayStep, effects: StepEffects) -> bool:
        lookup = self._parser.unit.lookup
        for frame, question, old in effects.reads:
            new = lookup(frame, question)
            if new is not old and not (new and old and _is_equivalent(old, new)):
                step.enters_calls |= step.part != _GROUP and _is_callable(new or old)
                return False
        return True

    def _fits(self, effects: StepEffects) -> bool:
        parser = self._parser
        return (
            effects.cost <= parser.budget.left
            and _shadowing(parser.frame, effects.shadowing) == effects.shadowing
            and (effects.change is None or effects.change.fits(parser.builder))
        )

    def _replay(self, step: ReplayStep, effects: StepEffects) -> None:
        parser, logs = self._parser, _logs(self._parser)
        for index, items in effects.logs:
            if logs[index] is parser.unit.reported:
                for finding in items:
                    parser.unit.keep(finding)
            else:
                logs[index].extend(items)
        parser.frame.bindings.update(effects.bindings)
        for subject, _, after in effects.mutations:
            restore(subject, after)
        self._log.mutations += effects.mutations
        if effects.change:
            effects.change.apply(parser.builder)
        parser.budget.left -= effects.cost
        self._merge(effects.occurrences, effects.has_script)

    def _merge(self, occurrences: list[tuple[Lineage, dict[Extent, Occurrence]]], has_script: bool) -> None:
        record = self._parser.unit.record
        record.has_script |= has_script
        for lineage, noted in occurrences:
            known = record.occurrences.setdefault(lineage.current, {})
            if known.keys().isdisjoint(noted.keys()):
                known.update(noted)
            elif not noted.keys() <= known.keys():
                known.update({node: item for node, item in noted.items() if node not in known})

    def _run_unrecorded(self, running: RunningStep, action: Callable[[], T]) -> T:
        """Run a statement that holds an edit. The next edit is likely there too, so nothing is recorded."""
        self.forbid()
        unit = self._parser.unit
        step_reads, unit.step_reads = unit.step_reads, None
        try:
            with self._running_step(running):
                return action()
        finally:
            unit.step_reads = step_reads

    @contextmanager
    def _running_step(self, running: RunningStep) -> Iterator[None]:
        self._running.append(running)
        try:
            yield
        except BaseException:
            self.forbid()
            raise
        finally:
            self._running.pop()
        running.step.inner = running.used
        if running.mutated:
            self._log.mutations = tuple(
                item._replace(after=snapshot(item.subject))
                if item.subject in running.mutated and not item.after
                else item
                for item in self._log.mutations
            )

    def _record(self, running: RunningStep, mode: tuple[object, ...], action: Callable[[], T]) -> T:
        parser, replay_log, logs = self._parser, self._log, _logs(self._parser)
        unit, record, frame, builder = parser.unit, parser.unit.record, parser.frame, parser.builder
        escaped, omitted, bound, reported, *_ = starts = [len(log) for log in logs]
        before, budget = dict(frame.bindings), parser.budget.left
        units, mutated = len(record.inner), len(replay_log.mutations)
        changed = builder.track() if isinstance(builder, ReplayableBuilder) else None
        outer = unit.step_reads, record.occurrences, record.has_script
        step_reads = unit.step_reads = StepReads(next_serial(), {})
        record.occurrences, record.has_script = {}, False
        try:
            with self._running_step(running):
                result = action()
        finally:
            occurrences = [(fragment.lineage, noted) for fragment, noted in record.occurrences.items()]
            has_script = record.has_script
            unit.step_reads, record.occurrences, record.has_script = outer
            self._merge(occurrences, has_script)
        change = changed and changed()
        is_tracked = parser.builder is builder and (change or builder is None) and not parser.foreign_builders
        # In a call, a `return` changes these two. The step that made the call still replays.
        is_tracked = is_tracked and not parser.returned and parser.origin is running.origin
        if not running.is_replayable or len(record.inner) > units:
            self.forbid()
            return result
        if self._compact:
            self._compact(parser, escaped, omitted)
        written = dict.fromkeys(binding.name for binding in frame.history[bound:])
        step_reads.asked.update(dict.fromkeys((frame, name) for name in written))
        # Each name is looked up as it was when the step began, which also tells the enclosing step.
        after, frame.bindings = frame.bindings, before
        reads = [(start, question, unit.lookup(start, question)) for start, question in step_reads.asked]
        shadowing = _shadowing(frame, written)
        frame.bindings = after
        if is_tracked:
            running.step.effects = StepEffects(
                lineno=running.step.place.lineno if len(unit.reported) > reported else None,
                mode=mode,
                reads=reads,
                shadowing=shadowing,
                bindings={name: after[name] for name in written if after.get(name) is not before.get(name)},
                logs=[(index, added) for index, log in enumerate(logs) if (added := log[starts[index] :])],
                occurrences=occurrences,
                mutations=replay_log.mutations[mutated:],
                change=change,
                cost=budget - parser.budget.left,
                has_script=has_script,
                result=result,
            )
        return result


def _is_made_by(running: RunningStep, made: Span | None) -> bool:
    """Whether a span lies in a step's text, or in a call that is made there."""
    origin, own = running.origin, running.step.place
    while made and (made.origin.lineage is not origin.lineage or made.origin.call != origin.call):
        made = made.origin.call
    return made is not None and own.lineno <= made.node.lineno <= (own.end_lineno or 0)


def _is_callable(binding: Binding | None) -> bool:
    return binding is not None and isinstance(binding.value, Function | Macro)


def _shadowing(frame: Frame, names: dict[str, Any]) -> dict[str, bool]:
    """Return for each name whether an undecided branch may bind it again without an error."""
    return {name: frame.shadowable.get(name) is frame.bindings.get(name) for name in names}


def _is_equivalent(old: Binding, new: Binding) -> bool:
    is_placed_alike = (old.certain, old.rebound, old.span) == (new.certain, new.rebound, new.span)
    # A dialect's subclass of `Binding` has more fields, so it is equivalent only to itself.
    return type(old) is type(new) is Binding and is_placed_alike and same(old.value, new.value)
