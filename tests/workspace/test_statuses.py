"""Each script counts as checked, partly checked or unread, and says why."""

import textwrap

import pytest

from ir_parser import analyze
from ir_parser.script.skips import skipped
from ir_parser.syntax import tree
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from ir_parser.workspace.deep import tier

IMPORT = "from tvm.script import tirx as T\n"
KERNEL = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "float32")):\n    A[0] = 0.0\n'
FACTORY = f"""{IMPORT}
def make(n, scale, unused):
    size = n * 2

    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((size,), "float32")):
        A[8] = 0.0
"""
TOP_LEVEL = f"""{IMPORT}from tvm.script import ir as I
from settings import n
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((n * 2,), "float32")):
        A[8] = 0.0
"""


def coverage(source):
    return [(status.name, status.coverage) for status in analyze(source).statuses]


def codes(source):
    return [(item.code, item.range.start.line) for item in analyze(source).diagnostics]


def applied(source, fix):
    text = Text(source)
    for edit in reversed(fix.edits):
        text = text.replace(edit.range, edit.text)
    return text.source


def test_each_function_of_a_module_counts_and_a_macro_does_not():
    macro = "@T.inline\ndef clear(A):\n    A[0] = 0.0\n"
    module = "@I.ir_module\nclass M:\n" + textwrap.indent(KERNEL + KERNEL.replace("def f", "def g"), "    ")
    source = f"{IMPORT}from tvm.script import ir as I\n{macro}{module}"
    assert coverage(source) == [("f", "checked"), ("g", "checked")]


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("", "`T` is not imported"),
        ("from my_compiler import T\n", "imported from `my_compiler.T`"),
        ("from tvm.script import newer as T\n", "imported from `tvm.script.newer`"),
        ("import sys\nT = sys.modules['x']\n", "not known until the file runs"),
        ("from my_compiler import *\n", "may come from `my_compiler`"),
        (f" {IMPORT}", "syntax error"),
        (IMPORT.replace("import", "imprt"), "syntax error"),
    ],
)
def test_an_unread_script_gets_one_information_on_its_decorator(header, reason):
    analysis = analyze(header + KERNEL)
    (found,) = (item for item in analysis.diagnostics if item.code == "unread")
    assert (found.severity, found.range.start) == ("information", (header.count("\n"), 1))
    assert reason in found.message
    assert [status.coverage for status in analysis.statuses] == ["unread"]


@pytest.mark.parametrize(
    "source",
    [
        "@I.ir_module\nclass M:\n    @T.prim_func\n    def f(): pass\n    @R.function\n    def g(): pass\n",
        "from tirx_future import lang as K\n@K.kernel\ndef f(A):\n    K.copy(A)\n",
        "from mine import compiled, T\n@compiled\ndef f(A: T.Tensor((4,))):\n    pass\n",
        "def make(T):\n    @T.prim_func\n    def f(): pass\n",
        "class Ops:\n    def make(self):\n        @self.T.prim_func\n        def f(): pass\n",
        'from_source(f"""\n@T.prim_func\ndef {name}(): pass\n""")\n',
        'from_source("""\n@T.prim_func\ndef {}(): pass\n""".format(name))\n',
        'TEXT = """\n@T.prim_func\ndef %s(): pass\n"""\nfrom_source(TEXT % name)\n',
        f"{IMPORT}def f(): pass\nkernel = T.prim_func(f)\n",
        f"{IMPORT}def test():\n    def f(): pass\n    return T.prim_func(private=True)(f)\n",
    ],
)
def test_other_spellings_count_as_one_unread_script(source):
    assert [status for _, status in coverage(source)] == ["unread"]


@pytest.mark.parametrize(
    "source",
    [
        "import triton\n@triton.jit\ndef f(x):\n    return x.T.sum()\n",
        "import tensorflow as tf\n@tf.function\ndef f(x):\n    return tf.abs(x)\n",
        "def script(function):\n    return T.prim_func(function)\n",
        "import tvm\n@tvm.testing.fixture\ndef f():\n    return tvm.cpu()\n",
    ],
)
def test_other_decorators_are_no_scripts(source):
    assert (coverage(source), codes(source + "x = (")) == ([], [])


def test_a_broken_import_is_a_syntax_error_even_with_no_script_yet():
    assert codes("from tvm.script import\n") == [("syntax", 0)]


