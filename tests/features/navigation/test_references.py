"""From any of a variable's mentions in a script, references and rename find exactly the marked ones."""

import textwrap

import pytest

from ir_lsp.features.navigation.references import highlights, references
from ir_lsp.features.navigation.rename import Refusal, prepare_rename
from ir_lsp.features.navigation.resolution import variables
from support.marked import MAIN, TILELANG, Files, script

FUTURE = "from __future__ import annotations\n"

CASES = {
    "sibling loops": script(
        """
        for «i» in range(8):
            B[«i»] = «i» + 1  # i
        for i in range(8):
            B[i] = 0
        """,
        "tirx",
    ),
    "a shadowed loop variable": script(
        """
        for «i» in range(8):
            for i in range(«i»):
                B[i] = 0
            B[«i»] = 1
        """,
        "tirx",
    ),
    "axes of sibling blocks": script(
        """
        for i in range(8):
            with T.sblock("vi"):
                «vi» = T.axis.spatial(8, i)
                B[«vi»] = 0
            with T.sblock("other"):
                vi = T.axis.spatial(8, i)
                B[vi] = 1
        """,
        "s_tir",
    ),
    "a mutable scalar": script(
        """
        «total» = 0
        for i in range(8):
            «total» = «total» + B[i]
            if n > 0:
                «total» += 1
        B[0] = «total»
        """,
        "tirx",
    ),
    "scalars of separate branches": script(
        """
        if n > 0:
            «t» = 1
            B[0] = «t»
        else:
            t = 2
            B[1] = t
        """,
        "tirx",
    ),
    "a dead branch": script("""
        WIDE = True
        @T.prim_func
        def f(A: T.Buffer((8,))):
            if WIDE:
                «C» = T.alloc_buffer((8,))
            else:
                «C» = T.alloc_buffer((4,))
                «C»[0] = 0.0
            A[0] = «C»[0]
        """),
    "a scalar that lives in dead branches alone": script("""
        DEBUG = False
        @T.prim_func
        def f(A: T.Buffer((8,))):
            if DEBUG:
                «count» = 0
            for i in range(8):
                if DEBUG:
                    «count» = «count» + 1
        """),
    "undecided branches": script("""
        def build(wide, tall):
            C = None
            @T.prim_func
            def f(A: T.Buffer((8,))):
                «C» = T.alloc_buffer((2,))
                for i in range(8):
                    if wide:
                        A[0] = 0.0
                    elif tall:
                        «C» = T.alloc_buffer((4,))
                    A[i] = «C»[0]
            return C
        """),
    "rebinding in Relax": script(
        """
        y = R.add(x, x)
        «y» = R.add(y, y)
        y = R.add(«y», x)
        return y
        """,
        "relax",
    ),
    "the result of a Relax if": script(
        """
        r = R.add(x, x)
        if flag:
            «r» = R.add(r, x)
        else:
            «r» = R.multiply(r, x)
        return «r»
        """,
        "relax",
    ),
    "a dataflow block's output": script(
        """
        with R.dataflow():
            «y» = R.add(x, x)
            R.output(«y»)
        return «y»
        """,
        "relax",
    ),
    "shape strings in Relax": script("""
        @R.function
        def f(x: R.Tensor(("«n»", "n2")), y: R.Tensor((" «n» * 2 + «n»",))) -> R.Tensor(('«n»', "n2")):
            «n» = T.int64()
            z = R.reshape(x, («n», -1))
            return z
        @R.function
        def g(x: R.Tensor(("n",))):
            return x
        """),
    "shape strings in TIR": FUTURE
    + script("""
        @T.prim_func(s_tir=True)
        def f(A: T.Buffer(("«n»", 4)), B: T.Buffer(("«n» * 2",))):
            with T.sblock("n"):
                «n» = T.int32()
                B[«n»] = 0.0
        """),
    "an annotation that two functions share": script("""
        Rows = R.Tensor(("«n»", 4))
        @R.function
        def f(x: Rows):
            «n» = T.int64()
            return R.shape([«n»])
        @R.function
        def g(x: Rows):
            «n» = T.int64()
            return R.shape([«n»])
        """),
    "a TypeVar": FUTURE
    + script("""
        from typing import TypeVar
        «rows» = TypeVar("«rows»")
        @T.prim_func
        def f(A: T.Buffer((«rows», 4))):
            A[«rows» - 1, 0] = 0.0
        """),
    "a type parameter": FUTURE
    + script("""
        @T.prim_func
        def f[«n»](A: T.Buffer((«n», 4))):
            A[«n» - 1, 0] = 0.0
        """),
    "a module's function": script("""
        @I.ir_module
        class Module:
            @T.prim_func(s_tir=True)
            def «copy»(A: T.Buffer((4,)), B: T.Buffer((4,))):
                T.func_attr({"global_symbol": "«copy»"})
                with T.sblock("copy"):
                    B[0] = A[0]
            @R.function
            def main(x: R.Tensor((4,), "float32")):
                cls = Module
                y = R.call_tir(cls.«copy», (x,), out_ty=R.Tensor((4,), "float32"))
                return R.call_tir(Module.«copy», (y,), out_ty=R.Tensor((4,), "float32"))
        @I.ir_module
        class Other:
            @T.prim_func
            def copy():
                T.evaluate(0)
        mod = Module
        print(Module["«copy»"], mod["«copy»"], Other["copy"], [].copy())
        """),
    "a module": script("""
        @I.ir_module
        class «Module»:
            @T.prim_func
            def main():
                «Module».helper()
            @T.prim_func
            def helper():
                T.evaluate(0)
        «Module».show()
        """),
    "a macro's parameter and its keywords": script("""
        from functools import partial
        @T.macro
        def clear(buffer, «index»=0):
            buffer[«index»] = 0.0
        @T.macro
        def other(index):
            T.evaluate(index)
        last = partial(clear, «index»=7)
        @T.prim_func
        def f(A: T.Buffer((8,)), index: T.int32):
            clear(A, «index»=index)
            other(index=index)
            if False:
                clear(buffer=A, «index»=1)
        """),
    "a constant parameter and its specialisation": script("""
        @T.jit
        def f(A: T.Buffer((8,)), *, «N»: T.constexpr):
            A[«N»] = 0.0
        f.specialize(«N»=4)
        """),
    "a macro without hygiene": script("""
        @T.macro(hygienic=False)
        def clear(buffer):
            buffer[«i»] = 0.0
        @T.prim_func
        def f(A: T.Buffer((8,))):
            for «i» in range(8):
                clear(A)
            for «i» in range(8):
                if False:
                    clear(A)
            for i in range(8):
                A[i] = 0.0
        """),
    "what an inline function captures": script(
        """
        @T.inline
        def add(value):
            «total» = «total» + value
        «total» = 0.0
        add(x)
        A[0, 0] = «total»
        """,
        "tirx",
    ),
    "a lambda that is never called": script(
        """
        for «i» in range(8):
            unused = T.meta_var(lambda j: «i» + j)
            other = T.meta_var([lambda i: i, [i for i in range(2)]])
        """,
        "tirx",
    ),
    "a lambda's keyword": script(
        """
        double = T.meta_var(lambda «j»: «j» * 2)
        B[0] = double(«j»=1)
        """,
        "tirx",
    ),
    "TileLang's rebinding, and a loop that Python runs": TILELANG
    + textwrap.dedent("""
        @T.prim_func
        def f(A: T.Tensor((8,), T.int32)):
            with T.Kernel(1):
                «step» = 1
                for size in [2, 4]:
                    A[size] = «step»
                    for other in [1]:
                        «step» = size
                step = 3
                A[0] = step
        """),
    "a TileLang parameter that is typed in the body": TILELANG
    + textwrap.dedent("""
        @tilelang.jit
        def fill(«A», value):
            M = T.const("M")
            «A»: T.Tensor((M,), T.int32)
            with T.Kernel(1):
                «A»[0] = value
        fill(«A»=None, value=1)
        """),
    "a TileLang factory's parameter": TILELANG
    + textwrap.dedent("""
        @tilelang.jit(out_idx=[0])
        def build(«size»):
            @T.prim_func
            def f(A: T.Tensor((«size»,), T.int32)):
                with T.Kernel(«size») as bx:
                    A[bx] = 0
            return f
        build(«size»=4)
        """),
    "a method that is a macro": script("""
        @T.meta_class
        class Ring:
            @T.inline
            def «advance»(self):
                T.evaluate(0)
            @T.inline
            def twice(self):
                self.«advance»()
        @T.prim_func
        def f():
            ring = Ring()
            ring.«advance»()
        """),
    "a host constant": script("""
        «TILE» = 16
        def double():
            global «TILE»
            «TILE» *= 2
            return f"{«TILE»} TILE", lambda TILE=«TILE»: TILE
        @T.prim_func
        def f(A: T.Buffer((«TILE»,))):
            A[«TILE» - 1] = 0.0
        def unrelated(TILE):
            return TILE
        """),
    "a factory's parameter": script("""
        rows = 4
        def build(«rows»):
            # ir-lsp: let «rows»=8, label='rows=1'
            «rows» = max(«rows», 1)
            @T.prim_func
            def f(A: T.Buffer((«rows»,))):
                A[«rows» - 1] = 0.0
            return f
        build(«rows»=rows)
        """),
    "a local that hides a global": script("""
        i = 3
        @T.prim_func
        def f(A: T.Buffer((8,))):
            A[i] = 0.0
            for «i» in range(8):
                A[«i»] = 1.0
        """),
    "a function on one line": script("@T.prim_func\ndef f(«n»: T.int32): T.evaluate(«n»)\n"),
    "a function without a body": script("@T.prim_func\ndef f(«n»: T.int32, A: T.Buffer((«n», "),
    "half-typed lines": script(
        """
        for «i» in T.grid(8
            B[«i»] = A[«i»,
            B[0] = «i» «i» ) +
            B[«i»] = T.
        """,
        "tirx",
    ),
    "other scripts and line ends": script(
        """
        for «é» in range(8):
            T.evaluate("😀"); B[«é»] = «é»
        """,
        "tirx",
    ).replace("\n", "\r\n"),
    "a macro across files": {
        "lib/__init__.py": "from .steps import *\n",
        "lib/steps.py": script("""
            __all__ = ["«clear»"]
            @T.inline
            def «clear»(buffer):
                buffer[0] = 0.0
            """),
        "other.py": "import lib.steps\nimport lib.steps as s\nlib.steps.«clear», s.«clear», lib.«clear»\n",
        "starred.py": "from lib import *\nprint(«clear»)\n",
        "unrelated.py": "def clear(): ...\n",
        MAIN: script("""
            from lib import «clear»
            @T.prim_func
            def f(A: T.Buffer((8,))):
                «clear»(A)
            """),
    },
    "a keyword across files, through an alias": {
        "package/__init__.py": "from case import clear as wipe\n",
        "user.py": script("""
            from package import wipe
            @T.prim_func
            def f(buffer: T.Buffer((8,))):
                wipe(«buffer»=buffer)
            """),
        MAIN: script("""
            @T.inline
            def clear(«buffer»):
                «buffer»[0] = 0.0
            """),
    },
    "a module's function across files": {
        "run.py": 'from case import Module as Model\nModel["«main»"].show()\n',
        MAIN: script("""
            @I.ir_module
            class Module:
                @T.prim_func
                def «main»():
                    T.evaluate(0)
            """),
    },
    "a macro without hygiene across files": {
        "steps.py": script("""
            @T.macro(hygienic=False)
            def clear(buffer):
                buffer[«i»] = 0.0
            """),
        **dict.fromkeys(
            [MAIN, "twin.py"],
            script("""
                from steps import clear
                @T.prim_func
                def f(A: T.Buffer((8,))):
                    for «i» in range(8):
                        clear(A)
                """),
        ),
    },
}


