"""Each fixture gives exactly the diagnostics, hovers and definitions that its comments claim."""

import re

import pytest

from ir_lsp.features.assistance.hover import hover
from ir_lsp.features.navigation.definition import definition
from ir_parser import Position, analyze
from oracles.tools import TOOLS
from support.suites import CASES

_EXPECTATION = re.compile(r"\[([\w-]+)\](?: at `(.+?)`(?= |$))? ?(.*)")


def cases(wanted=lambda case: True):
    return pytest.mark.parametrize(
        "case", [case for case in CASES if wanted(case)], ids=lambda case: case.name
    )


def analysed(case, folder):
    for name, text in case.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    analysis = analyze(case.source, path=folder / "case.py")
    assert analysis.failures == ()
    return analysis


def last_use(case, line, name):
    code = case.source.split("\n")[line].partition("  # ")[0]
    return Position(line, [*re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", code)][-1].start())


@cases()
def test_diagnostics(case, tmp_path):
    analysis = analysed(case, tmp_path)
    markers = case.markers("error", "warning", "information", "hint")
    expected = [(line, kind, *_EXPECTATION.fullmatch(text).groups()) for line, kind, text in markers]
    found = analysis.diagnostics
    assert [(item.range.start.line, item.severity, item.code) for item in found] == [
        claim[:3] for claim in expected
    ], [item.message for item in found]
    for diagnostic, (line, _, _, blamed, words) in zip(found, expected, strict=True):
        assert words in diagnostic.message
        if blamed:
            assert (
                analysis.text.line(line)[diagnostic.range.start.column : diagnostic.range.end.column]
                == blamed
            )


@cases(lambda case: any(case.markers("hover")))
def test_hovers(case, tmp_path):
    analysis = analysed(case, tmp_path)
    for line, _, text in case.markers("hover"):
        name, *claims = text.split(" => ")
        shown = hover(analysis, last_use(case, line, name)).plain()
        assert all(claim in shown for claim in claims), shown


@cases(lambda case: any(case.markers("goto")))
def test_definitions(case, tmp_path):
    analysis = analysed(case, tmp_path)
    for line, _, text in case.markers("goto"):
        name, label = text.split(" => ")
        (target,) = definition(analysis, last_use(case, line, name))
        (row, start), (_, end) = target.range
        found = (analysis.imports[target.path] if target.path else analysis.text).line(row)
        assert re.search(rf"# here: {label}\b", found), found
        assert found[start:end].isidentifier()


def error_lines(case):
    return sorted({line for line, _, _ in case.markers("error")})


@cases(lambda case: case.oracle)
def test_the_real_tool_agrees(case):
    verdict = TOOLS[case.oracle].run(case.source, files=case.files)
    assert verdict.accepted == case.valid, verdict.detail


@cases(lambda case: case.oracle and len(error_lines(case)) > 1)
def test_the_real_tool_rejects_each_error_by_itself(case):
    """A tool stops at its first error, so its verdict on the whole case says nothing of the others."""
    tool = TOOLS[case.oracle]
    verdict = tool.run(case.mended(), files=case.files)
    assert verdict.accepted, f"Give the faulty lines a `# mend:` comment, or split the case. {verdict.detail}"
    for line in error_lines(case):
        assert not tool.run(case.mended(but=line), files=case.files).accepted, case.mended(but=line)
