"""Inside a long function, an edit costs the statements that it changed, and equals a fresh analysis."""

import random
import re

import pytest

from ir_parser.ir.node import walk
from ir_parser.ir.stmt import Stmt
from ir_parser.script.incremental.recorder import Recorder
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
    lines = parsed_lines([source, source.replace(old, new)], monkeypatch)
    assert parsed is None or lines == set(parsed)


def parsed_lines(versions, monkeypatch):
    """Analyse each version and then the first again. Return the simple statements that the last one ran."""
    monkeypatch.setattr(fragments, "LONG", 1)
    workspace, lines, execute = Workspace(), set(), Parser._execute

    def spy(parser, statement):
        if not (hasattr(statement, "body") or is_running_again()):
            lines.add(parser.origin.fragment.line(statement.lineno).strip())
        return execute(parser, statement)

    for version in versions[:-1]:
        workspace.analyze(0, Text(version))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parser, "_execute", spy)
        analysis = workspace.analyze(0, Text(versions[-1]))
    assert_fresh(analysis)
    assert_fresh(workspace.analyze(0, Text(versions[0])))
    return lines


MACROS = (
    IMPORTS
    + """
def twice(n):
    doubled = n * 2
    if n > 100:
        return 0
    return doubled


@T.inline
def fill(B, k):
    first = T.meta_var(twice(k))
    B[first] = 1
    B[k] = 2


@T.prim_func
def kernel(
    A: T.Buffer((8,), "int32"),
    C: T.Buffer((8,), "int32"),
    n: T.int32,
):
    @T.inline
    def step(i):
        x = A[i]
        fill(A, 1)
        if n < x:
            C[i] = x
            C[0] = 3

    @T.inline
    def both():
        step(0)
        step(n)
        A[7] = 4

    both()
    fill(C, 2)
    A[6] = n
"""
)


@pytest.mark.parametrize(
    ("line", "parsed"),
    [
        ("C[0] = 3", ["both()", "step(0)", "step(n)", "x = A[i]"]),
        ("B[k] = 2", ["both()", "step(0)", "step(n)", "fill(A, 1)", "fill(C, 2)", "x = A[i]"]),
    ],
)
def test_typing_in_a_macro_parses_its_other_statements_only_once(line, parsed, monkeypatch):
    """The first statement that emits IR in an uncalled macro makes its builder, and is never replayed."""
    keys = [MACROS.replace(line, f"{line}{digits}") for digits in ("", "0", "00", "000")]
    found = parsed_lines(keys, monkeypatch)
    assert found - {"B[first] = 1"} == {f"{line}000", *parsed}


def test_an_edit_of_a_parameter_parses_only_its_readers(monkeypatch):
    source = MACROS.replace("    both()\n", "").replace("    A[6] = n", "    A[6] = n\n    A[5] = 5")
    found = parsed_lines([source, source.replace("C: T.Buffer((8,)", "C: T.Buffer((9,)")], monkeypatch)
    assert "fill(C, 2)" in found and not found & {"A[6] = n", "A[5] = 5"}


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


@pytest.mark.parametrize("seed", range(scaled(6, 30)))
def test_any_edits_of_macros_end_in_a_fresh_analysis(seed, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    monkeypatch.setattr(Recorder, "_enters", lambda recorder, callee: True)
    has_calls = re.compile(r"@[TR]\.(inline|macro)|\n    def .*:\n +txl\.")
    programs = [case.source for case in CASES if has_calls.search(case.source)]
    follow_edits(seed, random.Random(seed).choice(programs) if seed % 3 else MACROS)
