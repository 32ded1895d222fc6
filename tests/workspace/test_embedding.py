"""Scripts are read in printed IR, in strings, in Markdown and in IPython's cells."""

import json
import re
import textwrap

import pytest

from ir_parser import Position, analyze
from ir_parser.syntax.notebook import Notebook
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from oracles import pass_dumps
from oracles.tools import TOOLS

IMPORT = "from tvm.script import tirx as T\n"
KERNEL = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4, 4), "float32")):\n    A[0, 0] = 0.0\n'
WRONG = KERNEL.replace("0, 0", "0")
UNBOUND = f"{KERNEL}    n = T.int32()\n    A[n, 0] = 0.0\n"


def found(source):
    return [(item.code, *item.range.start) for item in analyze(source).diagnostics if item.severity != "hint"]


def coloured(source):
    return re.sub(r'\w+|"', lambda word: f"\x1b[32;01m{word[0]}\x1b[39;00m", source)


def test_commented_imports_count_only_where_there_is_no_real_one():
    assert found(f"# {IMPORT}{WRONG}") == [("index-count", 3, 4)]
    assert found(f"# from tvm.script import relax as T\n{IMPORT}{WRONG}") == [("index-count", 4, 4)]


def test_a_dump_has_the_names_and_annotations_of_from_source():
    signature = "@T.prim_func(s_tir=True)\ndef f(n: T.int32, A: T.Buffer((n,))):\n"
    body = '    T.func_attr({"a": metadata["x"][0], "b": Axis, "c": tvm})\n'
    assert found(f"# {IMPORT}{signature}{body}") == []
    assert found(f"# {IMPORT}{KERNEL}    A[0, 1] = metadat[0]\n") == [("undefined-name", 4, 14)]


def test_a_dump_may_hold_what_tvm_prints_but_cannot_parse():
    source = f"{UNBOUND}    p = T.if_then_else(n > 0, A.data, A.data)\n"
    assert found(IMPORT + source)
    assert found(f"# {IMPORT}{source}") == []


def test_the_imports_of_a_dump_are_definitions():
    symbol = analyze(f"# {IMPORT}{KERNEL}").symbol_at(Position(1, 1))
    assert symbol.definition.range.start == (0, len(f"# {IMPORT}") - 2)


def test_colour_codes_give_one_information_whose_fix_removes_them():
    text = Text(coloured(f"# {IMPORT}{WRONG}"))
    (information,) = analyze(text.source).diagnostics
    for edit in information.fix.edits:
        text = text.replace(edit.range, edit.text)
    assert text.source == f"# {IMPORT}{WRONG}"


def test_check_and_diff_read_a_coloured_dump(run):
    files = {"dump.txt": coloured(f"# {IMPORT}{KERNEL}"), "same.py": IMPORT + KERNEL}
    assert run("check", "dump.txt", files=files).stdout.startswith("Scripts: 1 checked.")
    assert run("diff", "same.py", "dump.txt").returncode == 0
    other = run("diff", "dump.txt", "other.py", files={"other.py": IMPORT + KERNEL.replace("0.0", "1.0")})
    assert other.returncode == 1
    assert "dump.txt:4:15" in other.stdout


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f'tvm.script.from_source("""\n{WRONG}""")\n', [("index-count", 3, 4)]),
        (f"def test():\n    code = '''\\\n{WRONG}    '''\n    from_source(code)\n", [("index-count", 4, 4)]),
        (f'CODE = r"""\n{WRONG}"""\ndef test():\n    from_source(CODE.strip())\n', [("index-count", 3, 4)]),
        (f'from_source(dedent("""\n{textwrap.indent(WRONG, "  ")}"""))\n', [("index-count", 3, 6)]),
        (f'from_source("""\n{textwrap.indent(KERNEL, "  ")}""")\n', [("syntax", 1, 2)]),
        (f'n = 1\nfrom_source("""\n{KERNEL}    A[n, 0] = 0.0\n""")\n', [("undefined-name", 5, 6)]),
        (f'from_source("""\n{KERNEL}    A[n, 0] = 0.0\n""", names)\n', []),
        (f'from_source("""\n{UNBOUND}""")\n', [("unbound-variable", 4, 4)]),
        (f'from_source("""\n{UNBOUND}""", check_well_formed=False)\n', []),
        (f'code = """\n{WRONG}"""\ncode += more\nfrom_source(code)\n', []),
        (f'from tvm.script import from_source as read\nread("""\n{WRONG}""")\n', [("index-count", 4, 4)]),
        (f'print("""\n{WRONG}""")\n', []),
    ],
)
def test_a_literal_given_to_from_source_is_checked_where_it_stands(source, expected):
    assert found(source) == expected


def test_the_python_blocks_of_a_named_markdown_file_are_cells(run):
    indented = textwrap.indent(f"```py title='a'\n{WRONG}```\n", "   ")
    page = f"# It's\n```python\n!pip install x\n{IMPORT}```\n"
    page += f"````text\n```python\n(\n```\n````\n1. Then:\n{indented}"
    assert json.loads(run("check", "--format", "json", ".", files={"a.md": page}).stdout)["files"] == 0
    report = json.loads(run("check", "--format", "json", "a.md").stdout)
    assert report["scripts"] == {"checked": 1, "partly": 0, "unread": 0}
    assert [(item["code"], item["start"]) for item in report["diagnostics"]] == [
        ("index-count", {"line": 15, "column": 8})
    ]


def test_a_block_in_a_quotation_is_read(run):
    page = textwrap.indent(f"```python\n{IMPORT}assert 2 > 1\n{WRONG}```\n", "> > ")
    (found,) = json.loads(run("check", "--format", "json", "a.md", files={"a.md": page}).stdout)[
        "diagnostics"
    ]
    assert (found["code"], found["start"]) == ("index-count", {"line": 6, "column": 9})


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("d = {}\nd['a'] = !ls", "d"),
        ("%%capture --no-stderr N\nprint(1)", "N"),
        ("%time N: int = 3", "N"),
        ("3", "_"),
        ("3", "_12"),
        ("3", "Out[1]"),
    ],
)
def test_ipython_binds_names(cell, name):
    cells = map(Text, (IMPORT, cell, f"{KERNEL}    T.func_attr({{'a': {name}}})"))
    assert not Workspace().analyze(None, Notebook(cells)).diagnostics


@pytest.mark.long
@pytest.mark.parametrize("target", ["llvm", "cuda"])
def test_the_dump_after_each_pass_of_a_real_build_is_read_with_no_error(target):
    verdict = TOOLS["tvm"].call(pass_dumps.of_build, target)
    assert verdict.accepted, verdict.detail
    dumps = verdict.detail
    assert len(dumps) > 20
    assert any("MakePackedAPI" in name for name in dumps)
    for name, dump in dumps.items():
        analysis = analyze(dump)
        assert not [item for item in analysis.diagnostics if item.severity != "hint"], name
        read = [status for status in analysis.statuses if status.coverage != "unread"]
        assert len(read) == len(re.findall(r"^\s*def ", dump, re.MULTILINE)), name
