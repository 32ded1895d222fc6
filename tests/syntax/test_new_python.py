"""The syntax of Python 3.12 to 3.14 is read by every interpreter."""

import ast
import sys

import pytest

from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import parse

VALID = [
    "try:\n    pass\nexcept A, B:\n    pass",
    "try:\n    pass\nexcept* A, B.c,:\n    pass",
    "try: pass\nexcept A, (B, C): x = 1, 2",
    'x = f"{\n  n  # c\n}"',
    'def g():\n    return f"a{n +\n1}b{\nn!r:>{w}}" + f"{\nn}"',
    'x = g(f"{", ".join([\n    n,  # it\'s\n    "b",\n])}", 1)',
    'x = f"{f"{f"{n}"}"}"',
    'x = f"{d["a"]["}"]:{d["w"]}} {"\\n".join(n)}"',
    'x = f"""{"""a"""}{n}"""',
    'x = ("a"\n  f"{\nn}"  # c\n  "b")',
    'x = f"\\N{EM DASH}{{{\nn = }}}"',
    'x = t"a {n}"',
    'x = t""',
    "x = Rt'{n!r:{w}}' t'{n}'",
    'x = t"{t"{n}"}"',
    'x = t"""a\n{n}\n"""',
    'if t"{n}":\n    pass',
    "type X[U = int] = list[U]",
    "def g[V = int, *Ts = *tuple[int], **P = [int]](x: V): return x",
    "class C[*Ts = *tuple[int]]: pass",
    "class C[U: (int, str) = int](B): pass",
]
INVALID = [
    "try:\n    pass\nexcept A, B as e:\n    pass",
    'x = f"{\n  n +\n}"',
    'x = f"{n\ny = 1',
    'x = f"a\n{n}"',
    'x = t"{n"',
    'x = t"{n n}"',
    'x = t"}"',
    'x = t"{n!x}"',
    "def g[**P: int](): pass",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("source", VALID)
def test_new_syntax_has_no_problem_and_hides_nothing_below_it(source, ending):
    tree = parse(Text(f"{source}\nlast = 1\n".replace("\n", ending)))
    assert not tree.problems
    assert [chunk.source.strip() for chunk in tree.chunks][1:] == ["last = 1"]


@pytest.mark.parametrize("source", INVALID)
def test_a_mistake_in_new_syntax_is_a_problem(source):
    assert parse(Text(f"{source}\n")).problems


def test_the_names_in_a_field_keep_their_places():
    (chunk,) = parse(Text('x = t"a {\n  size  # c\n} {width}"\n')).chunks
    names = {
        node.id: (node.lineno, node.col_offset) for node in ast.walk(chunk.body[0]) if hasattr(node, "id")
    }
    assert (names["size"], names["width"]) == ((2, 2), (3, 3))


def test_closing_a_field_lines_below_equals_a_fresh_parse():
    before = parse(Text('x = f"{\nn\n\ny = 1\n'))
    assert before.problems
    assert not parse(Text('x = f"{\nn\n}"\ny = 1\n'), before).problems


@pytest.mark.skipif(sys.version_info < (3, 14), reason="only Python 3.14 has all of this syntax")
def test_python_agrees():
    for source in VALID:
        ast.parse(source)
    for source in INVALID:
        with pytest.raises(SyntaxError):
            ast.parse(source)
