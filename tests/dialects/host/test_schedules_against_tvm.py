"""Random sequences of primitives give the same blocks, loops and extents here as in TVM."""

import importlib
import inspect
from collections import Counter

import pytest

from ir_parser import Severity, analyze
from ir_parser.catalog.releases.changes import SCHEDULE_METHODS
from ir_parser.dialects.host.values import StepResult
from ir_parser.dialects.schedule.nest import buffers_of
from ir_parser.dialects.schedule.step import PRIMITIVES
from oracles.tools import TOOLS
from support.effort import scaled
from support.generators.schedules import random_schedule


def errors(analysis):
    assert not analysis.failures, analysis.failures[0].traceback
    return [each for each in analysis.diagnostics_so_far if each.severity is Severity.ERROR]


def nests_by_line(analysis):
    noted = analysis.host._noted(range(len(analysis.text.lines)))
    steps = ((where, value) for where, [(_, value), *_] in noted.items() if isinstance(value, StepResult))
    return {where.start.line: step.nest for where, step in steps if not step.is_query}


def disagreements(nest, real, tally):
    """Yield what the model claims and TVM contradicts. Count how much of the function it claims to know."""
    names = [block.name.text for block in nest.blocks[1:]]
    if nest.has_all_blocks and sorted(names) != sorted(name for name, *_ in real):
        yield "blocks", names, [name for name, *_ in real]
    for name, loops, *sides in real:
        tally["blocks"] += 1
        if names.count(name) != 1 or [each[0] for each in real].count(name) != 1:
            continue
        block = nest.blocks[1 + names.index(name)]
        for ours, theirs in zip((block.reads, block.writes), sides, strict=True):
            if ours is not None and [buffer.name.text for buffer in buffers_of(ours)] != theirs:
                yield name, [buffer.name.text for buffer in buffers_of(ours)], theirs
        ours = nest.loops_around(block)
        if any(loop.is_gap for loop in ours):
            continue
        claimed = [
            (
                loop.name,
                loop.extent if isinstance(loop.extent, int) else extent,
                loop.kind.value if loop.kind else kind,
            )
            for loop, (_, extent, kind) in zip(ours, loops, strict=False)
        ]
        tally["known"] += all(isinstance(loop.extent, int) for loop in ours)
        if claimed != loops or len(ours) != len(loops):
            yield name, [(loop.name, loop.extent) for loop in ours], loops


def compare(lines, states, rejected, tally):
    analysis = analyze("\n".join(lines))
    yield from ((error.range.start.line, error.message) for error in errors(analysis))
    nests = nests_by_line(analysis)
    for line, real in states.items():
        tally["steps"] += 1
        yield from ((line, *found) for found in disagreements(nests[line], real, tally))
    for before, step in rejected[:3]:
        tally["rejected"] += 1
        tally["caught"] += bool(errors(analyze("\n".join([*lines[:before], step]))))


def test_random_schedules_agree_with_tvm():
    verdicts, tally = (
        [TOOLS["tvm"].call(random_schedule, seed, 22) for seed in range(scaled(12, 200))],
        Counter(),
    )
    # TVM crashes on a few of the steps that it should reject.
    survivors = [verdict.detail for verdict in verdicts if verdict.accepted]
    assert len(survivors) > 0.8 * len(verdicts)
    for lines, states, rejected in survivors:
        assert not list(compare(lines, states, rejected, tally)), "\n".join(lines)
    print(f"{len(survivors)} schedules: {dict(tally)}")
    # A model that knew nothing would agree too.
    assert tally["known"] > 0.5 * tally["blocks"] and tally["caught"] > 0.6 * tally["rejected"], tally


def real_signatures():
    Schedule = pytest.importorskip("tvm.s_tir").Schedule
    methods = {
        name: each for name, each in vars(Schedule).items() if inspect.isfunction(each) and name[0] != "_"
    }
    return {
        name: [
            (each.name, each.kind.name, None if each.default is each.empty else repr(each.default))
            for each in list(inspect.signature(method).parameters.values())[1:]
        ]
        for name, method in methods.items()
    }


def test_each_primitive_has_a_row_with_its_signature():
    importlib.import_module("ir_parser.dialects.host.schedules")
    ours = {
        name: [(each.name, each.kind.name, each.default) for each in row.signature.parameters]
        for name, row in PRIMITIVES.items()
        if name not in SCHEDULE_METHODS
    }
    assert ours == real_signatures()
