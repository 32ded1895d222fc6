"""Runs each replayed step again and compares. `conftest.py` switches this on for every test.

After a run that replayed steps, the same syntax tree is analysed with an empty cache, so every step really
runs. Each replayed step must leave the same state in both runs. The state is read by reflection, so the
comparison also covers fields that replay knows nothing of. The first run's results are left untouched.
"""

import ast
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from operator import is_

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Rule
from ir_parser.ir.fields import Variable
from ir_parser.ir.span import Origin, Span
from ir_parser.script import parser as parser_module
from ir_parser.script.frames import Frame
from ir_parser.script.incremental.recorder import Recorder
from ir_parser.script.parser import Builtin, Examples
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.run import Run
from ir_parser.syntax.fragments import Fragment

# These fields hold replay's own records, caches, or objects that are described separately.
_SKIPPED = {
    *("run", "language", "handlers", "replay", "unit", "builder", "budget", "record"),
    *("outer", "owner", "step_reads", "_start", "_subjects", "top_level", "trackers", "function", "scopes"),
    *("dataflow", "serial", "key", "replay_log", "reads", "source", "context", "occurrences", "inner"),
}
_UNDESCRIBED = ("memo", "statements")
_MOST_STEPS = 300
"""Only this many steps of one run are compared, which keeps the tests of huge files quick."""


class ReplayMismatch(AssertionError):
    """A replayed step left another state than running it does."""


def _parts(parser):
    """Return the objects whose fields a step can change, by name."""
    unit, builder = parser.unit, parser.builder
    parts = {"parser": parser, "unit": unit, "record": unit.record, "frame": parser.frame}
    parts |= {"budget": parser.budget, "builder": builder, "dataflow": getattr(builder, "dataflow", None)}
    parts |= {f"scopes[{depth}]": scope for depth, scope in enumerate(getattr(builder, "scopes", ()))}
    return {name: part for name, part in parts.items() if part is not None}


def _fields(subject):
    names = [field.name for field in fields(subject)] if is_dataclass(subject) else vars(subject)
    return {name: getattr(subject, name) for name in names}


def _state(parser):
    return {
        f"{part}.{name}": value.copy() if type(value) in (list, dict, set) else value
        for part, subject in _parts(parser).items()
        for name, value in _fields(subject).items()
        if name not in _SKIPPED
    }


def _difference(old, new):
    """Return what was added to a container, or the new value of anything else."""
    if type(old) is type(new) is list and len(old) <= len(new) and all(map(is_, old, new)):
        return new[len(old) :]
    if type(old) is type(new) is dict:
        return {key: value for key, value in new.items() if key not in old or old[key] is not value}
    return new


class _Describer:
    """Turns objects into plain data. Variables are numbered, so two alike ones stay distinct."""

    def __init__(self):
        self.skipped = _UNDESCRIBED
        self._numbers = {}

    def __call__(self, value, seen):
        if value is None or isinstance(value, Enum | Entry | Rule | Builtin | type | str | bytes):
            return value
        if isinstance(value, int | float | complex | range):
            return repr(value)
        if isinstance(value, Span):
            return self(value.origin, seen), _position(value.node)
        if isinstance(value, Origin):
            return value.lineage, value.reach, self(value.call, seen), value.callee
        if isinstance(value, Fragment):
            return value.lineage
        if isinstance(value, ast.AST):
            return type(value), _position(value)
        if isinstance(value, Frame):
            return "frame", self(value.span, seen)
        if isinstance(value, dict):
            return [self(item, seen) for item in value.items()]
        if isinstance(value, tuple | list):
            return [self(item, seen) for item in value]
        if isinstance(value, set | frozenset):
            return "set", len(value)
        if isinstance(value, partial):
            return self((value.func, value.args, value.keywords), seen)
        if not is_dataclass(value):
            return getattr(value, "__code__", type(value))
        return self._dataclass(value, seen)

    def _dataclass(self, value, seen):
        if id(value) not in seen:
            seen[id(value)] = type(value).__name__
            inner = {field.name: getattr(value, field.name) for field in fields(value)}
            described = {name: self(item, seen) for name, item in inner.items() if name not in self.skipped}
            if isinstance(value, Variable):
                described["number"] = self._numbers.setdefault(id(value), (len(self._numbers), value))[0]
            seen[id(value)] = type(value).__name__, described
        return seen[id(value)]