def cursors(files):
    """Return both ends of each marked name that lies in a script of the open file."""
    scripts = files.analysis.script_ranges
    own = (span for name, span in files.marks if name == MAIN)
    return [end for span in own if any(a <= span.start < b for a, b in scripts) for end in span]


@pytest.mark.parametrize("case", CASES)
def test_every_mention_finds_all(case, tmp_path):
    files = Files(tmp_path, CASES[case])
    assert cursors(files)
    for cursor in cursors(files):
        assert files.places(references(files.project(), files.analysis, cursor)) == files.marks, cursor
        assert (MAIN, prepare_rename(files.project(), files.analysis, cursor)) in files.marks
    assert files.places(files.rename("fresh", min(cursors(files))).locations) == files.marks


@pytest.mark.parametrize("case", [case for case in CASES if isinstance(CASES[case], str)])
def test_highlights_need_no_workspace(case, tmp_path):
    files = Files(tmp_path, CASES[case])
    assert files.places(highlights(files.analysis, min(cursors(files)))) == files.marks


def test_stores_are_writes(tmp_path):
    files = Files(tmp_path, script("B$0[0] = B[1]\nB[B[0]] += 1\n", "tirx"))
    sites = highlights(files.analysis, files.cursor)
    assert [site.writes for site in sites] == [True, True, False, True, False]
    assert [site.declares for site in sites] == [True, False, False, False, False]


