"""Each command, flag, exit code, JSON key and comment form of the first release still works."""

import json
import re

import pytest

from ir_parser import analyze
from support import mlir_suite
from support.scripts import ONE_INDEX, UNDEFINED, VALID, kernel

OLD_SPELLING = VALID.replace("tirx", "tir")
FILES = {
    "valid.py": VALID,
    "wrong.py": ONE_INDEX,
    "warned.py": kernel("A[i + 1, j] = 0.0"),
    "hinted.py": kernel("unused = A[i, j]"),
    "old.py": OLD_SPELLING,
    "map.mlir": "#a = #b\n",
    "tour.ipynb": json.dumps(
        {"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": ONE_INDEX}]}
    ),
}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        ("--version", 0, "ir-lsp "),
        ("explain", 0, "data-race"),
        ("explain index-count", 0, "A["),
        ("check --format text --jobs 2 wrong.py map.mlir tour.ipynb", 1, "3 errors"),
        ("check --hints warned.py hinted.py", 0, "hint[unused-variable]"),
        ("check --strict --format github warned.py", 1, "::warning file=warned.py"),
        ("check --format sarif wrong.py", 1, '"2.1.0"'),
        ("check --tvm-version legacy --python PYTHON old.py", 0, "Checked 1 file"),
        ("check --tvm-version 0.27 --diff old.py", 1, "+from tvm.script import tirx as T"),
        ("locate valid.py <root>.body --script fill --tvm-version 0.27 --python PYTHON", 0, "valid.py:4:"),
        ("diff valid.py::fill valid.py --tvm-version 0.27 --python PYTHON", 0, "equal"),
        ("diff valid.py::fill warned.py::3", 1, "different"),
    ],
)
@pytest.mark.long
def test_a_command(run, environment_without_tvm, arguments, exit_code, words):
    python = next(environment_without_tvm.glob("*/python*"))
    result = run(*(str(python) if word == "PYTHON" else word for word in arguments.split()), files=FILES)
    assert (result.returncode, words in result.stdout) == (exit_code, True), result


def test_the_keys_of_the_json_report(run, tmp_path):
    arguments = "check --format json --fix --tvm-version 0.27 wrong.py old.py gone.py"
    result = run(*arguments.split(), files=FILES)
    report = json.loads(result.stdout)
    (diagnostic,) = report["diagnostics"]
    assert (result.returncode, report["files"], report["migrated"]) == (2, 2, ["old.py"])
    assert report["unchecked"][0].keys() >= {"path", "message"}
    assert diagnostic.keys() >= {"path", "end", "severity", "code", "message", "fix", "objectPath"}
    assert diagnostic["start"] == {"line": 5, "column": 9}
    assert diagnostic["related"][0].keys() >= {"path", "start", "end", "message"}
    assert "import tirx as T" in (tmp_path / "old.py").read_text()


def test_the_settings_of_a_project(run):
    project = """\
[tool.ir-lsp]
tvmVersion = "legacy"
exclude = ["*.ipynb", "map.*"]
sharedMemoryLimit = 1024
inlayHints = { types = false, dtypes = false, axes = false, aliases = false }

[tool.ir-lsp.rules]
index-count = "information"
out-of-bounds = "off"
"""
    result = run("check", ".", files={**FILES, "pyproject.toml": project})
    assert (result.returncode, result.stderr) == (0, "")
    assert re.findall(r"^\w+\[[\w-]+\]", result.stdout, re.MULTILINE) == ["information[index-count]"]


@pytest.mark.parametrize(
    ("comment", "codes"),
    [
        ("ignore", []),
        ("ignore[undefined-name]", []),
        ("ignore[index-count, undefined-name]", []),
        ("ignore[index-count]", ["undefined-name"]),
    ],
)
def test_a_comment_silences_its_line(comment, codes):
    found = analyze(f"{UNDEFINED.rstrip()}  # ir-lsp: {comment}\n").diagnostics
    assert [diagnostic.code for diagnostic in found] == codes


def test_a_comment_silences_a_line_of_mlir():
    assert not mlir_suite.diagnostics("#a = #b // ir-lsp: ignore[undefined-alias]\n")


@pytest.mark.parametrize(("above", "inside"), [("# ir-lsp: let", "#"), ("#", "# ir-lsp: let")])
def test_a_comment_gives_example_values(above, inside):
    source = f"""\
from tvm.script import tirx as T
{above} M=30, dtype="float16"
def make(M, dtype):
    {inside} M=30, dtype="float16"
    @T.prim_func
    def fill(A: T.Buffer((M,), dtype)):
        A[30] = 0
"""
    codes = [diagnostic.code for diagnostic in analyze(source).diagnostics]
    assert codes == ["out-of-bounds"]
