"""Ways to look at a tree that do not depend on how it is cut into fragments."""

import ast

from ir_parser.syntax.text import Encoding, Position, Range, Text, width
from ir_parser.syntax.tree import HOLE, parse

SAMPLE = '''\
"""A module."""
from tvm.script import ir as I, tirx as T  # ir-lsp: ignore[unused]


def test_copy(dtype="float32"):
    """Copy.

    Twice.
    """

    @T.prim_func
    def copy(
        A: T.Buffer((4, 8), "float32"),
        B: T.Buffer((4, 8), "float32"),
    ) -> None:
        T.func_attr({"name": "é😀", "noalias": True})
        for i, j in T.grid(4, 8):
            with T.sblock("B") as block:
                vi, vj = T.axis.remap("SS", [i, j])
                if vi < 2:
                    B[vi, vj] = T.max(
                        A[vi, vj] * 2.0,
                        T.float32(0),
                    )
                else:
                    B[vi, vj] = -A[vi, vj]
            total: T.int32 = i + j

    assert copy, f"no {dtype}"


# A comment.
@I.ir_module
class Module:
    @T.prim_func
    def first(n: T.int32):
        """The first."""
        while n > 0:
            T.evaluate(n)

    @T.prim_func
    def second():
        T.evaluate(0)
'''


def parsed(source, previous=None):
    return parse(Text(source), previous)


def code(tree):
    """Return the tree as text, with `?` for each hole."""
    body = [statement for chunk in tree.chunks for statement in chunk.body]
    return ast.unparse(ast.Module(body, [])).replace(HOLE, "?").replace("\n\n", "\n")


def covered(tree, place):
    assert place.start.line == place.end.line
    return tree.text.line(place.start.line)[place.start.column : place.end.column]


def problems(tree):
    return [(covered(tree, problem.range), problem.message) for problem in tree.problems]


def fragments(tree):
    pending = list(reversed(tree.chunks))
    while pending:
        fragment = pending.pop()
        yield fragment
        pending += reversed(fragment.children.values())


def functions(tree):
    return [fragment for fragment in fragments(tree) if fragment not in tree.chunks]


def spans(body, shift):
    """Return the kind, the names and the absolute place of every node."""
    return [
        (
            type(node).__name__,
            [value for _, value in ast.iter_fields(node) if isinstance(value, str)],
            node.lineno + shift,
            node.col_offset,
            node.end_lineno + shift,
            node.end_col_offset,
        )
        for statement in body
        for node in ast.walk(statement)
        if hasattr(node, "lineno")
    ]


def summary(tree):
    """Return everything that a client can see, in absolute positions."""
    described = []
    for fragment in fragments(tree):
        shift = tree.shift(fragment)
        described.append(
            (
                fragment.source,
                spans(fragment.body, shift),
                sorted(lineno + shift for lineno in fragment.damaged),
                [(one.name, one.lineno + shift, one.col_offset) for one in fragment.type_parameters],
            )
        )
    return described, tree.problems, tree.directives


def parents(tree):
    """Return, for the line of each simple statement, its last line and the lines of the blocks around it."""
    found = {}

    def visit(node, shift, around):
        if hasattr(node, "body"):
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    visit(child, shift, (*around, node.lineno + shift))
        else:
            found[node.lineno + shift] = node.end_lineno + shift, around

    for chunk in tree.chunks:
        for statement in chunk.body:
            visit(statement, tree.shift(chunk), ())
    return found


def assert_well_formed(tree):
    everything = list(fragments(tree))
    assert len(set(everything)) == len(everything)
    for fragment in everything:
        shift = tree.shift(fragment)
        assert all(fragment.line(n) == tree.text.line(n + shift) for n in fragment.damaged)
        for kind, names, line, column, end_line, end_column in spans(fragment.body, shift):
            assert fragment.line(line - shift) == tree.text.line(line)
            assert (line, column) <= (end_line, end_column)
            if kind == "Name" and names == [HOLE]:
                assert (line, column) == (end_line, end_column)
            assert end_column <= width(tree.text.line(end_line), Encoding.UTF8)
    for problem in tree.problems:
        assert HOLE not in problem.message
        assert problem.range.start <= problem.range.end
        assert problem.range.end.column <= len(tree.text.line(problem.range.end.line))


def random_range(random, text, longest):
    line = random.randrange(len(text.lines))
    last = min(line + random.randint(0, longest), len(text.lines) - 1)
    ends = (Position(number, random.randint(0, len(text.line(number)))) for number in (line, last))
    return Range(*sorted(ends))
