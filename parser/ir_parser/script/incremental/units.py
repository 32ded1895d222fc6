"""Caches units: top-level statements and functions. A unit is reused while all it read is unchanged."""

from __future__ import annotations

import traceback
from bisect import bisect
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import NamedTuple, Protocol, cast

from ir_parser.diagnostics.findings import Finding, NoteKind, Rule, closest
from ir_parser.ir.node import Node
from ir_parser.ir.span import Extent, Reach, Span
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.values import UNKNOWN, Imported, Remark, Value, same
from ir_parser.syntax.fragments import Fragment, Lineage
from ir_parser.syntax.pauses import Cancelled

_MOST_COMPARED = 200
_NEIGHBOURS = 10


@dataclass(frozen=True, slots=True)
class Failure:
    """Describes an internal error, which left one function without results."""

    function: str
    traceback: str


class Occurrence(NamedTuple):
    """Records what a name or attribute meant at one place in a script."""

    span: Span
    value: Value
    definition: Span | None
    remark: Remark | None = None


@dataclass(frozen=True, slots=True)
class Spelling:
    """Asks for the visible name that is closest to an undefined one."""

    name: str


@dataclass(frozen=True, slots=True)
class Ended:
    """Asks whether a scope that has ended held a name."""

    name: str


@dataclass(frozen=True, slots=True)
class ExampleOf:
    """Asks for the example value of a function's parameter or, with no function, of any Unknown name."""

    name: str
    function: Lineage | None = None


@dataclass(frozen=True, slots=True)
class TargetOf:
    """Asks what the scripts of a fragment are compiled for."""

    lineage: Lineage


@dataclass(frozen=True, slots=True)
class AddedMember:
    """Asks whether the workspace gives a library's module a member of this name."""

    name: str


Question = str | Spelling | Imported | ExampleOf | TargetOf | AddedMember
Moves = tuple[dict[Span, Span], ...]
Flattened = list[tuple["Record", Moves]]


@dataclass(eq=False, slots=True)
class Record:
    """Holds all that one unit found. Its spans are relative, so it survives edits elsewhere."""

    key: Hashable
    context: Value
    source: Fragment | None = None
    """The record is valid for this version of the fragment. It is None until the record is complete."""
    is_reusable: bool = True
    replay_log: object = None
    """The recorder keeps a function's steps here, and they pass to the record that replaces this one."""
    reads: dict[tuple[Frame | int, Question], Binding | None] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    occurrences: dict[Fragment, dict[Extent, Occurrence]] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    inner: list[RecordUse] = field(default_factory=list)
    descendants: Flattened | None = None
    """`RecordUse.flatten` caches the inner records of every depth here."""
    has_script: bool = False
    decorated: list[Span] = field(default_factory=list)
    """These are the names of the unit's definitions that have a dialect's decorator, such as scripts."""
    scripts: list[Node] = field(default_factory=list)
    """This is the IR of the modules and free-standing functions that are defined directly in this unit."""
    output: Value = None
    failure: Failure | None = None


class RecordUse(NamedTuple):
    """Pairs a record with `moved`, which maps the definitions that it read to where they now are."""

    record: Record
    moved: dict[Span, Span]

    def flatten(self) -> Flattened:
        """Return each record at or under this one, with the moves to apply to it in order."""
        record, moved = self
        if record.descendants is None:
            record.descendants = [item for use in record.inner for item in use.flatten()]
        found: Flattened = [(record, ()), *record.descendants]
        return [(inner, (*moves, moved)) for inner, moves in found] if moved else found


def moved(span: Span, moves: Moves) -> Span:
    """Return where a definition that a cached record refers to now is."""
    for move in moves:
        span = move.get(span, span)
    return span


def findings_of(records: Flattened) -> Iterator[Finding]:
    for record, moves in records:
        for finding in record.findings:
            related = tuple((moved(span, moves), note) for span, note in finding.related)
            yield replace(finding, related=related) if moves else finding


