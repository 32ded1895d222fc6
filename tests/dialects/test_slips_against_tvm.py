"""Seeded slips in our own valid programs: an error only where TVM rejects one, and for most that it does."""

import random
import zlib

from ir_parser import Severity, analyze
from oracles import real_tvm
from support.effort import scaled
from support.generators.slips import slip
from support.recall import assert_misses
from support.suites import valid_programs

# TVM parses a factory's script only if it is called, and a macro only where it is expanded.
NEVER_PARSED = ("parametrize", "BasePyModule", "def uncalled")
PROGRAMS = [source for source in valid_programs() if not any(sign in source for sign in NEVER_PARSED)]


def compare(source):
    """Return whether TVM rejects the source, and whether we do."""
    verdict, analysis = real_tvm.run(source), analyze(source)
    assert analysis.failures == (), source
    errors = [item.message for item in analysis.diagnostics if item.severity is Severity.ERROR]
    assert not (errors and verdict.accepted), f"{errors}\n{source}"
    return not verdict.accepted, bool(errors)


def test_agreement():
    # A program's slips depend on its text alone, so a new case in a suite leaves the others' slips alone.
    chosen = [source for source in PROGRAMS if zlib.crc32(source.encode()) % scaled(6, 1) == 0]
    outcomes = [compare(slip(source, random.Random(source))) for source in chosen]
    outcomes += [compare(slip(source, random.Random(source * 2))) for source in scaled([], chosen)]
    caught = [ours for theirs, ours in outcomes if theirs]
    assert len(outcomes) / 3 < len(caught) < len(outcomes)
    # The suites keep growing, so this limit grows with them.
    assert_misses(caught, 2 + len(caught) // 50)
