"""An edit costs what it changed, and its result is that of a fresh analysis."""

import random

import pytest

from ir_parser import Position, analyze
from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, Cancelled, Workspace
from support.effort import scaled
from support.fresh import meaning
from support.generators.edits import versions
from support.suites import CASES, IMPORTS

SOURCE = (
    IMPORTS
    + """
SIZE = 8
OTHER = 1


@T.macro
def clear(buffer):
    buffer[0] = 0.0


@T.prim_func
def first(A: T.Buffer((SIZE,))):
    A[0] = 1.0


@T.prim_func
def second(A: T.Buffer((4,))):
    clear(A)
    A[0] = missing


def test_host():
    rows = 2

    @I.ir_module
    class Module:
        @T.prim_func
        def caller(A: T.Buffer((rows,))):
            Module.callee(2.0)

        @T.prim_func
        def callee(x: T.float32):
            T.evaluate(3.0)

    @T.prim_func
    def inner(A: T.Buffer((rows,))):
        A[0] = 4.0
"""
)
SCRIPTS = {"clear", "first", "second", "caller", "callee", "inner"}


@pytest.mark.parametrize(
    ("old", "new", "analysed"),
    [
        ("A[0] = 1.0", "A[1] = 1.0", {"first"}),
        ("A[0] = 1.0", "A[0] = (1.0 +", {"first"}),
        ("A[0] = 1.0", "A[0] = 1.0\n    A[1] = 2.0", {"first"}),
        ("T.evaluate(3.0)", "T.evaluate(3.0)\n            T.evaluate(0)", {"callee"}),
        ("Module.callee(2.0)", "Module.callee(T.", {"caller"}),
        ("A[0] = 4.0", "A[0, 0] = 4.0", {"inner"}),
        ("buffer[0] = 0.0", "buffer[0, 0] = 0.0", {"clear", "second"}),
        ("SIZE = 8", "SIZE = 16", {"first"}),
        ("SIZE = 8", "\n\nSIZE  = 4 + 4", set()),
        ("OTHER = 1", "OTHER = 2", set()),
        ("OTHER = 1", "missing = 2", {"second"}),
        ("OTHER = 1", "missinq = 2", {"second"}),
        ("rows = 2", "rows = 3", {"caller", "inner"}),
        ("rows = 2", "unused = 0\n    rows = 2", set()),
    ],
)
def test_an_edit_reanalyses_only_what_it_can_change(old, new, analysed):
    workspace, edited = Workspace(), SOURCE.replace(old, new)
    assert set(workspace.analyze(0, Text(SOURCE)).analysed) >= SCRIPTS
    analysis = workspace.analyze(0, Text(edited))
    assert set(analysis.analysed) & SCRIPTS == analysed
    assert meaning(analysis) == meaning(analyze(edited))


def test_an_analysis_is_reused_until_its_text_settings_or_imports_change(tmp_path):
    workspace, path, text = (
        Workspace(),
        tmp_path / "main.py",
        Text(SOURCE.replace("SIZE = 8", "from sizes import SIZE")),
    )
    first = workspace.analyze(0, text, path=path)
    assert workspace.analyze(0, text, path=path) is first
    (tmp_path / "sizes.py").write_text("SIZE = 2\n")
    second = workspace.analyze(0, text, path=path)
    assert [*second.imports] == [tmp_path / "sizes.py"]
    before, options = second.diagnostics, AnalysisOptions(rules={"undefined-name": None})
    assert workspace.analyze(0, text, path=path, options=options).diagnostics != before


FACTORIES = (
    IMPORTS
    + """
def wide(rows=4, columns=2):
    @T.prim_func
    def f(A: T.Buffer((rows, columns))):
        A[0, 0] = 1.0


def narrow(rows):
    @T.prim_func
    def g(A: T.Buffer((rows,))):
        A[0] = 1.0


narrow(3)
"""
)


