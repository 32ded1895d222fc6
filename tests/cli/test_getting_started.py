"""The commands of docs/getting-started.md print what the page shows."""

import re

from support.folders import ROOT

PAGE = (ROOT / "docs" / "getting-started.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def test_each_check_prints_what_the_page_shows(run):
    for source, session in zip(blocks("python"), blocks("console"), strict=True):
        command, _, shown = session.partition("\n")
        result = run(*command.removeprefix("$ ir-lsp").split(), files={"scale.py": source})
        assert (result.stdout, result.stderr) == (shown, "")


def test_the_rule_that_the_page_names_is_explained(run):
    (code,) = re.findall(r"`ir-lsp explain ([\w-]+)`", PAGE)
    result = run("explain", code)
    assert (result.returncode, code in result.stdout) == (0, True)
