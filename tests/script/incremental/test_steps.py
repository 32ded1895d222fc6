"""Inside a long function, an edit costs the statements that it changed, and equals a fresh analysis."""

import random

import pytest

from ir_parser.ir.node import walk
from ir_parser.ir.stmt import Stmt
from ir_parser.script.parser import Parser
from ir_parser.syntax import fragments
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from support.effort import scaled
from support.fresh import assert_fresh, follow_edits
from support.replay_check import is_running_again
from support.suites import CASES, IMPORTS

SOURCE = (
    IMPORTS
    + """
@T.meta_class
class Pool:
    def __init__(self, size):
        self.size = size

    def grow(self):
        self.size = self.size * 2


def factory():
    rows = 8
    unrelated = 3

    def last(n):
        return n - 1

    @T.prim_func
    def kernel(A: T.Buffer((rows,), "float32"), B: T.Buffer((8, 8), "float32")):
        pool = Pool(2)
        pool.grow()
        tile = T.alloc_buffer((pool.size,), "float32", scope="local")
        thread = T.env_thread("threadIdx.x")
        T.launch_thread(thread, 4)
        unnamed = T.meta_var([T.int32()])
        alias = unnamed[0]

        @T.inline
        def clear(i):
            tile[i] = 0.0

        total = A[0]
        for i in range(4):
            clear(i)
            if i < 2:
                total = total + A[last(8)]
                B[i, 0] = tile[i]
            else:
                B[i, 1] = 2.0
        with T.attr(0, "key", 1):
            A[thread] = total
        A[1] = 3.0
"""
)


GRAPH = (
    IMPORTS
    + """
@R.function
def main(x: R.Tensor(("n", 8), "float32")):
    n = T.int64()
    with R.dataflow():
        a = R.exp(x)
        b: R.Tensor((n, 8), "float32") = R.add(a, x)
        c = R.reshape(b, (8, n))
        d = R.sin(c)
        R.output(d)
    return d
"""
)


TILES = """\
import tilelang
import tilelang.language as T


@tilelang.jit
def scale(A, rows=32):
    A: T.Tensor((128, 64), T.float32)
    B = T.empty((128, 64), T.float32)
    with T.Kernel(128 // rows, threads=128) as block:
        tile = T.alloc_shared((rows, 64), T.float32)
        own = T.alloc_local((64,), T.float32)
        count = 0
        T.copy(A[block * rows, 0], tile)
        for i, j in T.Parallel(rows, 64):
            own[j] = tile[i, j]
            tile[i, j] = own[j] * 2.0
        for k in T.serial(4):
            count = count + 1
            if k < 2:
                low = k + 1
            else:
                tile[0, 0] = low
        for shift in (1, 2):
            tile[shift, 0] = 1.0
        T.copy(tile, B[block * rows, 0])
    return B
"""


@pytest.mark.parametrize(
    ("old", "new", "parsed"),
    [
        ("A[1] = 3.0", "A[1] = 4.0", ["A[1] = 4.0"]),
        ("A[1] = 3.0", "A[1] = (3.0 +", ["A[1] = (3.0 +"]),
        ("A[1] = 3.0", "A[1] = 3.0\n        A[2] = 1.0", ["A[2] = 1.0"]),
        ("total = A[0]\n", "total = A[0]\n\n\n", []),
        ("        pool = Pool(2)", "        A[2] = 0.0\n        pool = Pool(2)", ["A[2] = 0.0"]),
        ("            clear(i)\n", "", []),
        ("B[i, 0] = tile[i]", "B[i] = tile[i]", ["B[i] = tile[i]"]),
        ("if i < 2:", "if i < 3:", []),
        ("total = A[0]", "total = A[2]", ["total = A[2]"]),
        (
            "total = A[0]",
            "total = 2",
            ["total = 2", "total = total + A[last(8)]", "return n - 1", "A[thread] = total"],
        ),
        ("tile[i] = 0.0", "tile[i] = 1.0", ["clear(i)", "tile[i] = 1.0"]),
        ("return n - 1", "return n + 1", ["total = total + A[last(8)]", "return n + 1"]),
        ("unrelated = 3", "unrelated = 4", ["unrelated = 4"]),
        ("pool.grow()", "pass", None),
        ("T.launch_thread(thread, 4)", "T.launch_thread(thread, 2)", None),
        ("alias = unnamed[0]", "other = unnamed[0]", None),
        ("rows = 8", "rows = 1", None),
    ],
)
def test_an_edit_parses_only_the_statements_that_it_can_change(old, new, parsed, monkeypatch):
    assert_parses(SOURCE, old, new, parsed, monkeypatch)


