"""What a team's CI uses: `--strict`, hints, the formats for code hosts, `explain` and the pre-commit hook."""

import json
import re

import pytest

from ir_lsp.cli.files import SUFFIXES
from ir_lsp.cli.main import main
from ir_parser.workspace import RULES
from support.cli_output import posix_only
from support.folders import ROOT
from support.scripts import ONE_INDEX, UNDEFINED, VALID, kernel


def levelled(level):
    return {"a.py": UNDEFINED, "pyproject.toml": f'[tool.ir-lsp.rules]\nundefined-name = "{level}"'}


@pytest.mark.parametrize(("level", "code"), [("warning", 1), ("information", 0)])
def test_strict_fails_on_warnings(run, level, code):
    assert run("check", "--strict", ".", files=levelled(level)).returncode == code


def test_hints_are_only_counted_unless_they_are_wanted(run):
    result = run("check", "--strict", ".", files=levelled("hint"))
    assert (result.returncode, result.stdout) == (
        0,
        "Scripts: 1 checked.\nChecked 1 file: no errors. `--hints` shows 1 hint.\n",
    )
    assert run("check", "--hints", ".").stdout.startswith("hint[undefined-name]")
    assert len(json.loads(run("check", "--format", "json", ".").stdout)["diagnostics"]) == 1


def test_github_annotations(run):
    result = run("check", "--format", "github", ".", "gone.py", files={"a.py": UNDEFINED, "b.py": ONE_INDEX})
    first, second, third, _, summary = result.stdout.splitlines()
    assert first == (
        "::error file=a.py,line=5,endLine=5,col=19,endColumn=26,title=ir-lsp (undefined-name)"
        "::a.py:5:19: `missing` is not defined"
    )
    assert second.endswith("%0Ab.py:3:10: note: `A` is defined here")
    assert third.startswith("::error file=gone.py,title=ir-lsp::gone.py: cannot be read")
    assert summary.endswith("Checked 2 files: 2 errors.")


@posix_only
def test_users_text_cannot_start_another_github_command(run):
    name = "a,b::c%0A\n::warning.py"
    files = {name: kernel('C = T.alloc_buffer((4,), "%0A\\n::warning::x\\r")')}
    annotation, _, _ = run("check", "--format", "github", ".", files=files).stdout.splitlines()
    _, command, message = annotation.split("::", 2)
    assert command.startswith("error file=a%2Cb%3A%3Ac%250A\\n%3A%3Awarning.py,line=5,")
    assert "%250A" in message and "%0A" not in message


def test_paths_for_a_code_host_start_at_the_checkout(run, tmp_path):
    result = run(
        "check", "--format", "github", ".", files=levelled("warning"), GITHUB_WORKSPACE=str(tmp_path.parent)
    )
    assert result.stdout.startswith(f"::warning file={tmp_path.name}/a.py,")


def test_sarif(run):
    files = {"é 100%.py": ONE_INDEX, "a.py": kernel('T.evaluate("😀"); A[i, j] = T.flordiv(i, j)')}
    log = json.loads(run("check", "--format", "sarif", ".", "gone.py", files=files).stdout)
    [only] = log["runs"]
    misspelt, one_index = only["results"]
    assert (log["version"], only["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    for result in only["results"]:
        rule = only["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert RULES[rule["id"]].example in rule["help"]["markdown"]
    region = {"startLine": 5, "startColumn": 38, "endLine": 5, "endColumn": 45}
    assert misspelt["locations"] == [
        {"physicalLocation": {"artifactLocation": {"uri": "a.py"}, "region": region}}
    ]
    [note] = one_index["relatedLocations"]
    assert note["physicalLocation"]["artifactLocation"] == {"uri": "%C3%A9%20100%25.py"}
    [invocation] = only["invocations"]
    assert (invocation["executionSuccessful"], len(invocation["toolExecutionNotifications"])) == (True, 1)


def test_a_sarif_run_fails_only_if_no_file_could_be_checked(run):
    [only] = json.loads(run("check", "--format", "sarif", "gone.py").stdout)["runs"]
    assert not only["invocations"][0]["executionSuccessful"]


def test_sarif_has_fixes_and_keeps_users_text_from_becoming_a_link_or_a_placeholder(run):
    files = {
        "a.py": kernel('C = T.alloc_buffer((4,), "[x](y){0}")'),
        "b.py": VALID.replace("tirx as", "tir as"),
    }
    log = json.loads(run("check", "--format", "sarif", "--tvm-version", "0.27", ".", files=files).stdout)
    dtype, old, _ = log["runs"][0]["results"]
    assert r"\[x\](y){{0}}" in dtype["message"]["text"]
    replacement, *_ = old["fixes"][0]["artifactChanges"][0]["replacements"]
    assert (replacement["deletedRegion"]["startLine"], replacement["insertedContent"]) == (
        1,
        {"text": "tirx as T"},
    )


def test_explain_lists_every_rule_and_explains_each(capsys):
    assert main(["explain"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == sorted(RULES)
    for code, rule in RULES.items():
        assert main(["explain", code]) == 0
        shown = capsys.readouterr().out
        assert shown.startswith(f"{rule.severity}[{code}]")
        assert ("off by default" in shown.partition("\n")[0]) != rule.enabled
        assert all(
            "".join(part.split()) in "".join(shown.split()) for part in (rule.explanation, rule.example)
        )


def test_explain_suggests_a_code(run):
    result = run("explain", "index-cuont")
    assert (result.returncode, result.stdout) == (2, "")
    assert "did you mean `index-count`?" in result.stderr


def test_the_pre_commit_hook_takes_the_files_that_check_reads():
    hooks = (ROOT / ".pre-commit-hooks.yaml").read_text()
    [pattern] = re.findall(r"^  files: (.*)$", hooks, re.MULTILINE)
    assert all(re.search(pattern, f"a{suffix}") for suffix in SUFFIXES)
    assert not re.search(pattern, "a.pyc")
