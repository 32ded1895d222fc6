"""Nothing from before an edit passes for current: not an analysis, and not a host constant."""

import pytest

from ir_parser import Position
from ir_parser.script.values import same
from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, OutdatedAnalysis, Workspace
from support.suites import IMPORTS

SOURCE = (
    IMPORTS + 'N = 1\n@T.prim_func\ndef f(A: T.Buffer((8,), "int32")):\n    v = T.meta_var(N)\n    A[0] = j\n'
)
AT_V = Position(SOURCE.count("\n") - 2, 4)
EDITED = Text(SOURCE.replace("    v =", "    pass\n    v ="))


@pytest.mark.parametrize(
    "question",
    [
        lambda analysis: analysis.diagnostics,
        lambda analysis: analysis.scripts,
        lambda analysis: analysis.script_ranges,
        lambda analysis: analysis.find_scripts(),
        lambda analysis: analysis.symbol_at(AT_V),
        lambda analysis: analysis.example_at(AT_V),
        lambda analysis: analysis.path_at(AT_V),
    ],
)
def test_an_outdated_analysis_raises(question):
    workspace = Workspace()
    old = workspace.analyze(0, Text(SOURCE))
    question(workspace.analyze(0, EDITED))
    with pytest.raises(OutdatedAnalysis, match="analysed again"):
        question(old)


def test_a_script_of_an_outdated_analysis_gives_no_position():
    workspace = Workspace()
    (script,) = workspace.analyze(0, Text(SOURCE)).find_scripts()
    assert script.locate("<root>.body")
    workspace.analyze(0, EDITED)
    with pytest.raises(OutdatedAnalysis):
        script.locate("<root>.body")


def test_other_options_outdate_an_analysis_but_another_document_does_not():
    workspace, text = Workspace(), Text(SOURCE)
    analysis = workspace.analyze(0, text)
    workspace.analyze(1, EDITED)
    assert workspace.analyze(0, text) is analysis
    (mistake,) = (item for item in analysis.diagnostics if item.code == "undefined-name")
    workspace.analyze(0, text, options=AnalysisOptions("0.25"))
    assert mistake in analysis.diagnostics
    with pytest.raises(OutdatedAnalysis):
        analysis.symbol_at(AT_V)


def test_the_diff_command_may_name_one_file_twice(run, tmp_path):
    path = tmp_path / "two.py"
    path.write_text(IMPORTS + "".join(f"@T.prim_func\ndef f{n}():\n    T.evaluate({n})\n" for n in (1, 2)))
    result = run("diff", f"{path}::f1", f"{path}::f2")
    assert "T.evaluate(1)" in result.stdout and "T.evaluate(2)" in result.stdout


EQUAL_BUT_DISTINCT = [
    ("{1}", "{1.0}"),
    ("-0.0", "0.0"),
    ("range(0, 20, 30)", "range(0, 1)"),
    ("range(0)", "range(2, 2)"),
    ("slice(1, 2)", "slice(True, 2)"),
    ("{(1, 0.0): 2}", "{(1, -0.0): 2}"),
    ("frozenset([0])", "frozenset([False])"),
    ("complex(0.0, 0.0)", "complex(0.0, -0.0)"),
]


@pytest.mark.parametrize(("first", "second"), EQUAL_BUT_DISTINCT)
def test_equal_constants_may_not_be_the_same(first, second):
    assert eval(first) == eval(second)
    assert same(eval(first), eval(first)) and not same(eval(first), eval(second))


@pytest.mark.parametrize(("first", "second"), EQUAL_BUT_DISTINCT[:4])
def test_a_hover_follows_an_edit_to_an_equal_constant(first, second):
    workspace, at = Workspace(), Position(AT_V.line, len("    v = T.meta_var("))
    before, after = (
        workspace.analyze(0, Text(SOURCE.replace("N = 1", f"N = {value}"))).symbol_at(at)
        for value in (first, second)
    )
    assert (
        before
        != after
        == Workspace().analyze(0, Text(SOURCE.replace("N = 1", f"N = {second}"))).symbol_at(at)
    )