class OuterScopes(Protocol):
    """Answers the questions that no unit's own frames can answer. `Run` implements it."""

    memo: dict[Hashable, Record]
    analysed: list[str]

    def answer(self, frame: Frame, question: Question) -> Binding | None: ...
    def names_in(self, frame: Frame) -> Mapping[str, Binding] | None: ...
    def checkpoint(self) -> None: ...


def search(frame: Frame, question: Question, owner: object, beyond: OuterScopes | Unit) -> Binding | None:
    """Answer from the frames that `owner` opened, and leave the rest of the chain to `beyond`."""
    if isinstance(question, str):
        captured = False
        while frame.owner is owner and frame.parent:
            if binding := frame.bindings.get(question):
                break
            captured |= frame.captured
            frame = frame.parent
        else:
            binding = beyond.answer(frame, question)
        return replace(binding, value=UNKNOWN) if captured and binding and binding.rebound else binding
    if isinstance(question, Imported):
        return beyond.answer(question.importer, question)
    if isinstance(question, ExampleOf | TargetOf | AddedMember):
        return beyond.answer(frame.file, question)
    names: list[str] = []
    while frame.owner is owner and frame.parent:
        names.extend(frame.bindings)
        frame = frame.parent
    outer = beyond.answer(frame, question)
    return spelling(question, [*names, outer.name] if outer else names)


def spelling(question: Spelling, names: list[str]) -> Binding | None:
    name = closest(question.name, _shortlist(question.name, names))
    return Binding(name, name) if name else None


