"""The deep tier: runs with example values, deep checks, their caches, and diagnostics that follow edits."""

import random
from contextlib import suppress
from itertools import count

import pytest

from ir_parser import analyze
from ir_parser.checks.tir.rules import OUT_OF_BOUNDS
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.printer import show
from ir_parser.script.python import definitions
from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, Cancelled, Workspace, examples
from ir_parser.workspace.deep import tier
from support.generators.edits import versions

SOURCE = """\
from tvm.script import ir as I
from tvm.script import tirx as T


def make(rows, label=None):
    @T.prim_func
    def built(A: T.Buffer((rows,))):
        A[0] = 1.0
        A[3] = 2.0

    return built


@I.ir_module
class Module:
    @T.prim_func
    def first(A: T.Buffer((8,))):
        A[0] = 3.0

    @T.prim_func
    def second(A: T.Buffer((13,))):
        A[0] = 4.0


make(3)
"""
WITNESS_LINE = 8


@pytest.fixture
def checked(monkeypatch):
    """Add a deep check that reports an extent of 13, and return the names and extents that it has seen."""
    seen = []

    def check(script, parser):
        for buffer in script.params:
            if shape := getattr(buffer.ty, "shape", None):
                seen.append((script.name, show(shape[0])))
                if show(shape[0]) == "13":
                    yield Finding(OUT_OF_BOUNDS, "unlucky", buffer.span)

    monkeypatch.setattr(tier, "DEEP_CHECKS", [check])
    return seen


def lines(diagnostics):
    return [item.range.start.line for item in diagnostics]


def settled(workspace, source):
    return workspace.analyze(0, Text(source)).diagnostics


def test_deep_work_waits_until_it_is_asked_for(checked):
    analysis = Workspace().analyze(0, Text(SOURCE))
    assert (analysis.diagnostics_so_far, analysis.is_complete, checked) == ((), False, [])
    assert lines(analysis.diagnostics) == [WITNESS_LINE, 20]
    assert analysis.diagnostics_so_far == analysis.diagnostics


def test_a_deep_check_sees_each_function_plain_and_with_example_values(checked):
    found = analyze(SOURCE.replace("make(3)", "make(13)").replace(", label=None", "")).diagnostics
    assert [item.message for item in found] == [
        "unlucky (with rows = 13 from the call on line 25)",
        "unlucky",
    ]
    assert sorted(name for name, _ in checked) == ["built", "built", "first", "second"]


@pytest.mark.parametrize(
    ("old", "new", "again"),
    [
        ("def make", "\n\ndef make", []),
        ("A[0] = 3.0", "A[1] = 3.0", ["first"]),
        ("make(3)", "make(2)", ["built"]),
        ("make(3)", "make(3, 'unused')", []),
        ("A[0] = 1.0", "A[1] = 1.0", ["built", "built"]),
    ],
)
def test_an_edit_checks_again_only_what_it_changed(checked, old, new, again):
    workspace, edited = Workspace(), SOURCE.replace(old, new)
    settled(workspace, SOURCE)
    checked.clear()
    found = settled(workspace, edited)
    assert [name for name, _ in checked] == again
    assert found == analyze(edited).diagnostics


def test_a_deep_check_reads_let_comments_and_runs_again_when_they_change(monkeypatch):
    seen = []

    def check(script, parser):
        seen.append(parser.run.examples.of_name(parser, "n"))
        return ()

    monkeypatch.setattr(tier, "DEEP_CHECKS", [check])
    workspace, source = (
        Workspace(),
        "from tvm.script import tirx as T\n@T.prim_func\ndef f(n: T.int32): pass\n",
    )
    for comment in ("n=4", "n=4, other=1", "n=5"):
        settled(workspace, f"# ir-lsp: let {comment}\n{source}")
    assert seen == [4, 5]


def test_a_deep_check_that_fails_costs_its_own_result_alone(monkeypatch):
    monkeypatch.setattr(tier, "DEEP_CHECKS", [lambda script, _: [1 / 0] if script.name == "first" else []])
    analysis = analyze(SOURCE)
    assert [failure.function for failure in analysis.failures] == ["first"]
    assert lines(analysis.diagnostics) == [WITNESS_LINE]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([("A[0] = 1.0", "A[0] = (1.0 +")], WITNESS_LINE),
        ([("        A[0] = 1.0\n", "")], WITNESS_LINE - 1),
        ([("def make", "\n\ndef make"), ("make(3)", "make(4)")], WITNESS_LINE + 2),
        ([("A[3] = 2.0", "A[3] = 2.5")], None),
    ],
)
def test_earlier_deep_diagnostics_follow_the_text_unless_their_line_is_edited(edits, expected):
    workspace, source = Workspace(), SOURCE
    settled(workspace, source)
    for old, new in edits:
        source = source.replace(old, new)
    for shift in range(2):
        found = workspace.analyze(0, Text("\n" * shift + source)).diagnostics_so_far
        kept = [item for item in found if item.code == "out-of-bounds"]
        assert lines(kept) == ([] if expected is None else [expected + shift])
        declaration = source[: source.index("def built")].count("\n") + shift
        assert all(note.location.range.start.line == declaration for item in kept for note in item.related)


