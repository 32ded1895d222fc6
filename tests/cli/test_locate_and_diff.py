"""`ir-lsp locate` and `ir-lsp diff`, as real processes."""

import json
import os
import subprocess
import textwrap

import pytest

from oracles import structural_equality
from support.lsp_client import PATIENCE_SECONDS, command
from support.programs import MODULE
from support.suites import IMPORTS, wrap

BEFORE = MODULE.removeprefix(IMPORTS).replace("Module", "Before")
EXPECTED = BEFORE.replace("Before", "Expected").replace("X[vi, vj] + X", "X[vi, vj] * X")
TEST = f"{IMPORTS}def test_double():{textwrap.indent(BEFORE + EXPECTED, '    ')}"
SUM = '<root>.functions[I.GlobalVar("double")].body.block.body.body.body.block.body.value'


@pytest.fixture
def run(tmp_path):
    (tmp_path / "test.py").write_text(TEST)

    def run(*arguments, log="", **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        return subprocess.run(
            command(*arguments, "--tvm-version", "0.27"),
            cwd=tmp_path,
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            input=log,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )

    return run


def test_locate_prints_the_place_and_a_snippet(run):
    result = run("locate", "test.py", "--script", "Before", SUM)
    assert result.returncode == 0
    assert result.stdout.splitlines()[:5] == [
        SUM,
        "test.py:15:33: in test_double.Before",
        "   |",
        "15 |                     Y[vi, vj] = X[vi, vj] + X[vi, vj]",
        "   |                                 ^^^^^^^^^^^^^^^^^^^^^",
    ]


def test_locate_reads_a_pytest_log_and_lists_the_scripts(run):
    message = structural_equality.compare(MODULE, MODULE.replace("X[vi, vj] + X", "X[vi, vj] * X"))[0].message
    log = "".join(f"\x1b[31mE       {line}\x1b[0m\n" for line in message.splitlines())
    output = run(
        "locate", "test.py", log=log + "FAILED test.py - ValueError: at <root>.functions[I.Gl..."
    ).stdout
    assert output.count("<root>") == 1
    assert "test.py:15:33: in test_double.Before" in output
    assert "in test_double.Expected" in output
    assert "resolves in 2 scripts" in output


def test_locate_says_when_it_gives_an_ancestor(run):
    result = run("locate", "test.py", "<root>.body.block.body.body.body.block.reads[0]", "--script", "6")
    assert "test.py:13:22: in test_double.Before.double" in result.stdout
    assert "not exact: TVM infers this block's regions" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["locate", "test.py", f"{SUM}.c", "--script", "Before"], 1, "this Add has no `.c`"),
        (["locate", "test.py", "<root>.body.seq["], 2, "malformed object path at column 16"),
        (["locate", "test.py"], 2, "holds no object path"),
        (["locate", "gone.py", "<root>"], 2, "gone.py: cannot be read"),
        (["locate", "test.py", "<root>", "--script", "After"], 2, "it has test_double.Before (line 6)"),
        (["diff", "test.py", "test.py::Before"], 2, "test.py may mean test_double.Before"),
    ],
)
def test_errors(run, arguments, code, message):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert message in result.stderr


def test_diff_shows_both_snippets_and_both_paths(run):
    result = run("diff", "test.py::Before", "test.py::test_double::Expected")
    assert result.returncode == 1
    assert result.stdout.startswith("different: the left has an Add where the right has a Mul\n")
    assert result.stdout.count(f"\n{SUM}\n") == 2
    assert "X[vi, vj] + X[vi, vj]" in result.stdout
    assert "X[vi, vj] * X[vi, vj]" in result.stdout


def test_diff_of_equal_functions_mentions_their_names(run):
    result = run("diff", "a.py", "b.py", a=wrap("B[0] = n"), b=wrap("B[0] = n").replace("kernel", "other"))
    assert result.returncode == 0
    assert result.stdout == "kernel and other are structurally equal, apart from their `global_symbol`.\n"


def test_diff_does_not_claim_what_it_cannot_know(run):
    result = run("diff", "a.py", "a.py", a="import os\n" + wrap("B[0] = os.size"))
    assert result.returncode == 3
    assert result.stdout.startswith("undecided: `os.size` is not known until the file runs\n")


def test_the_json_of_check_has_the_path(run):
    report = json.loads(run("check", "a.py", "--format", "json", a=wrap("B[0] = n + missing")).stdout)
    assert [item["objectPath"] for item in report["diagnostics"]] == ["<root>.body.value.b"]
