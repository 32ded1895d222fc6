"""Valid text: chunks, fragments, type parameters and directives."""

import ast
import weakref

import pytest

from support.syntax_trees import SAMPLE, covered, functions, parsed, spans

VALID = [
    SAMPLE,
    "",
    "# only a comment",
    "x = [\n1,\n2\n]\ny = 1",
    'def f():\n    x = """\ndef g():\n    pass\n"""\n    return x\n',
    'x = """ends like a header:\n"""\n# a lone """\n',
    "x = 1 + \\\n2\ny = 'a\\\nb'\n",
    "x = 1 \\\n\ny = 2",
    "if a:\n    b\n# between\nelse:\n    c\ntry: a\nfinally: b\n",
    "@a\n\n@(\nb)\nclass C: pass\n",
    "match a:\n    case 1:\n        def f(): pass\nmatch = case = 1; type(a)\n",
    "def f():\n\tif a:\n\t\tb\n\fdef g(): pass\n\f\nx = 1",
    "# -*- coding: latin-1 -*-\né = 'é'\n",
    "x = ('#', \"(\", f'{a!r:>{b}} {{', rb'\\'')  # ) ' \ny = 1",
]


def _statement_spans(tree):
    return [span for chunk in tree.chunks for span in spans(chunk.body, tree.shift(chunk))]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("source", VALID, ids=range(len(VALID)))
def test_valid_text_gives_the_tree_that_python_does(source, newline):
    tree = parsed(source.replace("\n", newline))
    assert tree.problems == ()
    assert _statement_spans(tree) == spans(ast.parse(source).body, -1)


def test_a_byte_order_mark_counts_in_the_columns_of_the_first_line():
    tree = parsed("\ufeffif a: b\nc")
    assert tree.problems == ()
    assert [(chunk.body[0].col_offset, chunk.damaged) for chunk in tree.chunks] == [(3, set()), (0, set())]
    assert parsed("\ufeff# comment\nc").problems == ()


def test_a_line_between_chunks_finds_the_chunk_above():
    tree = parsed("# first\na\n\nif b:\n    c\n    ")
    first, second = tree.chunks
    assert [tree.chunk_at(line) for line in range(7)] == [None, first, first, second, second, second, None]


def test_children_are_the_outermost_functions_at_any_depth_of_blocks():
    source = "class C:\n  if a:\n    @d\n    def f():\n      def g(): pass\n  async def h(): pass\n"
    tree = parsed(source)
    f, h = tree.chunks[0].children.values()
    assert [node.name for node in f.children] == ["g"]
    assert f.source == "    @d\n    def f():\n      def g(): pass\n"
    assert h.line(h.body[0].lineno) == "  async def h(): pass"
    assert weakref.ref(f)() is f


def test_type_parameters_are_read_on_every_python():
    tree = parsed("def f[é, m: int,\n      s: str, d = 1, *Ts, **P](a): pass")
    [function] = functions(tree)
    found = [(p.name, p.lineno, p.col_offset, p.end_col_offset, p.plain) for p in function.type_parameters]
    assert found == [
        ("é", 1, 6, 8, True),
        ("m", 1, 10, 11, True),
        ("s", 2, 6, 7, False),
        ("d", 2, 14, 15, False),
        ("Ts", 2, 22, 24, False),
        ("P", 2, 28, 29, False),
    ]
    argument = function.body[0].args.args[0]
    assert (argument.lineno, argument.col_offset) == (2, 31)
    assert (tree.problems, function.damaged) == ((), set())


@pytest.mark.parametrize("header", ["def f[n, m](a: T.", "def f[n, m(a):", "def f[n, m"])
def test_type_parameters_survive_a_broken_header(header):
    tree = parsed(f"{header}\n    pass")
    assert [parameter.name for parameter in functions(tree)[0].type_parameters] == ["n", "m"]
    assert len(tree.problems) == 1


@pytest.mark.parametrize(
    "source",
    ['x = f"{d["a"]}"', 'x = f"{"\\n".join(a)} {d["("]}"', "class C[T]: pass", "type X[T] = list[T]"],
)
def test_the_syntax_of_python_3_12_is_no_problem(source):
    tree = parsed(f"{source}\ny = 1")
    assert (tree.problems, len(tree.chunks), tree.chunks[0].damaged) == ((), 2, set())


def test_directives_come_from_real_comments_only():
    tree = parsed(
        '# ir-lsp: let s="#", M=1\n'
        'a = "# ir-lsp: no"  # noqa  #ir-lsp: ignore[x]  # why\n'
        'b = """\n# ir-lsp: no\n"""  # ir-lsp: after\n'
        "é = f(  # ir-lsp: broken\n"
    )
    expected = ['let s="#", M=1', "ignore[x]", "after", "broken"]
    assert [directive.text for directive in tree.directives] == expected
    assert [covered(tree, directive.range) for directive in tree.directives] == expected
