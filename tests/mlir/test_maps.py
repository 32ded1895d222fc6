"""The cases of `maps.md`, the rules' examples, the 2018 form's fix, and limits."""

import random

import pytest

from ir_parser import Severity
from ir_parser.mlir import document
from ir_parser.syntax.text import Text
from ir_parser.workspace import RULES
from ir_parser.workspace.mlir import MlirAnalysis, migrate
from oracles import real_mlir
from support.mlir_suite import CASES, claims, diagnostics

MLIR_RULES = {code: rule for code, rule in RULES.items() if rule.language == "mlir"}
REWRITTEN = {
    "(i, j)[s0] -> (i + s0, j)": "affine_map<(i, j)[s0] -> (i + s0, j)>",
    "(i) -> (floordiv((i + 1), 2))": "affine_map<(i) -> ((i + 1) floordiv 2)>",
    "(i) : (floordiv(i, 2) >= 0)": "affine_set<(i) : (i floordiv 2 >= 0)>",
    "(i)[n] -> (floordiv(i + 1,n * 2))": "affine_map<(i)[n] -> ((i + 1) floordiv (n * 2))>",
    "(i) -> (3 * ceildiv(i, 4), -floordiv(i, 2))": "affine_map<(i) -> (3 * (i ceildiv 4), -(i floordiv 2))>",
    "(i) -> (floordiv(ceildiv(i, 2), floordiv(9, 2)))": (
        "affine_map<(i) -> ((i ceildiv 2) floordiv (9 floordiv 2))>"
    ),
    "(i) -> (floordiv(i, // why\n 2))": "affine_map<(i) -> (i floordiv  // why\n 2)>",
    "affine_map<(i) -> (ceildiv(-i, 2) + 1)>": "affine_map<(i) -> (-i ceildiv 2 + 1)>",
}


def codes(source):
    return [item.code for item in diagnostics(source)]


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_what_it_claims(name):
    analysis = MlirAnalysis(Text(CASES[name]))
    found = sorted(analysis.diagnostics, key=lambda item: (item.range.start.line, item.code))
    claimed = sorted(claims(CASES[name]), key=lambda claim: (claim[0], claim[2]))
    assert [(item.range.start.line, item.severity, item.code) for item in found] == [c[:3] for c in claimed]
    for item, (*_, blamed, words) in zip(found, claimed, strict=True):
        assert blamed in ("", analysis.document.source(item.range)) and words in item.message


def test_mlir_rejects_the_cases_that_claim_an_error():
    outputs = real_mlir.printed([*CASES.values()])
    rejected = [name for name, output in zip(CASES, outputs, strict=True) if output is None]
    assert rejected == [name for name, source in CASES.items() if "// error:" in source]


@pytest.mark.parametrize("saved", [lambda s: s.replace("\n", "\r\n"), lambda s: "\ufeff" + s, str.rstrip])
def test_how_a_file_is_saved_changes_nothing(saved):
    for source in CASES.values():
        assert [item.message for item in diagnostics(saved(source))] == [
            item.message for item in diagnostics(source)
        ]


@pytest.mark.parametrize("code", MLIR_RULES)
def test_the_example_breaks_its_rule_alone(code):
    assert codes(RULES[code].example) == [code]


def test_mlir_rejects_the_example_of_an_error_alone():
    outputs = real_mlir.printed([rule.example for rule in MLIR_RULES.values()])
    assert [text is None for text in outputs] == [r.severity is Severity.ERROR for r in MLIR_RULES.values()]


@pytest.mark.parametrize("old", REWRITTEN)
def test_the_2018_form_is_rewritten(old):
    migrated = migrate(Text(f"#a = {old}"), {})
    assert (migrated.text.source, migrated.diagnostics) == (f"#a = {REWRITTEN[old]}", ())


def test_rewriting_keeps_the_meaning():
    rng = random.Random(1)

    def old(depth, name="i"):
        forms = (
            "floordiv({}, {})",
            "ceildiv({},{})",
            "{} * {}",
            "{} mod {}",
            "{} - {}",
            "-{} + {}",
            "({}) * ({})",
        )
        return (
            rng.choice(forms).format(old(depth - 1, name), old(rng.randrange(depth), "n")) if depth else name
        )

    for _ in range(300):
        text = Text(f"#a = (i)[n] -> ({old(4)})")
        before, after = MlirAnalysis(text), migrate(text, {})
        assert all(item.severity is not Severity.ERROR for item in after.diagnostics), text.source
        (written,), (rewritten,) = (each.document.pieces[0][1].maps for each in (before, after))
        assert written.terms == rewritten.terms, text.source


def test_mlir_accepts_what_is_rewritten():
    assert all(real_mlir.printed([f"#a = {new}" for new in REWRITTEN.values()]))


@pytest.mark.parametrize("old", ["(i) -> (i) size (4)", "(i) -> (k)", "(i) -> (i +)"])
def test_a_map_without_an_equal_today_is_left(old):
    text = Text(f"#a = {old}")
    assert migrate(text, {}).text is text


def test_the_header_of_a_dump_starts_a_section():
    dump = "// -----// IR Dump After CSE (cse) //----- //\n#map = affine_map<(i) -> (i)>\n"
    assert codes(dump * 2) == []


def test_an_operation_may_put_an_equals_sign_after_an_alias():
    assert codes("#v = 1\nllvm.intr.dbg.value #v = %a : i32\nllvm.intr.dbg.value\n  #v = %b : i32") == []


@pytest.mark.parametrize(
    "value",
    [
        "affine_map<(i) -> (" + "(" * 5000 + "i" + ")" * 5000 + ")>",
        "affine_map<(i) -> (" + "-" * 5000 + "i)>",
        "affine_map<(i)[n] -> (i" + " * n + 1" * 5000 + ")>",
        "[" * 5000,
        "memref<1x" * 5000,
        "#a.b<" * 5000,
    ],
    ids=lambda value: value[:24],
)
def test_a_limit_costs_one_line(value):
    assert codes(f"#a = {value}\n#b = [#a, #c]") == ["limit", "undefined-alias"]


def test_only_so_many_lines_are_read(monkeypatch):
    monkeypatch.setattr(document, "MOST_LINES", 2)
    assert codes("#a = #b\n\n#c = #d\n") == ["undefined-alias", "limit"]


def test_a_literal_of_any_length_is_one_error():
    assert codes("#a = affine_map<() -> (" + "9" * 10_000 + ")>") == ["affine-syntax"]