@pytest.mark.parametrize(
    ("old", "new", "parsed"),
    [
        ("R.exp(x)", "R.cos(x)", ["a = R.cos(x)", 'b: R.Tensor((n, 8), "float32") = R.add(a, x)']),
        ("R.exp(x)", "R.ex", ["a = R.ex", 'b: R.Tensor((n, 8), "float32") = R.add(a, x)']),
        ("(8, n)", "(4, n)", ["c = R.reshape(b, (4, n))", "d = R.sin(c)"]),
        ("R.output(d)", "R.output(c)", None),
    ],
)
def test_an_edit_stops_at_a_binding_that_keeps_its_type(old, new, parsed, monkeypatch):
    assert_parses(GRAPH, old, new, parsed and [*parsed, "R.output(d)", "return d"], monkeypatch)


@pytest.mark.parametrize(
    ("old", "new", "parsed"),
    [
        ("own[j] * 2.0", "own[j] * 3.0", ["tile[i, j] = own[j] * 3.0"]),
        ("own[j] = tile[i, j]", "own[j] = tile[i,", ["own[j] = tile[i,"]),
        ("tile[shift, 0] = 1.0", "tile[shift, 64] = 1.0", ["tile[shift, 64] = 1.0"]),
        ("for k in T.serial(4):", "for k in (0, 1):", None),
        ("    A: T.Tensor((128, 64), T.float32)\n", "", None),
        ("rows=32", "rows=16", None),
        ("alloc_shared((rows, 64)", "alloc_shared((rows, 6400)", None),
    ],
)
def test_a_tilelang_kernel_is_parsed_in_steps_too(old, new, parsed, monkeypatch):
    # These depend on the scopes around them.
    always = ["count = count + 1", "return B"]
    assert_parses(TILES, old, new, parsed and [*parsed, *always], monkeypatch)


def assert_parses(source, old, new, parsed, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    workspace, lines, execute = Workspace(), set(), Parser._execute

    def spy(parser, statement):
        if not (hasattr(statement, "body") or is_running_again()):
            lines.add(parser.origin.fragment.line(statement.lineno).strip())
        return execute(parser, statement)

    workspace.analyze(0, Text(source))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parser, "_execute", spy)
        analysis = workspace.analyze(0, Text(source.replace(old, new)))
    assert parsed is None or lines == set(parsed)
    assert_fresh(analysis)
    assert_fresh(workspace.analyze(0, Text(source)))


def test_the_other_statements_keep_their_nodes(monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    workspace = Workspace()
    before = set(walk(workspace.analyze(0, Text(SOURCE)).scripts))
    after = walk(workspace.analyze(0, Text(SOURCE.replace("B[i, 1] = 2.0", "B[i, 1] = 5.0"))).scripts)
    new = {type(node).__name__ for node in after if isinstance(node, Stmt) and node not in before}
    assert new == {"BufferStore", "IfThenElse", "For", "SeqStmt", "AttrStmt"}


@pytest.mark.parametrize("seed", range(scaled(5, 25)))
def test_any_edits_end_in_a_fresh_analysis(seed, monkeypatch):
    monkeypatch.setattr("ir_parser.script.incremental.recorder._GROUPED_FROM", 2 + seed % 3 * 20)
    monkeypatch.setattr("ir_parser.script.incremental.recorder._GROUP_SIZE", 3)
    monkeypatch.setattr(fragments, "LONG", 1)
    programs = [case.source for case in CASES if case.source.count("\n") > 18]
    follow_edits(seed, (SOURCE, GRAPH, TILES, *random.Random(seed).sample(programs, 2))[seed % 5])
