"""`ir-lsp check` on notebook files."""

import json

import pytest

from support.cli_output import places
from support.scripts import ONE_INDEX, VALID

IMPORT, FUNCTION = ONE_INDEX.split("\n", 1)


def notebook(*sources, language="python", as_list=True, **layout):
    """Each code cell follows a Markdown cell with the same text."""
    cells = [
        {
            "cell_type": kind,
            "metadata": {"source": "élsewhere"},
            "outputs": [{"text": ['"source": "x"']}],
            "source": source.splitlines(keepends=True) if as_list else source,
        }
        for source in sources
        for kind in ("markdown", "code")
    ]
    whole = {"cells": cells, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}
    return json.dumps(whole, **layout or {"indent": 1, "ensure_ascii": False}) + "\n"


def test_a_place_is_a_cell_and_a_line_in_it(run):
    content = notebook(f"!pip install apache-tvm\n{IMPORT}", "", f"%%time\n{FUNCTION}")
    result = run("check", ".", files={"a.ipynb": content})
    assert places(result) == ["a.ipynb:cell 6:5:9"]
    assert "5 |         A[i] = 0.0\n" in result.stdout

    [diagnostic] = json.loads(run("check", "--format", "json", ".").stdout)["diagnostics"]
    assert [(at["cell"], at["start"]["line"]) for at in (diagnostic, *diagnostic["related"])] == [
        (6, 5),
        (6, 3),
    ]

    # A code host shows the JSON.
    line = max(number for number, text in enumerate(content.split("\n"), 1) if "A[i] = 0.0" in text)
    assert run("check", "--format", "github", ".").stdout.startswith(
        f"::error file=a.ipynb,line={line},title="
    )
    [result] = json.loads(run("check", "--format", "sarif", ".").stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": line}
    assert result["message"]["text"].startswith("Cell 6, line 5: ")


def test_other_languages_are_passed_over_and_other_json_is_refused(run):
    files = {
        "a.ipynb": "{",
        "blank.ipynb": "\n",
        "new.ipynb": "",
        "b.ipynb": "[" * 100_000,
        "c.ipynb": '{"worksheets": []}',
        "d.ipynb": '{"cells": [{"cell_type": "code", "source": [1]}]}',
        "e.ipynb": '{"cells": [7]}',
        "empty.ipynb": notebook(),
        "julia.ipynb": notebook(ONE_INDEX, language="julia"),
        "saved.ipynb": notebook(ONE_INDEX, as_list=False).replace("\n", "\r\n").encode("utf-8-sig"),
    }
    result = run("check", ".", files=files)
    assert [line.split(": ")[1:3] for line in result.stderr.splitlines()] == [
        [f"{name}.ipynb", "cannot be decoded"] for name in "abcde"
    ]
    assert places(result) == ["saved.ipynb:cell 2:5:9"]


@pytest.mark.parametrize(
    "layout", [{}, {"indent": 2}, {"separators": (",", ":")}, {"as_list": False}], ids=str
)
def test_fix_changes_the_code_and_nothing_else(run, tmp_path, layout):
    old = f"%env A=é\n{IMPORT.replace('tirx', 'tir')}", VALID.split("\n", 1)[1]
    before = notebook(*old, **layout)
    after = "import tirx as".join(before.rsplit("import tir as", 1))
    after = "prim_func(s_tir=True)".join(after.rsplit("prim_func", 1))
    result = run("check", "--fix", ".", files={"a.ipynb": before})
    assert result.stdout == "Scripts: 1 checked.\nMigrated 1 file. Checked 1 file: no errors.\n"
    assert (tmp_path / "a.ipynb").read_bytes().decode() == after


def test_fix_leaves_an_output_that_repeats_the_source(run, tmp_path):
    old = VALID.replace("tirx", "tir")
    cell = {"cell_type": "code", "outputs": [{"data": {"application/json": {"source": old}}}], "source": old}
    run("check", "--fix", ".", files={"a.ipynb": json.dumps({"metadata": {"source": old}, "cells": [cell]})})
    after = json.loads((tmp_path / "a.ipynb").read_text())
    assert (after["metadata"], after["cells"][0]["outputs"]) == ({"source": old}, cell["outputs"])
    assert "import tirx as" in after["cells"][0]["source"]


def test_suffixes_may_be_in_upper_case(run):
    files = {"A.IPYNB": notebook(ONE_INDEX), "B.PY": ONE_INDEX, "C.MLIR": "#a = affine_map<(i) -> (j)>"}
    found = places(run("check", ".", files=files))
    assert found == ["A.IPYNB:cell 2:5:9", "B.PY:5:9", "C.MLIR:1:25"]


def test_the_commands_that_cannot_name_a_cell_refuse_a_notebook(run):
    result = run("locate", "a.ipynb", "<root>.body", files={"a.ipynb": notebook(VALID)})
    assert (result.returncode, result.stderr) == (2, "error: a.ipynb: only `check` reads notebooks\n")