def test_earlier_deep_diagnostics_outlast_a_change_of_release():
    workspace = Workspace()
    found = settled(workspace, SOURCE)
    assert workspace.analyze(0, Text(SOURCE), options=AnalysisOptions("0.26")).diagnostics_so_far == found


def test_several_sets_of_values_each_get_a_run_and_a_mistake_is_reported_once(monkeypatch):
    monkeypatch.setattr(examples, "MOST_SETS_UNASKED", 3)
    analysis = analyze(SOURCE.replace("make(3)", "make(8)\nmake(8)\nmake(3)\nmake(2)\nmake(1)"))
    runs = analysis.example_runs(WITNESS_LINE)
    assert [show(run.scripts[0].params[0].ty.shape[0]) for run in runs] == ["8", "3", "2"]
    assert runs[1].values_at(WITNESS_LINE)["rows"] == (3, "call on line 27", True)
    [found] = analysis.diagnostics
    assert found.message.endswith("(with rows = 3 from the call on line 27)")


def test_the_missing_values_are_those_that_a_script_depends_on():
    def missing(source):
        return [run.missing_at(WITNESS_LINE) for run in analyze(source).example_runs(WITNESS_LINE)]

    assert missing(SOURCE) == [[]]
    assert missing(SOURCE.replace("make(3)", "")) == [["rows"]]
    assert missing(SOURCE.replace("make(3)", "make(len(input()), 'label')")) == [["rows"]]
    assert analyze(SOURCE).example_runs(0) == []


def test_a_let_comment_reaches_an_unknown_argument_and_an_unknown_global():
    for old, new in (("make(3)", "make(N)"), ("(rows,)", "(N,)")):
        source = SOURCE.replace(old, new).replace("\n\n\ndef", "\nN = int(input())\n# ir-lsp: let N=2\ndef")
        assert lines(analyze(source).diagnostics) == [WITNESS_LINE]


@pytest.mark.parametrize("seed", range(4))
def test_the_settled_result_equals_a_fresh_analysis_however_deep_work_was_interrupted(checked, seed):
    rng, workspace = random.Random(seed), Workspace()
    padding = "".join(
        f"        A[0] = {number}.5\n" for number in range(60 * (seed % 2))
    )  # Long enough to replay.
    for source in versions(
        SOURCE.replace("        A[3]", padding + "        A[3]"), rng, 15 if padding else 40
    ):
        analysis = workspace.analyze(0, Text(source.replace("make(3)", f"make({rng.choice([2, 3, 13])})")))
        for item in analysis.diagnostics_so_far:
            assert item.range.end.line < len(analysis.text.lines)
        polls, patience = count(), rng.choice([0, rng.randrange(30), 10**9, 10**9])
        try:
            analysis.run_deep_tier(lambda: next(polls) >= patience)  # noqa: B023 (it is called at once)
        except Cancelled:
            assert not analysis.is_complete
            if rng.random() < 0.5:
                continue
        assert analysis.diagnostics == analyze(analysis.text.source).diagnostics
        assert analysis.failures == ()


def test_the_deep_tier_can_be_cancelled_at_any_pause():
    expected = analyze(SOURCE).diagnostics
    for patience in count():
        analysis, polls = Workspace().analyze(0, Text(SOURCE)), iter(range(patience))
        with suppress(Cancelled):
            analysis.run_deep_tier(lambda polls=polls: next(polls, None) is None)
            break
        assert analysis.diagnostics == expected
    assert patience > 3


def test_a_very_long_function_is_searched_for_bugs_in_the_deep_tier(monkeypatch):
    source = SOURCE.replace("A[0] = 3.0", "A[8] = 3.0")
    expected = analyze(source).diagnostics
    monkeypatch.setattr(definitions, "VERY_LONG", 3)
    analysis = Workspace().analyze(0, Text(source))
    assert analysis.diagnostics_so_far == ()
    assert analysis.diagnostics == expected
    assert len(expected) == 2
