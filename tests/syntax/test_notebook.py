"""Cells become one text, and places in it lead back to them."""

import random

import pytest

from ir_parser.syntax.notebook import Notebook
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace import Workspace

IMPORT = "from tvm.script import tirx as T"


def script(value="0.0", indent=""):
    lines = [
        "@T.prim_func",
        'def fill(A: T.Buffer((4,), "float32")):',
        '    """Fill."""',
        f"    A[0] = {value}",
    ]
    return "\n".join(indent + line for line in lines)


def found(*cells):
    """Return the cell, the code and the blamed text of each diagnostic."""
    notebook = Notebook(map(Text, cells))
    result = []
    for diagnostic in Workspace().analyze("notebook", notebook).diagnostics:
        cell, (start, end) = notebook.split(diagnostic.range)
        result.append(
            (cell, diagnostic.code, notebook.cells[cell].line(start.line)[start.column : end.column])
        )
    return result


def test_cells_share_imports_and_values():
    assert found(IMPORT, "SHAPE = (4, 4)", script().replace("(4,)", "SHAPE")) == [(2, "index-count", "A[0]")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "cell",
    [
        "",
        "%matplotlib inline",
        "!pip install apache-tvm # it's (needed",
        "!python3 -m pip install \\\n  -f wheels \\\n  apache-tvm\nx = 1",
        "pip install apache-tvm",
        "if True:\n    !ls\nelse:\n    %cd ..",
        "files = !ls -l\nbest, rest = %timeit -o f()",
        "T.grid?\n??T.serial\nT.*loc*?",
        "%time for i in range(3): pass",
        "\n%%bash\nfor f in *; do echo $f's; done\n",
        '%%writefile a.mlir\n%0 = "a"() : () -> i32',
        "x = (7\n  % 2\n  != 1)\ny = 7 \\\n  % 2",
        'text = """\n%0 = add\n!"""',
        "    x = 1\n    y = 2",
        "await ready()",
    ],
)
def test_what_ipython_accepts_is_no_mistake(cell, newline):
    cells = (IMPORT, cell, script("missing"))
    assert found(*(text.replace("\n", newline) for text in cells)) == [(2, "undefined-name", "missing")]


@pytest.mark.parametrize(
    "cell",
    ["n = !wc -l", "%time n = 1", "%%time\nn = 1", "%%capture out\nn = 1", "%run setup.py", "%store -r n"],
)
def test_magics_bind_names(cell):
    assert found(IMPORT, cell, script("n")) == []


def test_a_cell_in_another_language_binds_nothing():
    assert found(IMPORT, "%%bash\nn=1", script("n")) == [(2, "undefined-name", "n")]


@pytest.mark.parametrize("cell", ["%%time\n" + script("missing"), script("missing", indent="  ")])
def test_scripts_are_found_under_a_magic_and_in_an_indented_cell(cell):
    assert found(IMPORT, cell) == [(1, "undefined-name", "missing")]


@pytest.mark.parametrize("cell", ["f(1,", 'x = """', "def f():", "@T.prim_func", "x = 1 + \\", "x = [\n\n"])
def test_an_unfinished_cell_does_not_run_into_the_next(cell):
    *own, last = found(IMPORT, cell, script("missing"))
    assert {(index, code) for index, code, _ in own} == {(1, "syntax")}
    assert last == (2, "undefined-name", "missing")


def test_a_line_added_below_a_cell_gets_a_line_of_its_own():
    notebook = Notebook([Text("import a"), Text("b = 1")])
    below = Position(notebook.extent(0).end.line + 1, 0)
    end = Position(0, 8)
    assert notebook.split_edit(Range(below, below), "import c\n") == (0, Range(end, end), "\nimport c")


def test_every_place_of_any_cells_leads_back_into_its_cell():
    generator = random.Random(5)
    pieces = [
        "%",
        "%%",
        "time ",
        "!",
        "x = ",
        '"""',
        "'",
        "(",
        ")",
        "\\",
        "\n",
        "\r",
        "\r\n",
        "  ",
        "é😀",
        "?",
        "#",
    ]
    for _ in range(500):
        cells = [Text("".join(generator.choices(pieces, k=generator.randrange(12)))) for _ in range(3)]
        notebook = Notebook(cells)
        assert Text(notebook.source).lines == notebook.lines
        for index, cell in enumerate(cells):
            for line in range(len(cell.lines)):
                place = notebook.joined(index, Position(line, len(cell.line(line))))
                start, end = notebook.extent(index)
                back, span = notebook.split(Range(place, place))
                assert start <= place <= end
                assert (back, span.start.line) == (index, line)