def test_example_values_follow_edits():
    workspace, source = Workspace(), FACTORIES
    edits = [("1.0", "2.0"), ("rows=4", "rows=5"), ("narrow(3)", "narrow(6)"), ("2.0", "3.0")]
    edits += [("def narrow", "# ir-lsp: let rows=7\ndef narrow"), ("rows=7", "rows=8"), ("rows=8", "other=8")]
    shapes = []
    for old, new in edits:
        source = source.replace(old, new)
        analysis, fresh = workspace.analyze(0, Text(source)), analyze(source)
        places = [Position(line, 8) for line, text in enumerate(analysis.text.lines) if "A[0" in text]
        found = [analysis.example_at(place) for place in (*places, places[1])]
        assert found == [fresh.example_at(place) for place in (*places, places[1])]
        shapes.append([[example.value for example in symbol.examples.values()] for symbol in found[:2]])
    assert [narrow for _, (narrow,) in shapes] == [3, 3, 6, 6, 7, 8, 6]
    assert [wide for wide, _ in shapes[:2]] == [[4, 2], [5, 2]]


def test_witnesses_from_example_values_follow_edits():
    workspace, source = Workspace(), FACTORIES.replace("A[0] = ", "A[3] = ")
    edits = [("1.0", "2.0"), ("narrow(3)", "narrow(4)"), ("A[0, 0]", "A[3, 2]"), ("columns=2", "columns=3")]
    edits += [("narrow(4)", "N = 2\nnarrow(N)"), ("def wide", "\n\ndef wide"), ("N = 2", "N = 9")]
    counts = []
    for old, new in edits:
        source = source.replace(old, new)
        found = workspace.analyze(0, Text(source)).diagnostics
        assert found == analyze(source).diagnostics
        counts.append(sum(item.code == "out-of-bounds" for item in found))
    assert counts == [1, 0, 1, 0, 1, 1, 0]


def test_a_long_factory_is_tried_only_with_stated_values():
    def codes(source):
        return [item.code for item in analyze(source).diagnostics]

    source = FACTORIES.replace("A[0] = 1.0\n", "A[3] = 1.0\n" + "        A[0] = 0.0\n" * 500)
    assert codes(source) == []
    assert codes(source.replace("def narrow", "# ir-lsp: let rows=3\ndef narrow")) == ["out-of-bounds"]


def test_cancelled_work_is_kept():
    workspace, polls = Workspace(), iter(range(10))
    with pytest.raises(Cancelled):
        workspace.analyze(0, Text(SOURCE), cancelled=lambda: next(polls, None) is None)
    analysis = workspace.analyze(0, Text(SOURCE))
    assert "first" not in analysis.analysed
    assert meaning(analysis) == meaning(analyze(SOURCE))


def test_a_changed_import_reanalyses_its_readers(tmp_path):
    workspace, sizes, path = Workspace(), tmp_path / "sizes.py", tmp_path / "main.py"
    text = Text(SOURCE.replace("SIZE = 8", "from sizes import SIZE").replace("(SIZE,)", "SIZE"))

    def outcome():
        analysis = workspace.analyze(0, text, path=path)
        return set(analysis.analysed) & SCRIPTS, [item.code for item in analysis.diagnostics]

    assert outcome() == (SCRIPTS, ["undefined-name"])
    sizes.write_text("SIZE = (2, 2)\n")
    assert outcome() == ({"first"}, ["index-count", "undefined-name"])
    workspace.overlay(sizes, Text("# moved\nSIZE = (2, 2)\n"))
    assert outcome() == (set(), ["index-count", "undefined-name"])
    workspace.overlay(sizes, Text("SIZE = (2,)\n"))
    assert outcome() == ({"first"}, ["undefined-name"])


@pytest.mark.parametrize("seed", range(scaled(4, 30)))
def test_any_edits_end_in_a_fresh_analysis(seed):
    rng, workspace = random.Random(seed), Workspace()
    pieces = [case.source for case in rng.sample(CASES, 3) if "__future__" not in case.source]
    joined = "\n".join([SOURCE, *pieces] if seed % 2 else [*pieces, SOURCE])
    for step, source in enumerate(versions(joined, rng, 12)):
        analysis, fresh = workspace.analyze(0, Text(source)), analyze(source)
        assert (analysis.diagnostics, analysis.failures) == (fresh.diagnostics, ()), source
        if step % 4 == 3:
            assert meaning(analysis) == meaning(fresh), source
