"""Each fix is judged by the text that it produces, which must have lost the diagnostic."""

import pytest

from ir_lsp.features.assistance import fixes
from ir_parser import Range, Text, analyze
from ir_parser.workspace.fixes import apply
from ir_parser.workspace.migration import migrate
from oracles import real_tvm
from support.assistance import at_cursor, program

DATAFLOW = "with R.dataflow():\n    a = R.exp(x)\n    b = R.exp(a)"
OLD = """\
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def f(A: T.Buffer((8,), "float32")):
    with T.block("a"), T.block("b"):
        A[0] = 0.0
    with T.block("c"):
        A[1] = 0.0
"""


def newest(text):
    return analyze(text.source, tvm_version="0.27")


def fixed(source):
    """Return the title of the only diagnostic's fix, and its result."""
    analysis = analyze(source)
    (diagnostic,) = (item for item in analysis.diagnostics if not item.faded)
    result = apply(analysis.text, diagnostic.fix.edits).source
    assert [item for item in analyze(result).diagnostics if not item.faded] == []
    return diagnostic.fix.title, result


@pytest.mark.parametrize(
    ("body", "style", "wrong", "right"),
    [
        ("total = x\nA[0, 0] = totl", "tirx", "totl", "total"),
        ("total = x\nA[0, 0] = totl * totl\nA[0, 1] = totl", "tirx", "totl", "total"),
        ("B[0] = T.flordiv(n, 2)", "tirx", "flordiv", "floordiv"),
        ("y = R.nn.rellu(x)\nreturn y", "relax", "rellu", "relu"),
        ("A[0, 0] = half.astyp('float32')", "tirx", "astyp", "astype"),
        ("C = T.alloc_buffer((8,), scop='local')", "tirx", "scop", "scope"),
        ("C = T.alloc_buffer((8,), 'flaot32')", "tirx", "flaot32", "float32"),
        ('y = R.astype(x, "flot16")\nreturn y', "relax", "flot16", "float16"),
        ('y = R.const(1, "itn32")\nreturn y', "relax", "itn32", "int32"),
        ('y = R.topk(x, ret_type="valeus")\nreturn y', "relax", "valeus", "values"),
        ("return R.call_tir(Module.kernl, x, R.Tensor((4, 8), 'float32'))", "module", "kernl", "kernel"),
        (
            "return R.call_tir( kernel, x, R.Tensor((4, 8), 'float32'))",
            "module",
            "( kernel",
            "( Module.kernel",
        ),
        ("größe = x\nA[0, 0] = größe + gröse", "tirx", "gröse", "größe"),
    ],
)
def test_a_misspelling(body, style, wrong, right):
    title, result = fixed(program(body, style))
    assert result == program(body.replace(wrong, right), style)
    assert title == f"Change to `{right.lstrip('( ')}`"
    assert real_tvm.run(result).accepted


def test_a_misspelt_string_that_is_written_elsewhere_has_no_fix():
    source = program("DTYPE = 'flaot32'\n@T.prim_func\ndef f(A: T.Buffer((8,), DTYPE)):\n    A[0] = 0", None)
    assert [item.fix for item in analyze(source).diagnostics] == [None]