def _shortlist(word: str, names: list[str]) -> list[str]:
    """Keep the names that sort next to a word, forwards or backwards. A typo spares one of its ends."""
    if len(names) <= _MOST_COMPARED:
        return names
    found, distinct = [], list(dict.fromkeys(names))
    for key in (str.lower, itemgetter(slice(None, None, -1))):
        ordered = sorted(distinct, key=key)
        at = bisect(ordered, key(word), key=key)
        found += ordered[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
    return found


class StepReads(NamedTuple):
    """Collects what a step asks of the frames that were open before it."""

    since: int
    asked: dict[tuple[Frame, Question | Ended], None]


class Unit:
    """Fills the record of a unit while the unit is analysed."""

    def __init__(
        self, run: OuterScopes, outer: Unit | None, record: Record, start: Frame | None = None
    ) -> None:
        self._start = start
        self.run = run
        self.outer = outer
        self.record = record
        self.owner = object()
        """This token marks the unit's frames. It is a bare object, so that frames keep no old run alive."""
        self.top_level: Frame | None = None
        """This frame holds what a top-level statement has bound so far, which hides the file's globals."""
        self.excused: Collection[Rule] = ()
        """The real tool does not apply these rules to the code that is being parsed."""
        self.reported: list[Finding] = []
        """This lists the findings as they were reported, before those of one subject were joined."""
        self.step_reads: StepReads | None = None
        self._subjects: dict[object, int] = {}

    @property
    def lineage(self) -> Lineage:
        """The fragment that this unit analyses."""
        return cast("tuple[Lineage, object]", self.record.key)[0]

    def lookup(self, frame: Frame, question: Question | Ended) -> Binding | None:
        if step_reads := self.step_reads:
            start = frame
            while start.serial > step_reads.since and start.owner is self.owner and start.parent:
                if question in start.bindings:
                    break
                start = start.parent
            else:
                step_reads.asked[start, question] = None
        if isinstance(question, Ended):
            held = (closed.bindings.get(question.name) for closed in self.record.frames)
            return next(filter(None, held), None)
        return search(frame, question, self.owner, self)

    def answer(self, frame: Frame, question: Question) -> Binding | None:
        """Answer from a frame outside this unit, and record the read."""
        top = self.top_level
        if top and frame is top.parent and isinstance(question, str) and question in top.bindings:
            return top.bindings[question]
        reads, key = self.record.reads, (frame.key, question)
        if key not in reads:
            # A replayed value may refer to the host's frame of an earlier run.
            current = _at_depth(self._start, frame.key) if isinstance(frame.key, int) else None
            reads[key] = _ask(self.run, self.outer, current or frame, question)
        return reads[key]

    def report(self, finding: Finding) -> None:
        origin = finding.span.origin
        if origin.reach is Reach.NEVER or finding.span.damaged or finding.rule in self.excused:
            return
        if origin.reach is Reach.MAYBE and origin.call and not finding.rule.textual:
            # The caller's values may be the very reason that this branch is not taken.
            return
        self.keep(finding)

    def keep(self, finding: Finding) -> None:
        self.reported.append(finding)
        origin, findings = finding.span.origin, self.record.findings
        subject = finding.rule, origin, finding.span.node if finding.subject is None else finding.subject
        index = self._subjects.setdefault(subject, len(findings))
        if index == len(findings):
            findings.append(finding)
        elif finding.span not in (findings[index].span, *(span for span, _ in findings[index].related)):
            first = findings[index]
            findings[index] = replace(first, related=(*first.related, (finding.span, NoteKind.ALSO_USED)))

    def note(self, occurrence: Occurrence) -> None:
        """Keep what a name meant the first time that it was evaluated."""
        origin, node = occurrence.span
        self.record.occurrences.setdefault(origin.fragment, {}).setdefault(node, occurrence)

    def remark(self, name: Span, remark: Remark) -> None:
        """Add to the occurrence of a builtin's name what its rule found out about that call."""
        noted = self.record.occurrences.get(name.origin.fragment, {})
        if (occurrence := noted.get(name.node)) and occurrence.span == name and not occurrence.remark:
            noted[name.node] = occurrence._replace(remark=remark)


def _ask(run: OuterScopes, outer: Unit | None, frame: Frame, question: Question) -> Binding | None:
    return outer.lookup(frame, question) if outer else run.answer(frame, question)


def _at_depth(frame: Frame | None, depth: int) -> Frame | None:
    while frame and frame.key != depth:
        frame = frame.parent
    return frame


def _revalidate(record: Record, run: OuterScopes, outer: Unit | None, frame: Frame) -> RecordUse | None:
    moved = {}
    top_level = None if outer else run.names_in(frame)
    for (key, question), old in record.reads.items():
        if (
            key is frame
            and top_level is not None
            and type(question) is str
            and top_level.get(question) is old
        ):
            continue  # This shortcut settles nearly every read.
        start = _at_depth(frame, key) if isinstance(key, int) else key
        if start is None:
            return None
        new = _ask(run, outer, start, question)
        if new is old:
            continue
        if not (old and new and (old.certain, old.rebound) == (new.certain, new.rebound)):
            return None
        if (old.span is None) != (new.span is None) or not same(old.value, new.value):
            return None
        if old.span and new.span and old.span != new.span:
            moved[old.span] = new.span
    return RecordUse(record, moved)


def run_unit(
    run: OuterScopes,
    outer: Unit | None,
    frame: Frame,
    fragment: Fragment,
    name: str,
    compute: Callable[[Unit], Value],
    context: Value = None,
) -> RecordUse:
    """Return the record of `compute`, from the cache if all that it read from `frame` is unchanged."""
    key = fragment.lineage, frame.key
    cached = run.memo.get(key)
    if cached and cached.context is not context and not same(cached.context, context):
        cached = None
    use = _revalidate(cached, run, outer, frame) if cached and cached.source is fragment else None
    if use is None:
        run.checkpoint()
        run.analysed.append(name)
        record = run.memo[key] = Record(key, context, replay_log=cached and cached.replay_log)
        try:
            record.output = compute(Unit(run, outer, record, frame))
        except Cancelled:
            raise
        except Exception:
            record.findings.clear()
            record.replay_log, record.failure = None, Failure(name, traceback.format_exc())
        record.source = fragment if record.is_reusable else None
        use = RecordUse(record, {})
    if outer:
        outer.record.inner.append(use)
    return use
