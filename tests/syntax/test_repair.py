"""Broken statements. In the expected code, `?` is a hole."""

import ast
import warnings

import pytest

from ir_parser.syntax.logical_lines import Scanner
from ir_parser.syntax.repair import chunk as repair
from ir_parser.syntax.tree import HOLE
from support.syntax_trees import SAMPLE, assert_well_formed, code, parents, parsed, problems

# The broken text, what it becomes, the text that the problem covers, and part of its message.
EXPRESSIONS = [
    ("T.", "T.?", ".", "expected a name"),
    ("x = T.in", "x = T.?", "in", "keyword"),
    ("A[vi, ", "A[vi, ?]", "[", "`[` is never closed"),
    ("A[vi, vj = B[vi]", "A[vi, vj] = B[vi]", "[", "`[` is never closed"),
    ("A[] = 1", "A[?] = 1", "[", "expected an expression"),
    ("x = ", "x = ?", "=", "expected an expression"),
    ("x =  # later", "x = ?", "=", "expected an expression"),
    ("x: ", "x: ?", ":", "expected an expression"),
    ("x: = 1", "x: ? = 1", ":", "expected an expression"),
    ("x = 1 + \\", "x = 1 + ?", "+", "expected an expression"),
    ("x = a if b", "x = a if b else ?", "a", "expected `else`"),
    ("x = [i for i", "x = [i for i in ?]", "[", "never closed"),
    ("x = 0 1 2 3", "x = ?", "1", "unexpected `1`"),
    ("x\xa0= 1", "x = 1", "\xa0", "U+00A0"),
    ("f(a))", "f(a)", ")", "`)` has no matching `(`"),
    ("]", "?", "]", "`]` has no matching `[`"),
    ("f(a b)", "f(a, b)", "a", "expected `,`"),
    ("A[f(i), j) = 1", "A[f(i), j] = 1", ")", "expected `]` to close `[`"),
    ("f(a=1, b", "f(a=1, b=?)", "(", "never closed"),
    ("f(a=1, T.", "f(a=1, ?=T.?)", "(", "never closed"),
    ("f(a, 1x, c)", "f(a, ?, c)", "1x", "invalid decimal literal"),
    ("f(\n    g(a,\n    b=1,\n)", "f(g(a, ?), b=1)", "(", "never closed"),
    ("f(\n    g(a)),\n    b,\n)", "f(g(a), b)", ")", "no matching"),
    ("x = f\n    a,\n    b,\n)", "x = f(a, b)", ")", "no matching"),
    ('x = "abc', "x = 'abc'", '"abc', "string is never closed"),
    ('f("a, "b")', "f('a', 'b')", '"a', "string is never closed"),
    ('f(a", 1)', "f('a', 1)", '"', "closes no string"),
    ('x = """abc\ny = 1', "x = 'abc'\ny = 1", '"""abc', "string is never closed"),
    ("from tvm import", "from tvm import ?", "import", "expected a name"),
    ("from tvm", "from tvm import ?", "tvm", "expected `import`"),
    ("x = 1  # \0", "x = 1", "\0", "NUL"),
    ("x = 1\n# \0", "x = 1", "\0", "NUL"),
    ("x = 'a\ud800'", "x = 'a'", "\ud800", "lone surrogate U+D800"),
]
BLOCKS = [
    ("for i in T.grid(128\n    a\nb", "for i in T.grid(128):\n    a\nb", "(", "`(` is never closed"),
    ("for i in T.grid(128:\n    a", "for i in T.grid(128):\n    a", "(", "`(` is never closed"),
    ("for i, j\n    a", "for i, j in ?:\n    a", "j", "expected `in`"),
    ("for i in", "for i in ?:\n    ?", "in", "expected an expression"),
    ("for i range(4):\n    a", "for i in range(4):\n    a", "i", "expected `in`"),
    ("fr i in x:\n    a", "for i in x:\n    a", "fr", "expected `for`"),
    ('with T.sblock("x")\n    a', "with T.sblock('x'):\n    a", ")", "expected `:`"),
    ('with T.sblock("x):\n    a', "with T.sblock('x'):\n    a", '"x):', "never closed"),
    ("with f(1x, 2x) as b:\n    a", "with ? as b:\n    a", "1x", "invalid decimal literal"),
    ("if a:\nb", "if a:\n    ?\nb", ":", "expected an indented block"),
    ("else:\n    a", "if ?:\n    a", "else", "no matching `if`"),
    ("elif b:\n    a", "if b:\n    a", "elif", "no matching `if`"),
    ("except E as e:\n    a", "with E as e:\n    a", "except", "no matching `try`"),
    ("try:\n    a", "if ?:\n    a", "try", "needs an `except`"),
    ("match a:", "if a:\n    ?", ":", "expected an indented block"),
    ("match a:\n    b", "match a:\n    case ?:\n        b", "b", "expected `case`"),
    ("def f\n    a", "def f():\n    a", "f", "expected `(`"),
    ("def f(A: T.Buffer((4,), \n    a = 1", "def f(A: T.Buffer((4,), ?)):\n    a = 1", "(", "never closed"),
    ("def f(\n    A: T.\n    B: g(1),\n    a = 1", "def f(A: T.?, B: g(1)):\n    a = 1", "(", "never closed"),
    ("def f(\n    A: g(4,\n    B,\n):\n    a", "def f(A: g(4, ?), B):\n    a", "(", "never closed"),
    ("def f(\n    A,\n) -> g(4\n    a", "def f(A) -> g(4):\n    a", "(", "never closed"),
    ("def f(A: g(4, B: h):\n    a", "def f(A: g(4), B: h):\n    a", "(", "never closed"),
    ("def f(A: 1x, 2x, B):\n    a", "def f(A: ?, B):\n    a", "1x", "invalid decimal literal"),
    ("@T.\ndef f():\n    a", "@T.?\ndef f():\n    a", ".", "expected a name"),
    ("@T.prim_func", "T.prim_func", "@", "expected a `def`"),
    ("if a:\n    b\n      x\n      y\n    z", "if a:\n    b\n    x\n    y\n    z", "x", "unexpected indent"),
    ("if a:\n    b\n  x\n    y", "if a:\n    b\n    x\n    y", "x", "indented by 2, but its block by 4"),
    ("if a:\n   x\n    y\n    z", "if a:\n    x\n    y\n    z", "x", "indented by 3, but its block by 4"),
    ("if a:\n    b\nx\n    y", "if a:\n    b\n    x\n    y", "x", "indented by 0"),
    ("if a:\n        b\n\tx", "if a:\n    b\n    x", "x", "tabs and spaces"),
]


