"""The public entry point, on files as people save them and on files that are cut off or enormous."""

import random
from pathlib import Path

import pytest

from ir_lsp.features.assistance.hover import hover
from ir_lsp.features.navigation.definition import definition
from ir_parser import Position, analyze
from ir_parser.dialects.tir.handlers import function
from support.effort import scaled
from support.folders import EXAMPLES
from support.suites import CASES, IMPORTS, wrap

FAULTY = wrap("for größe in range(8):\n    A[größe] = 0.0\nB[größe] = 1\n")


def findings(source):
    analysis = analyze(source)
    assert analysis.failures == ()
    return [
        (
            item.code,
            item.range.start.line,
            analysis.text.line(item.range.start.line)[item.range.start.column : item.range.end.column],
        )
        for item in analysis.diagnostics
    ]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_the_examples_are_clean(path):
    analysis = analyze(path.read_text(encoding="utf-8"), path=path)
    assert analysis.scripts
    assert (analysis.diagnostics, analysis.failures) == ((), ())


@pytest.mark.parametrize(
    "source",
    [
        FAULTY,
        FAULTY.replace("\n", "\r\n"),
        FAULTY.replace("\n", "\r"),
        FAULTY.replace("    ", "\t"),
        FAULTY.replace("@T.prim_func", "\f@T.prim_func"),
        FAULTY.replace("A[größe]", 'T.evaluate("😀"); A[größe]'),
        FAULTY.rstrip(),
        "\ufeff" + FAULTY,
    ],
    ids=["clean", "crlf", "cr", "tabs", "form feed", "emoji", "no final newline", "bom"],
)
def test_the_way_a_file_is_saved_changes_nothing(source):
    assert findings(source) == [("index-count", 7, "A[größe]"), ("undefined-name", 8, "größe")]


def test_an_unknown_release_is_refused():
    with pytest.raises(ValueError, match=r"no catalog for TVM 0\.1"):
        analyze("", tvm_version="0.1")


def test_nothing_in_the_file_is_run(tmp_path):
    marker = tmp_path / "ran"
    write = f"open({str(marker)!r}, 'w')"
    (tmp_path / "neighbour.py").write_text(f"SIZE = 2\n{write}\n")
    source = f"from neighbour import SIZE\n{write}\n" + wrap(f"B[SIZE] = {write}\nB[0] = eval({write!r})\n")
    analysis = analyze(source, path=tmp_path / "main.py")
    assert list(analysis.imports) == [tmp_path / "neighbour.py"]
    assert not Path(marker).exists()


def test_an_internal_error_costs_one_function(monkeypatch):
    def failing(parser, definition, *rest):
        if definition.name == "kernel":
            raise RuntimeError("planted")
        return original(parser, definition, *rest)

    original = function.parse_function
    monkeypatch.setattr(function, "parse_function", failing)
    analysis = analyze(wrap("B[0] = one\n") + "@T.prim_func\ndef other():\n    T.evaluate(two)\n")
    assert [failure.function for failure in analysis.failures] == ["kernel"]
    assert [item.message for item in analysis.diagnostics] == [
        "`kernel` is not checked, as the analysis could not finish it",
        "`two` is not defined",
    ]


def test_a_fault_in_a_macro_is_related_to_its_place_in_the_body():
    (diagnostic,) = analyze(wrap("@T.inline\ndef clear(C):\n    C[0] = 0\nclear(A)\n")).diagnostics
    assert diagnostic.range.start.line == 9
    assert [(item.location.range.start.line, item.message) for item in diagnostic.related] == [
        (8, "in `clear`"),
        (5, "`A` is defined here"),
    ]


def test_users_text_in_a_path_stays_text():
    line = 'for i in T.serial(8, annotations={"`[x](y)`": n}):'
    shown = hover(analyze(wrap(f"{line}\n    B[i] = 0\n")), Position(6, 4 + line.rindex("n"))).markdown()
    assert shown.endswith('Path: `` <root>.body.annotations["`[x](y)`"] ``')


def test_users_text_in_a_hover_stays_text():
    source = wrap('for t in T.thread_binding(8, thread="[x](y) <b>"):\n    s = T.meta_var("```")\n')
    analysis = analyze(source)
    assert r"\[x\](y) \<b\>" in hover(analysis, Position(6, 8)).markdown()
    assert hover(analysis, Position(7, 8)).markdown().startswith("````python\n")


@pytest.mark.parametrize(
    "body",
    [
        "B[0] = " + " + ".join(["n"] * 2500),
        "y0 = T.meta_var(n)\n"
        + "".join(f"y{i + 1} = T.meta_var(y{i} + y{i})\n" for i in range(60))
        + "B[0:y60] = y60",
        "y0 = T.meta_var((1,))\n"
        + "".join(f"y{i + 1} = T.meta_var((y{i}, y{i}))\n" for i in range(60))
        + "z = y60\nB[0] = y60 == y59",
        "@T.inline\ndef twice(k):\n    if k > 0:\n        twice(k - 1)\n        twice(k - 1)\ntwice(35)",
        "B[0] = len([0 for a in range(9999) for b in range(9999) for c in range(9999) if a < 0])",
    ],
    ids=["long sum", "shared expression", "shared tuple", "exponential macro", "huge comprehension"],
)
@pytest.mark.long
def test_the_rest_of_a_file_is_served_after_something_enormous(body):
    codes = [code for code, _, _ in findings(wrap(body + "\n") + "@T.prim_func\ndef g(n):\n    pass\n")]
    assert set(codes) <= {"limit", "annotation"}
    assert codes[-1] == "annotation"


def test_host_code_that_never_ends_is_unknown():
    host = "def spin(k):\n    while True:\n        k += 1\ndef deep(k):\n    return deep(k) + deep(k)\n"
    script = "@T.prim_func\ndef f(A: T.Buffer((SIZE, deep(0)))):\n    A[0] = 0.0\n"
    assert "index-count" in [code for code, _, _ in findings(IMPORTS + host + "SIZE = spin(0)\n" + script)]


@pytest.mark.parametrize("seed", range(scaled(1, 4)))
def test_any_cut_is_answered(seed):
    rng = random.Random(seed)
    for case in rng.sample(CASES, scaled(40, 120)):
        start = rng.randrange(len(case.source) // 3, len(case.source))
        analysis = analyze(case.source[:start] + case.source[start + rng.choice([1, 2, 5, 30, 10_000]) :])
        assert analysis.failures == (), analysis.text.source
        line = len(analysis.text.source[:start].split("\n")) - 1
        for column in range(0, len(analysis.text.line(line)) + 1, 3):
            shown = hover(analysis, Position(line, column))
            assert shown is None or shown.range.start.column <= column <= shown.range.end.column
            assert len(definition(analysis, Position(line, column))) <= 1