def test_limits_report_themselves(monkeypatch):
    nested = "".join(f"{' ' * depth}if 1:\n" for depth in range(4, 106))
    assert codes(f"{IMPORT}{KERNEL}{nested}{' ' * 106}pass\n")[0] == ("unread", 1)
    chained = analyze(f"{IMPORT}{KERNEL}    A[1] = {' + '.join(['A[0]'] * 2100)} + A[9]\n")
    assert [item.code for item in chained.diagnostics] == ["out-of-bounds"]
    scopes = "".join(f"    x{index} = T.launch_thread('vthread', 1)\n" for index in range(120))
    assert ("limit", 2) in codes(f"{IMPORT}{KERNEL}{scopes}    A[9] = 0.0\n")
    long = f"{IMPORT}{KERNEL}    T.func_attr({{'a': '{'x' * 1_000_000}'}})\n"
    assert (codes(long), coverage(long)) == ([("limit", 4)], [("f", "partly")])
    monkeypatch.setattr(tree, "LONGEST_FILE", 60)
    assert sorted(codes(IMPORT + KERNEL)) == [("limit", 1), ("unread", 1)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("C = T.alloc_buffer((other.n,))", "the size `other.n`"),
        ("C = T.alloc_buffer(other.shape)", "the shape of"),
        ("C = T.alloc_buffer((4,), other.dtype)", "the dtype of"),
        ("for i in range(other.n): A[i] = 0.0", "its bound `other.n`"),
        ("A[other.n] = 0.0", "its index `other.n`"),
        ("if other.flag: A[1] = 0.0", "under `other.flag`"),
        ("other.emit(A)", "`other.emit(A)` is not checked"),
    ],
)
def test_what_is_unknown_makes_a_script_partly_checked(statement, words):
    (status,) = analyze(f"{IMPORT}import other\n{KERNEL}    {statement}\n").statuses
    assert (status.coverage, status.needs) == ("partly", ())
    assert any(words in reason.message and reason.range.start.line == 5 for reason in status.reasons)


@pytest.mark.parametrize("statement", ["A[1] = T.float32(other.scale)", "A[mistake] = 0.0", "A[1] = ("])
def test_a_value_that_no_check_needs_and_a_mistake_skip_nothing(statement):
    assert coverage(f"{IMPORT}import other\n{KERNEL}    {statement}\n") == [("f", "checked")]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("source", [FACTORY, TOP_LEVEL], ids=["factory", "top level"])
def test_the_let_comment_names_the_parameters_and_changes_nothing_until_it_is_filled_in(source, ending):
    source = source.replace("\n", ending)
    (status,) = analyze(source).statuses
    assert (status.coverage, status.needs) == ("partly", ("n",))
    blank = applied(source, status.fix)
    assert f"        # ir-lsp: let n=...{ending}" in blank
    assert (coverage(blank), codes(blank)) == ([("f", "partly")], [])
    filled = blank.replace("...", "4")
    assert (coverage(filled), codes(filled)) == ([("f", "checked")], [("out-of-bounds", 8)])


def test_a_call_gives_the_values_too():
    assert coverage(f"{FACTORY}make(8, 1, 1)\n") == [("f", "checked")]


def test_a_check_says_where_it_stopped(monkeypatch):
    def check(script, parser):
        yield skipped("nothing is simulated", script.body.span, needs=["steps"])

    monkeypatch.setattr(tier, "DEEP_CHECKS", [check])
    analysis = analyze(IMPORT + KERNEL)
    (status,) = analysis.statuses
    assert not analysis.diagnostics
    assert [(reason.message, reason.range.start.line) for reason in status.reasons] == [
        ("nothing is simulated", 3)
    ]
    assert status.needs == ("steps",)


def test_statuses_after_edits_equal_fresh_ones():
    workspace = Workspace()
    dump = f"# {IMPORT}{KERNEL}"
    string = f'from_source("""\n{KERNEL}""")\n'
    for source in (
        FACTORY,
        "\n" + FACTORY,
        " " + FACTORY,
        dump,
        KERNEL,
        dump,
        string,
        "\n" + string,
        f"# ir-lsp: let n=4\n{TOP_LEVEL}",
        f"# ir-lsp: let n=5\n{TOP_LEVEL}",
        f"\n# ir-lsp: let n=4\n{TOP_LEVEL}",
        TOP_LEVEL,
        FACTORY,
    ):
        edited, fresh = workspace.analyze("key", Text(source)), analyze(source)
        assert (edited.statuses, edited.diagnostics) == (fresh.statuses, fresh.diagnostics)
