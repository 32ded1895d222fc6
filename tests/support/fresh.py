"""Compares an analysis that followed edits with a fresh analysis of the same text."""

import random
from contextlib import contextmanager, suppress

import pytest

from ir_parser import Position, Text, analyze
from ir_parser.ir.node import walk
from ir_parser.ir.stmt import IRModule
from ir_parser.syntax import fragments
from ir_parser.workspace import Cancelled, Workspace
from ir_parser.workspace.positions import locate
from support.generators.edits import versions


def meaning(analysis):
    """Return all that an analysis says of its text."""
    assert analysis.failures == ()
    lines = enumerate(analysis.text.lines)
    starts = (
        Position(line, column)
        for line, text in lines
        for column, character in enumerate(text)
        if character.isalpha() and not text[column - 1 : column].isalnum()
    )
    return analysis.diagnostics, [analysis.symbol_at(position) for position in starts]


@contextmanager
def long_from(lines):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fragments, "LONG", lines)
        yield


def outcome(analysis):
    """Return what an analysis says, and the IR that it built."""
    roots = [
        function
        for script in analysis.scripts
        for function in (script.functions.values() if isinstance(script, IRModule) else [script])
    ]
    nodes = [
        (type(node), getattr(node, "name", None), str(getattr(node, "ty", "")).partition("(")[0], place)
        for node in walk(roots)
        for place in [locate(analysis._run, node.span)]
    ]
    return meaning(analysis), nodes


def assert_fresh(analysis):
    with long_from(10**9):
        assert outcome(analysis) == outcome(analyze(analysis.text.source)), analysis.text.source


def follow_edits(seed, source, steps=10):
    """Edit the source at random, cancel some of the analyses, and check that each other one is fresh."""
    rng, workspace = random.Random(seed), Workspace()
    for version in versions(source, rng, steps):
        if rng.random() < 0.2:
            polls = iter(range(rng.randrange(12)))
            with suppress(Cancelled):
                workspace.analyze(0, Text(version), cancelled=lambda polls=polls: next(polls, None) is None)
        else:
            assert_fresh(workspace.analyze(0, Text(version)))