def _position(node):
    return tuple(getattr(node, name, None) for name in ast.stmt._attributes)


class _Pass:
    """Collects the effects of steps during one run."""

    def __init__(self, wanted=None):
        self.wanted = wanted
        self.effects = {}
        self._describe = _Describer()

    def observe(self, recorder, step, action):
        """Run `action`, which gives the step's result, and describe what it changed."""
        calls = tuple(each.step.part for each in recorder._running if each.step.part.startswith("call"))
        key = step.part, step.syntax, self._describe(recorder._parser.origin, {}), calls
        is_wanted = len(self.effects) < _MOST_STEPS if self.wanted is None else key in self.wanted
        if not is_wanted or key in self.effects:
            return action()
        parser, record = recorder._parser, recorder._parser.unit.record
        # The record keeps only the first of equal notes, so the step gets empty ones that are merged later.
        outer, record.occurrences, record.has_script = (record.occurrences, record.has_script), {}, False
        before = _state(parser)
        try:
            result = action()
            changes = {name: _difference(before.get(name), value) for name, value in _state(parser).items()}
        finally:
            noted = [(fragment.lineage, notes) for fragment, notes in record.occurrences.items()]
            has_script, (record.occurrences, record.has_script) = record.has_script, outer
            recorder._merge(noted, has_script)
        changes["occurrences"] = [list(notes.values()) for _, notes in noted]
        seen = {}
        self.effects[key] = {name: self._describe(value, seen) for name, value in changes.items()}
        # The statement around a TileLang header names the scope's variables, and always alike.
        self._describe.skipped = _UNDESCRIBED + (("name", "span") if isinstance(result, BuiltinScope) else ())
        self.effects[key]["result"] = self._describe(result, seen)
        self._describe.skipped = _UNDESCRIBED
        return result


_passes = []


def is_running_again():
    """Return whether the comparison's own run is under way, so that a test that counts work can skip it."""
    return bool(_passes) and _passes[-1].wanted is not None


class _ObservedRecorder(Recorder):
    def _enters(self, callee):
        return is_running_again() or super()._enters(callee)

    def _replay(self, step, effects):
        def replay():
            Recorder._replay(self, step, effects)
            return effects.result

        return _passes[-1].observe(self, step, replay) if _passes else replay()

    def _record(self, running, mode, action):
        record = partial(super()._record, running, mode, action)
        return _passes[-1].observe(self, running.step, record) if is_running_again() else record()


def _observed(execute, run, observer):
    _passes.append(observer)
    try:
        execute(run)
    finally:
        _passes.pop()
    return observer.effects


def _execute_and_compare(execute, run):
    replayed = _observed(execute, run, _Pass())
    if not replayed or type(run.examples) is not Examples:
        return
    fresh = Run(run.language, run.document, run.finder, {}, expects_edits=run.expects_edits)
    fresh.examples.needs_checks = False  # The checks run outside all steps.
    ran = _observed(execute, fresh, _Pass(replayed))
    for key, effects in replayed.items():
        (part, syntax, *_), expected = key, ran.get(key, {"result": "the step is not reached"})
        if wrong := [name for name in expected | effects if effects.get(name) != expected.get(name)]:
            name = wrong[0]
            raise ReplayMismatch(
                f"replaying `{ast.unparse(syntax).splitlines()[0]}` {part} left a wrong {', '.join(wrong)}\n"
                f"{_first_difference(effects.get(name), expected.get(name), name)}\n"
                f"{run.document.tree.text.source}"
            )


def _first_difference(a, b, path):
    if type(a) is type(b) and isinstance(a, list | tuple | dict) and len(a) == len(b):
        for key in a if isinstance(a, dict) else range(len(a)):
            if a[key] != b[key]:
                return _first_difference(a[key], b[key], f"{path}[{key!r}]")
    return f"{path} is {a!r:.600} after the replay, but {b!r:.600} after a run"


def install(patch):
    """Switch the comparison on, for as long as the `pytest.MonkeyPatch` lasts."""
    execute = Run.execute
    patch.setattr(parser_module, "Recorder", _ObservedRecorder)
    patch.setattr(Run, "execute", lambda run: _execute_and_compare(execute, run))
