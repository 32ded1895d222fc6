"""Outlines, folds, selections, tokens and calls."""

import random

import pytest

from ir_lsp.features.navigation.calls import Hierarchy
from ir_lsp.features.navigation.outline import flattened, outline
from ir_lsp.features.navigation.ranges import folds, selections
from ir_lsp.features.navigation.references import highlights
from ir_lsp.features.navigation.symbols import Query
from ir_lsp.features.navigation.token_legend import Modifier, Type
from ir_lsp.features.navigation.tokens import tokens
from ir_parser import Position, analyze
from ir_parser.syntax.text import Encoding, Text
from ir_parser.workspace import Workspace
from support.marked import MAIN, MODULE, TILELANG, Files, script, unmarked


def text_of(analysis, span):
    (first, start), (last, end) = span
    lines = analysis.text.lines[first : last + 1]
    return ("".join(lines[:-1]) + lines[-1][:end])[start:]


def outlined(source):
    analysis = analyze(source)
    items = list(flattened(outline(analysis)))
    for item, _ in items:
        assert item.range.start <= item.selection.start < item.selection.end <= item.range.end
        assert item.name in text_of(analysis, item.selection)
    return [f"{item.kind.value} {container}/{item.name}" for item, container in items]


def test_the_outline_holds_scripts_and_named_blocks():
    assert outlined(MODULE) == [
        "macro /clear",
        "block clear/zero",
        "module /Module",
        "function Module/total",
        "block Module.total/sum",
        "function Module/main",
    ]


def test_the_outline_looks_through_host_code_dead_branches_and_broken_lines():
    source = script("""
        def plain(): ...
        class Suite:
            def build(self, stage):
                @T.prim_func(s_tir=True)
                def kernel(A: T.Buffer((8,))):
                    @T.inline
                    def step():
                        A[0] = T.
                    with T.sblock(), T.attr(0, "key", 1):
                        if False:
                            with T.sblock(f"stage{stage}"):
                                A[
                    with T.sblock(name="outer")
                        T.sblock("concise")
                        step()
        """)
    assert outlined(source) == [
        "function Suite.build/kernel",
        "macro Suite.build.kernel/step",
        'block Suite.build.kernel/f"stage{stage}"',
        "block Suite.build.kernel/outer",
        "block Suite.build.kernel.outer/concise",
    ]


def test_folds_keep_to_scripts():
    source = script("""
        def build():
            size = (
                8)
            @T.prim_func
            def f(A: T.Buffer((8,)), n: T.int32):  # a
                # b
                # b.
                if n > 0:  # c
                    A[0] = T.max(  # d
                        A[1], A[2])  # d. c.
                elif n < 0:  # e
                    A[0] = 1.0  # e.

                else:  # f

                    for i in T.grid(8  # g
                        A[i] = 0.0  # g. f. a.
            return f
        """)
    marks = {
        word: line for line, text in enumerate(source.split("\n")) for word in text.partition("# ")[2].split()
    }
    expected = [(marks[label], marks[f"{label}."], label == "b") for label in "abcdefg"]
    assert folds(analyze(source)) == expected


def test_a_selection_grows_from_the_word_to_the_script():
    source, cursor, _ = unmarked(
        script("for i in range(8):\n    B[i] = 0\n    B[i] = T.max(B[i$0 + 1], 2)\n", "tirx")
    )
    analysis = analyze(source)
    grown = [text_of(analysis, span).partition("\n")[0] for span in reversed(selections(analysis, cursor))]
    assert grown == [
        "i",
        "i + 1",
        "B[i + 1]",
        "B[i + 1], 2",
        "T.max(B[i + 1], 2)",
        "B[i] = T.max(B[i + 1], 2)",
        "B[i] = 0",
        "for i in range(8):",
        "@T.prim_func",
    ]
    assert selections(analysis, cursor._replace(line=0)) == []


def styled(source, lines=range(100)):
    """Return each name's styles, in order and without repeats."""
    found = {}
    for line, column, length, kind, modifiers in tokens(analyze(source), lines, Encoding.UTF32):
        style = " ".join(each.name.lower() for each in (Type(kind), *Modifier(modifiers)))
        found.setdefault(source.split("\n")[line][column : column + length], {})[style] = None
    return {name: list(styles) for name, styles in found.items()}