@pytest.mark.parametrize(("broken", "repaired", "covered", "message"), EXPRESSIONS + BLOCKS)
def test_a_broken_statement_is_repaired_and_reported_once(broken, repaired, covered, message):
    tree = parsed(broken)
    assert code(tree).strip() == repaired
    [(actual_covered, actual_message)] = problems(tree)
    assert actual_covered == covered
    assert message in actual_message
    assert_well_formed(tree)


@pytest.mark.parametrize("broken", [case[0] for case in EXPRESSIONS + BLOCKS if "\t" not in case[0]])
def test_the_statements_around_a_broken_one_stay_in_place(broken):
    lines = ["def outer():", "    before", *(f"    {line}" for line in broken.split("\n")), "    after = 1"]
    tree = parsed("\r\n".join([*lines, "last = 1"]))
    found, after = parents(tree), len(lines) - 1
    assert (found[1], found[after], found[after + 1]) == ((1, (0,)), (after, (0,)), (after + 1, ()))
    assert len(tree.problems) == 1


def test_each_of_several_broken_statements_gets_a_problem():
    tree = parsed("def f():\n    A[i,\n    x = \n    ok\n    g(\n        T.,\n    )\n")
    assert [problem.range.start.line for problem in tree.problems] == [1, 2, 5]
    assert tree.chunks[0].damaged == {2, 3, 5, 6, 7}


def test_a_hole_has_no_width_and_columns_are_bytes_of_the_original_line():
    loop = parsed("for i in x:\n    a\n      é = T. + b\n").chunks[0].body[0]
    assignment = loop.body[1]
    attribute, name = assignment.value.left, assignment.value.right
    columns = [(node.col_offset, node.end_col_offset) for node in (assignment, attribute, name)]
    assert columns == [(6, 17), (11, 13), (16, 17)]
    hole = parsed("é = ").chunks[0].body[0].value
    assert (hole.id, hole.col_offset, hole.end_col_offset) == (HOLE, 5, 5)


@pytest.mark.parametrize("docstring", ['"""Text."""', '"""\n    Text.\n    """', 'r"""\n    Text.\n    """'])
def test_an_open_triple_quote_does_not_pair_with_a_later_docstring(docstring):
    tree = parsed(f'def f():\n    """Half\n    typed\n    a = 1\n\ndef g():\n    {docstring}\n    b = 1\n')
    assert problems(tree) == [('"""Half', "this string is never closed")]
    assert [len(chunk.body[0].body) for chunk in tree.chunks] == [2, 2]


@pytest.mark.parametrize("deep", ["-" * 12_000 + "1", "1+" * 200_000 + "1", "(" * 300 + ")" * 300], ids=len)
def test_a_statement_too_deep_for_python_still_binds_its_name(deep):
    tree = parsed(f"x = {deep}\ny = 1")
    assert len(tree.problems) == 1
    assert [chunk.body[0].targets[0].id for chunk in tree.chunks] == ["x", "y"]


def test_blocks_too_deep_for_python_cost_only_their_chunk():
    tree = parsed("".join(" " * depth + "if a:\n" for depth in range(120)) + "y = 1")
    assert (code(tree), len(tree.problems)) == ("y = 1", 1)


def test_the_parser_does_not_warn():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tree = parsed('x = "\\d"\ny = 1if a else 2')
    assert (caught, tree.problems) == ([], ())


def test_a_long_function_is_parsed_twice_however_many_statements_are_broken(monkeypatch):
    calls, parse_module = [], repair.parse_module
    monkeypatch.setattr(repair, "parse_module", lambda source: calls.append(source) or parse_module(source))
    tree = parsed("def f():" + "\n    a = 1\n    T." * 50)
    assert (len(tree.problems), len(calls)) == (50, 2)


def _cut(line, column):
    return line[:column]


def _delete(line, column):
    return line[:column] + line[column + 1 :]


@pytest.mark.parametrize("damage", [_cut, _delete])
@pytest.mark.long
def test_damage_at_any_column_leaves_the_other_statements_alone(damage):
    whole = parsed(SAMPLE)
    expected, lines = parents(whole), SAMPLE.split("\n")
    for statement in Scanner(whole.text.lines).statements():
        own = range(statement.start, statement.end)
        others = {line: place for line, place in expected.items() if line not in own}
        for number in own:
            line = lines[number]
            # A cut inside the indentation removes the statement, which no repair can bring back.
            for column in range(statement.indent + 1 if damage is _cut else 0, len(line)):
                source = "\n".join([*lines[:number], damage(line, column), *lines[number + 1 :]])
                tree = parsed(source, whole)
                if tree.problems:
                    assert others.items() <= parents(tree).items(), damage(line, column)
                else:
                    assert ast.parse(source).body
