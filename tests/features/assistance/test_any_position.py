"""Seeded: wherever a fixture is cut off, each feature answers, and the next analysis is none the worse."""

import random

import pytest

from ir_lsp.features.assistance import fixes
from ir_lsp.features.assistance.completion import complete
from ir_lsp.features.assistance.inlay_hints import inlay_hints
from ir_lsp.features.assistance.signature_help import signature_help
from ir_lsp.settings import INLAY_HINTS
from ir_parser import Position, Range, analyze
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from ir_parser.workspace.fixes import apply
from support.effort import scaled
from support.suites import CASES


@pytest.mark.parametrize("seed", range(scaled(1, 3)))
def test_features_answer_and_change_nothing(seed):
    chance = random.Random(seed)
    for case in chance.sample(CASES, scaled(20, 60)):
        workspace, cut = Workspace(), chance.randrange(len(case.source) // 2, len(case.source) + 1)
        rest = chance.choice(["", case.source[cut:], "\n" + case.source[cut:].partition("\n")[2]])
        text, (*above, typed) = Text(case.source[:cut] + rest), case.source[:cut].split("\n")
        analysis, position = workspace.analyze(None, text), Position(len(above), len(typed))
        if found := complete(analysis, position):
            assert found.range.start <= position <= found.range.end
            assert found.range.start.line == found.range.end.line
        if found := signature_help(analysis, position):
            assert all(found.label[part] for part in found.parameters)
        for hint in inlay_hints(analysis, range(len(text.lines)), INLAY_HINTS):
            assert hint.position.column <= len(text.line(hint.position.line))
        list(fixes.written_types(analysis, Range(Position(0, 0), position)))
        assert workspace.analyze(None, Text(case.source)).diagnostics == analyze(case.source).diagnostics


def test_every_fix_in_the_fixtures_removes_its_diagnostic():
    mended = 0
    for case in (case for case in CASES if any(case.markers("error", "warning")) and not case.files):
        analysis = analyze(case.source)
        for offer in fixes.remedies(analysis.diagnostics):
            left = [
                item.message for item in analyze(apply(analysis.text, offer.fix.edits).source).diagnostics
            ]
            before = [item.message for item in analysis.diagnostics]
            assert all(left.count(item.message) < before.count(item.message) for item in offer.mended), (
                case.name
            )
            mended += 1
    assert mended > 10