def test_tokens_say_what_each_name_is():
    assert styled(MODULE) == {
        "clear": ["macro declaration", "macro"],
        "target": ["parameter declaration buffer", "parameter buffer"],
        "at": ["enum_member declaration spatial", "enum_member spatial"],
        "Module": ["class declaration", "class"],
        "cls": ["class declaration", "class"],
        "total": ["function declaration", "function"],
        "main": ["function declaration"],
        "A": ["parameter declaration buffer", "parameter buffer"],
        "B": ["parameter declaration buffer", "parameter buffer"],
        "i": ["variable declaration readonly loop", "variable readonly loop"],
        "k": ["variable declaration readonly loop", "variable readonly loop"],
        "vi": ["enum_member declaration spatial", "enum_member spatial"],
        "vk": ["enum_member declaration reduction", "enum_member reduction"],
        "n": ["type_parameter declaration dimension", "type_parameter dimension"],
        "x": ["parameter declaration tensor", "parameter tensor"],
        "w": ["parameter declaration tensor"],
        "y": ["variable declaration tensor", "variable tensor"],
    }


def test_tokens_of_scalars_and_threads_in_half_typed_code():
    source = script("""
        @T.prim_func
        def f():
            T.device_entry()
            行 = T.thread_id([8])
            total = 0
            total = total + 行 +
        """)
    assert styled(source, range(7, 10)) == {
        "行": ["variable declaration readonly thread", "variable readonly thread"],
        "total": ["variable declaration mutable", "variable modification mutable", "variable mutable"],
    }


GEMM = (
    TILELANG
    + """
@T.macro
def clear(tile):
    T.clear(tile)
@tilelang.jit
def build(size):
    rows = T.dynamic("rows")
    @T.prim_func
    def kernel(A: T.Tensor((rows, size), T.float16)):
        with T.Kernel(size, threads=128) as bx:
            tile = T.alloc_fragment((size,), T.float16)
            count = T.alloc_var(T.int32)
            clear(tile)
            for i in T.Parallel(size):
                count = count + 1
    return kernel
"""
)


def test_tilelang_has_an_outline_tokens_and_calls(tmp_path):
    assert outlined(GEMM) == ["macro /clear", "function build/kernel"]
    styles = {name: found[-1] for name, found in styled(GEMM).items()}
    assert styles == {
        "clear": "macro",
        "tile": "variable buffer",
        "kernel": "function declaration",
        "A": "parameter declaration buffer",
        "rows": "type_parameter dimension",
        "bx": "variable declaration readonly thread",
        "count": "variable mutable",
        "i": "variable declaration readonly loop",
    }
    files = Files(tmp_path, GEMM.replace("def cl", "def cl$0"))
    hierarchy = Hierarchy(project := files.project())
    (clear,) = hierarchy.at(project.add(files.analysis), files.cursor)
    assert [caller.item.name for caller in hierarchy.incoming(clear)] == ["kernel"]


def test_after_edits_of_a_long_function_answers_equal_fresh_ones():
    def answers(analysis):
        lines = range(len(analysis.text.lines))
        marked = [[site.location for site in highlights(analysis, Position(line, 8))] for line in lines[::40]]
        return tokens(analysis, lines, Encoding.UTF16), outline(analysis), folds(analysis), marked

    generator, workspace = random.Random(0), Workspace()
    body = ["total = 0", *["for i in range(8):", "    total = total + B[i]", "    B[i] = total"] * 30]
    for _ in range(6):
        line = generator.randrange(len(body))
        body[line : line + generator.randrange(2)] = generator.choice(
            [[], ["    total = A["], ["B = h", ""], ["pass"]]
        )
        source = script("\n".join(body) + "\n", "tirx")
        assert answers(workspace.analyze("edited", Text(source))) == answers(analyze(source))


def test_calls_go_through_call_tir_macros_and_files(tmp_path):
    user = script("""
        from case import clear as wipe
        @T.prim_func(s_tir=True)
        def twice(A: T.Buffer((4,))):
            @T.inline
            def both():
                wipe(A, 0)
                wipe(A, 1)
            both()
        """)
    files = Files(tmp_path, {MAIN: MODULE.replace("cls.total", "cls.to$0tal"), "user.py": user})
    project = files.project()
    hierarchy = Hierarchy(project)

    def counted(calls):
        return {routine.item.name: len(places) for routine, places in calls.items()}

    (total,) = hierarchy.at(project.add(files.analysis), files.cursor)
    assert counted(hierarchy.incoming(total)) == {"main": 1}
    (clear,) = hierarchy.outgoing(total)
    callers = hierarchy.incoming(clear)
    assert counted(callers) == {"total": 1, "both": 2}
    both = list(callers)[-1]
    assert list(hierarchy.outgoing(both)) == [clear]
    assert counted(hierarchy.incoming(both)) == {"twice": 1}
    assert hierarchy.outgoing(clear) == {}


@pytest.mark.parametrize(
    ("query", "rank"),
    [
        ("matmul", 0),
        ("MAT", 1),
        ("mul", 2),
        ("mml", 3),
        ("", 1),
        ("mod.mat", 1),
        ("lm", None),
        ("x.mat", None),
    ],
)
def test_a_query_matches_by_its_letters(query, rank):
    assert Query(query).rank("matmul", "Module") == rank
