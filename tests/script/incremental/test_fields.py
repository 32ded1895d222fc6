"""Replay must know every field that a step can change. See docs/development/incremental.md."""

from dataclasses import fields, is_dataclass

import pytest

from ir_parser import analyze
from ir_parser.script.incremental.hooks import ReplayableBuilder
from ir_parser.script.incremental.recorder import CONDITIONS, LOGS
from ir_parser.script.parser import Parser
from ir_parser.script.registry import BuiltinScope
from support.suites import IMPORTS, TILELANG_IMPORTS

# Each field that is not in `CONDITIONS` or `LOGS` stands here, under the reason why replay is right about it.
KNOWN = {
    "It is the same for all steps of a function, or follows from a condition.": [
        "run language handlers replay unit origin needed",
        "unit.run unit.outer unit.record unit.owner unit.top_level unit._start budget budget.total",
        "unit.record.key unit.record.context",
        "frame.parent frame.owner frame.span frame.token frame.key frame.closure frame.captured",
    ],
    "The recorder records it by itself, or keeps its own state in it.": [
        "builder foreign_builders budget.left frame.bindings frame.shadowable frame.serial",
        "unit.step_reads unit._subjects unit.record.findings unit.record.occurrences unit.record.has_script",
        "unit.record.reads unit.record.replay_log callers returned",
    ],
    "A step that reads or changes it is never replayed.": [
        "budget.limits_met budget.reported unit.record.inner unit.record.is_reusable",
        "frame.kind frame.advice frame.fix",
    ],
    "It changes only outside all steps.": [
        "templates unit.record.source unit.record.descendants unit.record.output unit.record.failure",
    ],
    "The `track` method of its builder deals with it.": [
        "Builder.function Builder.scopes Builder.trackers StatementScope.statements Graph.dataflow",
    ],
    "Only a step that is never replayed, or one that holds the whole header, reads it.": [
        "FunctionScope.decorator",
    ],
    "Steps read only its signature, or pass it on for example values.": ["ProgramScope.source"],
}
LISTED = {name for lines in KNOWN.values() for line in lines for name in line.split()}
SCRIPTS = (
    IMPORTS + "@T.prim_func\ndef f():\n    T.evaluate(1)\n@R.function\ndef g(x: R.Tensor):\n    return x\n",
    TILELANG_IMPORTS + "@T.prim_func\ndef f():\n    T.evaluate(1)\n",
)


def names(subject):
    return [field.name for field in fields(subject)] if is_dataclass(subject) else list(vars(subject))


def subclasses(kind):
    return {kind}.union(*map(subclasses, kind.__subclasses__()))


def uncompared(kind):
    """Return the fields that a dataclass itself declares and that snapshots leave out."""
    own = vars(kind).get("__annotations__", {})
    return {f"{kind.__name__}.{item.name}" for item in fields(kind) if not item.compare and item.name in own}


@pytest.fixture(scope="module")
def found():
    """Return the name of each field of the parser and the builders that no snapshot covers."""
    found, builders, execute = set(), set(), Parser._execute

    def spy(parser, statement):
        result = execute(parser, statement)
        parts = {"": parser, "unit.": parser.unit, "unit.record.": parser.unit.record}
        parts |= {"frame.": parser.frame, "budget.": parser.budget}
        if parser.builder is not None:
            builders.add(type(parser.builder))
            if not is_dataclass(parser.builder):
                parts[f"{type(parser.builder).__name__}."] = parser.builder
        found.update(prefix + name for prefix, part in parts.items() for name in names(part))
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parser, "_execute", spy)
        for script in SCRIPTS:
            assert analyze(script).failures == ()
    assert builders == subclasses(ReplayableBuilder) - {ReplayableBuilder}, "add a script to SCRIPTS"
    return found.union(*map(uncompared, filter(is_dataclass, builders | subclasses(BuiltinScope))))


def test_replay_knows_every_field(found):
    assert found - LISTED - {*CONDITIONS, *LOGS} == set()


def test_every_listed_field_exists(found):
    assert LISTED - found == set()
