"""Rename refuses whatever could change a program's meaning, and says why."""

import pytest

from ir_lsp.features.navigation.rename import Refusal
from support.marked import MAIN, Files, script

NESTED = script("for i in range(8):\n    for j$0 in range(8):\n        A[i, j] = 0.0\n", "tirx")
MACRO = "@T.inline\ndef clear(buffer, in$0dex):\n    buffer[index] = 0.0\n"
USER = "@T.prim_func\ndef f(A: T.Buffer((8,))):\n    cl$0ear(A)\n"
LIBRARY = script("@T.inline\ndef clear(buffer):\n    buffer[0] = 0.0\n")

REFUSALS = [
    (
        script("if flag:\n    r$0 = R.add(x, x)\nelse:\n    r = R.add(x, x)\nreturn x\n", "relax"),
        "fresh",
        "it would cause a mistake on line 10: both branches",
    ),
    (
        script(MACRO + "clear(A, ) ] index=1, index=2\n"),
        "fresh",
        "a syntax error hides what the `index` on line 8",
    ),
    (
        script(
            "@R.rewriter\nclass Rule:\n    @R.function\n    def pat$0tern(x: R.Tensor):\n        return x\n"
        ),
        "fresh",
        "a rewriter",
    ),
    (
        {"steps/lib.py": LIBRARY.replace("def cl", "def cl$0"), MAIN: "from lib import clear\n"},
        "wipe",
        "the import on line 1 of case.py may mean it",
    ),
    (
        script(
            "@dataclass\nclass Tile:\n    rows: int = 4\ntile = Tile(rows=8)\n"
            + USER.replace("cl$0ear(A)", "A[tile.ro$0ws] = 0.0")
        ),
        "fresh",
        "the `rows` on line 8 may be the same member",
    ),
    (
        script("@T.meta_class\nclass Ring:\n    def __in$0it__(self): ...\n"),
        "fresh",
        "treats a name that starts",
    ),
    (NESTED, "2j", "not a valid name"),
    (NESTED, "a b", "not a valid name"),
    (NESTED, "", "not a valid name"),
    (NESTED, "for", "keyword"),
    (NESTED, "None", "keyword"),
    (NESTED, "ﬁ", "as `fi`"),
    (NESTED, "__j", "two underscores"),
    (NESTED, "i", "would capture the `i` on line 9"),
    (NESTED, "A", "would capture the `A` on line 9"),
    (
        NESTED.replace("j$0", "j").replace("for i", "for i$0"),
        "j",
        "`j` that is defined on line 8 would capture",
    ),
    (script("for i$0 in range(8):\n    for j in range(8):\n        B[j] = 0\n", "tirx"), "range", "capture"),
    (script("for i$0, j in T.grid(8, 8):\n    B[i] = 0\n", "tirx"), "j", "already defined in the same scope"),
    (script("C$0 = T.alloc_buffer((8,))\n", "tirx"), "h", "already defined in the same scope, on line 6"),
    (script("y$0 = R.add(x, x)\nreturn y\n", "relax"), "w", "already defined"),
    (script("y$0 = R.add(x, x)\nreturn y\n", "relax"), "n", "already defined"),
    (script("if False:\n    C$0 = T.alloc_buffer((8,))\nD = T.alloc_buffer((8,))\n", "tirx"), "D", "already"),
    # The inner declaration would become a store to the outer scalar.
    (script("a = 0\nfor i in range(8):\n    b$0 = 1\n    B[i] = b\n", "tirx"), "a", "one with"),
    (
        script('@R.function\ndef f(x: R.Tensor(("n$0", "m"))):\n    return x\n'),
        "m",
        "already defined|capture",
    ),
    (
        script("""
            def build(size):
                @T.prim_func
                def f(A: T.Buffer((8,))):
                    A[size] = 0.0
                    for i$0 in range(8):
                        A[i] = 1.0
            """),
        "size",
        "a local `size` would hide the outer one that is used on line 8",
    ),
    (
        script("N = 4\nM = 2\n@T.prim_func\ndef f():\n    T.evaluate(N$0)\n"),
        "M",
        "already defined in the same scope, on line 6",
    ),
    (
        script("N = 4\ndef helper(M):\n    return M + N\n@T.prim_func\ndef f():\n    T.evaluate(N$0)\n"),
        "M",
        "defined on line 6 would capture",
    ),
    (
        script("""
            @T.macro(hygienic=False)
            def clear(buffer):
                buffer[i] = 0.0
            @T.prim_func
            def f(A: T.Buffer((8,))):
                for i in range(8):
                    for j$0 in range(8):
                        clear(A)
            """),
        "i",
        "capture the `i` on line 7",
    ),
    (
        script("""
            @I.ir_module
            class Module:
                @T.prim_func
                def first$0():
                    T.evaluate(0)
                @T.prim_func
                def second():
                    T.evaluate(0)
            """),
        "second",
        "already defined",
    ),
    (
        script("""
            @R.function
            def f(x: R.Tensor(("n$0",))):
                R.func_attr({"tir_var_upper_bound": {"n": 1024}})
                return x
            """),
        "fresh",
        "the string on line 7 may mean it too",
    ),
    (
        script("""
            shape = ("n", 4)
            @R.function
            def f(x: R.Tensor(shape)):
                n$0 = T.int64()
                return R.shape([n])
            """),
        "fresh",
        "hidden in a string on line 7",
    ),
    (
        script(
            MACRO
            + 'options = {"index": 0}\n@T.prim_func\ndef f(A: T.Buffer((8,))):\n    clear(A, **options)\n'
        ),
        "fresh",
        "the `index` on line 8 may be passed to it by name",
    ),
    (
        script(MACRO + "def run(step):\n    step(index=0)\nrun(clear)\n"),
        "fresh",
        "may be passed to it by name",
    ),
    (
        script("def test_it(size):\n    @T.prim_func\n    def f():\n        T.evaluate(si$0ze)\n"),
        "fresh",
        "pytest passes it",
    ),
    (
        script("@tune\ndef build(size):\n    @T.prim_func\n    def f():\n        T.evaluate(si$0ze)\n"),
        "fresh",
        "the decorator `tune`",
    ),
    (
        script("""
            @T.meta_class
            class Ring:
                @T.inline
                def adv$0ance(self):
                    T.evaluate(0)
            def step(ring):
                ring.advance()
            """),
        "fresh",
        "the `advance` on line 11 may be the same member",
    ),
    (
        script(
            "try:\n    from gone import N\nexcept ImportError:\n    N = 4\n"
            + USER.replace("cl$0ear(A)", "A[N$0] = 0.0")
        ),
        "fresh",
        "a module that was not found",
    ),
    (
        {
            "lib.py": LIBRARY,
            "other.py": "from lib import clear\nwipe = 1\n",
            MAIN: script("from lib import clear\n" + USER),
        },
        "wipe",
        "already defined in the same scope, on line 2 of other.py",
    ),
    ({"lib.py": LIBRARY, MAIN: script("from lib import *\n" + USER)}, "_clear", "would not bring it"),
    ({"old/lib.py": LIBRARY, MAIN: script("from old.lib import clear\n" + USER)}, "wipe", "excluded"),
]