def test_a_guess_at_a_spelling_is_no_migration():
    text = Text(program("B[0] = T.flordiv(n, 2)"))
    assert migrate(text, newest).analysis.text.source == text.source


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n    R.output(b)", "\n    R.output(b, a)"),
        ("\n    R.output(\n        b,\n    )", "\n    R.output(\n        b, a,\n    )"),
        ("\n    R.output()", "\n    R.output(a)"),
        ("  # the last", "  # the last\n    R.output(a)"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_adding_to_the_outputs(before, after, newline):
    old, new = (
        program(f"{DATAFLOW}{end}\nreturn a\n", "relax").replace("\n", newline) for end in (before, after)
    )
    assert fixed(old)[1] == new
    assert real_tvm.run(new).accepted


def test_adding_the_flag_that_blocks_need():
    body = 'with T.sblock("b"):\n    B[0] = 0'
    assert fixed(program(body, "tirx")) == ("Add `s_tir=True`", program(body, "s_tir"))


def annotated(body, style="relax"):
    analysis, position = at_cursor(body, style)
    offers = fixes.written_types(analysis, Range(position, position))
    return [apply(analysis.text, offer.fix.edits).source for offer in offers], analysis.text.source


def printed(names):
    return names["graph"].script()


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        ("R.matmul(x, w)", 'R.Tensor((4, 2), "float32")'),
        ("R.flatten(rows)", 'R.Tensor((n * 8,), "float32")'),
        ("R.sum(x)", 'R.Tensor((), "float32")'),
        ("R.shape([n, 2])", "R.Shape((n, 2))"),
        ("(flag, w)", 'R.Tuple(R.Tensor((), "bool"), R.Tensor((8, 2), "float32"))'),
        ('R.call_pure_packed("f", x, ty_args=R.Tensor(ndim=2))', "R.Tensor(ndim=2)"),
    ],
)
def test_writing_out_a_type_keeps_the_meaning(value, annotation):
    (result,), source = annotated(f"y$0 = {value}\nreturn y")
    assert result == source.replace("y =", f"y: {annotation} =")
    assert real_tvm.run(result, printed) == real_tvm.run(source, printed)


def test_writing_out_the_type_of_a_result():
    (result,), source = annotated(
        '@R.function\ndef gr$0aph(x: R.Tensor(("n", 8), "int8")):\n    return R.flatten(x)', None
    )
    assert '"int8")) -> R.Tensor(("n * 8",), "int8"):' in result
    assert real_tvm.run(result, printed) == real_tvm.run(source, printed)


@pytest.mark.parametrize(
    "body",
    [
        "y$0, z = R.split(x, 2)",
        "y$0: R.Tensor = R.exp(x)",
        "y$0 = foreign(x)",
        "y = R.exp(x$0)",
        "n = R.exp(x)\ny$0 = R.exp(rows)",
    ],
)
def test_a_type_that_cannot_be_written_is_not_offered(body):
    assert annotated(body)[0] == []


def test_migrating_a_line_leaves_the_others():
    analysis = newest(Text(OLD))
    (offer,) = fixes.line_migrations(analysis, analysis.diagnostics)
    after = newest(apply(analysis.text, offer.fix.edits))
    assert [item.range.start.line for item in after.diagnostics] == [6]


@pytest.mark.parametrize("source", [OLD, OLD.replace("tirx", "tir").replace("(s_tir=True)", "").rstrip()])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_migrating_a_file_is_what_the_command_does(source, newline):
    text = Text(source.replace("\n", newline))
    result = apply(text, fixes.file_migration(text, newest))
    assert result.source == migrate(text, newest).analysis.text.source
    assert newest(result).diagnostics == ()


def test_a_file_with_a_syntax_error_is_not_migrated():
    assert fixes.file_migration(Text(OLD + "y = ("), newest) == "it has a syntax error"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "  # ir-lsp: ignore[index-count]"),
        ("  # why", "  # why  # ir-lsp: ignore[index-count]"),
        ("  # ir-lsp: ignore[syntax]  # why", "  # ir-lsp: ignore[syntax, index-count]  # why"),
    ],
)
def test_ignoring_a_rule(before, after):
    analysis = analyze(program(f"A[0] = A[1]{before}\n"))
    (offer,) = fixes.silencers(analysis.text, analysis.diagnostics)
    result = apply(analysis.text, offer.fix.edits).source
    assert result == program(f"A[0] = A[1]{after}\n")
    assert analyze(result).diagnostics == ()


@pytest.mark.parametrize(
    "body", ["A[0] = \\\n    0.0", 'A[0] = T.call_extern("float32", """\nf""")', "B[0] = (1 +"]
)
def test_a_line_that_cannot_take_the_comment_is_left_alone(body):
    analysis = analyze(program(body))
    assert analysis.diagnostics
    assert [*fixes.silencers(analysis.text, analysis.diagnostics)] == []
