"""Seeded slips in our own valid programs: an error only where TVM rejects one, and for most that it does."""

import random

import pytest

from ir_parser import Severity, analyze
from oracles import real_tvm
from support.generators.slips import slip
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


@pytest.mark.parametrize("seed", range(4))
def test_agreement(seed):
    rng = random.Random(seed)
    outcomes = [compare(slip(rng.choice(PROGRAMS), rng)) for _ in range(150)]
    caught = [ours for theirs, ours in outcomes if theirs]
    assert 50 < len(caught) < 140
    assert sum(caught) >= 0.85 * len(caught)
