"""An edit costs the pieces that it touches, and gives what a fresh analysis gives."""

import random

from ir_parser import Position, Range
from ir_parser.syntax.text import Text
from ir_parser.workspace.mlir import MlirAnalysis
from support.effort import scaled
from support.generators import affine_maps
from support.mlir_suite import CASES

TYPED = ("", "", "\n", "(", ")", "[", "{", ">", '"', ", ", "//", "\n// -----\n", "#a", " = ", "affine_map<")


def shape(analysis):
    return [(line, piece.length, piece.reach) for line, piece in analysis.document.pieces]


def test_any_edits_give_what_a_fresh_analysis_gives():
    rng = random.Random(1)
    for _ in range(scaled(20, 60)):
        analysis = MlirAnalysis(Text("".join(rng.sample([*CASES.values()], 3)) + affine_maps.use(rng)))
        for _ in range(12):
            text = analysis.text
            first = rng.randrange(len(text.lines))
            lines = first, min(first + rng.choice((0, 0, 0, 1, 3)), len(text.lines) - 1)
            ends = sorted(Position(line, rng.randrange(len(text.line(line)) + 1)) for line in lines)
            text = text.replace(Range(*ends), rng.choice((*TYPED, rng.choice(text.lines))))
            analysis, fresh = MlirAnalysis(text, previous=analysis), MlirAnalysis(text)
            assert (analysis.diagnostics, shape(analysis)) == (fresh.diagnostics, shape(fresh)), text.source


def test_an_open_bracket_in_a_long_function_costs_its_own_line():
    body = "".join(f"  %{n} = affine.apply affine_map<(i) -> (i + {n})>(%i)\n" for n in range(200))
    before = MlirAnalysis(Text(f"func.func @f(%i: index) {{\n{body}}}\n"))
    typed = "  %x = affine.apply affine_map<(i) -> ((\n"
    after = MlirAnalysis(before.text.replace(Range(Position(100, 0), Position(100, 0)), typed), {}, before)
    old = {piece for _, piece in before.document.pieces}
    # The line above had looked at this one, for a list of symbols.
    assert [line for line, piece in after.document.pieces if piece not in old] == [99, 100]
    assert [item.range.start.line for item in after.diagnostics] == [100]