@pytest.mark.parametrize(
    "source",
    [
        "N$0 = 4\n@T.prim_func\ndef f():\n    T.evaluate(N)\n",
        "@T.prim_func\ndef f():\n    T.eval$0uate(0)\n",
        "@T.prim_func\ndef f():\n    T$0.evaluate(0)\n",
        "@T.prim_func\ndef f():\n    T.evaluate(val$0ue=0)\n",
        "@T.prim_func\ndef f():\n    T.evaluate(le$0n([]))\n",
        "@T.prim_func\ndef f(n: T.int32):\n    T.evaluate(0)  # $0n\n    T.evaluate(n)\n",
        '@T.prim_func\ndef f(n: T.int32):\n    T.evaluate("$0n")\n',
    ],
)
def test_what_is_not_a_scripts_name_is_left_to_the_python_server(source, tmp_path):
    files = Files(tmp_path, script(source))
    assert references(files.project(), files.analysis, files.cursor) == []
    assert prepare_rename(files.project(), files.analysis, files.cursor) is None
    assert files.rename("fresh") is None


LIBRARY = script("@T.inline\ndef «cl$0ear»(buffer):\n    buffer[0] = 0.0\n")


def test_references_follow_an_alias_which_rename_keeps(tmp_path):
    files = Files(tmp_path, {MAIN: LIBRARY, "user.py": "from case import «clear» as wipe\nprint(wipe)\n"})
    assert files.places(files.rename("fresh").locations) == files.marks
    assert len(references(files.project(), files.analysis, files.cursor)) == 4


def test_excluded_files_are_not_searched(tmp_path):
    sources = {MAIN: LIBRARY, "a.py": "from case import «clear»\n", "old/b.py": "from case import clear\n"}
    files = Files(tmp_path, sources, exclude=["old/"])
    assert files.places(references(files.project(), files.analysis, files.cursor)) == files.marks


def test_a_file_that_is_spared_from_an_exclusion_is_searched(tmp_path):
    sources = {"gen/keep.py": "from case import «clear»\n", "gen/b.py": "from case import clear\n"}
    files = Files(tmp_path, {MAIN: LIBRARY} | sources, exclude=["/gen/*", "!keep.py"])
    assert files.places(references(files.project(), files.analysis, files.cursor)) == files.marks


def test_a_search_is_bounded_and_then_rename_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(variables, "MOST_IMPORTERS", 2)
    files = Files(tmp_path, {MAIN: LIBRARY} | {f"user{n}.py": "from case import clear\n" for n in range(5)})
    assert len(references(files.project(), files.analysis, files.cursor)) == 3
    with pytest.raises(Refusal, match="too many files"):
        files.rename("fresh")