@pytest.mark.parametrize(("sources", "new", "reason"), REFUSALS, ids=[each[2] for each in REFUSALS])
def test_refusal(sources, new, reason, tmp_path):
    with pytest.raises(Refusal, match=reason):
        Files(tmp_path, sources, exclude=["old/"]).rename(new)


@pytest.mark.parametrize(
    ("source", "new"),
    [
        (script("for i in range(8):\n    B[i] = 0\nfor «j$0» in range(8):\n    B[«j»] = 0\n", "tirx"), "i"),
        (script("for «j$0» in range(8):\n    B[«j»] = 0\n", "tirx"), "h"),
        (script("if n > 0:\n    a = 1\nelse:\n    «b$0» = 2\n", "tirx"), "a"),
        (script("for «j$0» in range(8):\n    B[«j»] = missing\n", "tirx"), "行"),
        (script("def helper(k): ...\n@T.prim_func\ndef f(«n$0»: T.int32):\n    T.evaluate(«n»)\n"), "k"),
    ],
)
def test_a_name_that_is_taken_elsewhere_is_free(source, new, tmp_path):
    files = Files(tmp_path, source)
    assert files.places(files.rename(new).locations) == files.marks


def test_the_same_name_changes_nothing(tmp_path):
    assert Files(tmp_path, NESTED).rename("j").locations == []


def test_a_string_that_may_name_a_function_is_pointed_out(tmp_path):
    source = """
        @T.prim_func(s_tir=True)
        def «sc$0ale»():
            with T.sblock("scale"):
                T.evaluate(0)
        machine["scale"]()
        """
    files = Files(tmp_path, script(source))
    renaming = files.rename("fresh")
    assert files.places(renaming.locations) == files.marks
    assert renaming.warnings[0].startswith('The string "scale" was left as it is on line 9.')


def test_a_notebook_that_may_use_the_name_is_pointed_out(tmp_path):
    cells = '{"cells": [{"source": ["from case import clear\\n"]}]}'
    files = Files(
        tmp_path, {MAIN: LIBRARY.replace("def cl", "def cl$0"), "uses.ipynb": cells, "other.ipynb": "{}"}
    )
    assert files.rename("wipe").warnings == [
        "Other notebooks are not edited, and `clear` may be used in uses.ipynb."
    ]
