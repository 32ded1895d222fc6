"""Only what a script depends on runs. `never()` is defined nowhere, so running it fails the job."""

import textwrap

import pytest

from support.effort import sampled

KERNEL = """
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((n,), "float32")):
    A[0] = 0.0
"""


def program(source):
    """Put the kernel where the word KERNEL stands, at its indentation."""
    before, _, after = textwrap.dedent(source).partition("KERNEL")
    head, _, indent = before.rpartition("\n")
    return f"{head}\n{textwrap.indent(KERNEL, indent)}{after}"


SEVEN = {
    "a loop and a benchmark": "n = 7\nfor step in range(9):\n    never()\nKERNEL\nnever(fill)",
    "an earlier and a later value": "n = never()\nn = 7\nKERNEL\nn = never()",
    "an unused import": "import not_installed\nn = 7\nKERNEL",
    "an unused submodule": "import tvm.not_installed\nn = 7 + 0 * len(tvm.__name__)\nKERNEL",
    "a parameter of the tests": "n = never.parameter(7, 8)\ndef test_it(n):\n    KERNEL",
    "an alias": "def make(n):\n    KERNEL\nchosen = make if never else None\nchosen(7)",
    "a table of factories": "def make(n):\n    KERNEL\nALL = {'a': make}\nchosen = ALL[never()]\nchosen(7)",
    "a method of an object": "class Op:\n    def __init__(self, n):\n        self.n = n\n"
    "    def forward(self, x):\n        n = self.n\n        KERNEL\nop = Op(7)\nop(never())",
    "a tensor that a loop fills": "import numpy as torch\nx = torch.zeros(7)\nfor i in range(7):\n"
    "    x[i] = never()\nn = len(x)\nKERNEL",
    "another kernel's call": "def jit(f):\n    return f\n@jit\ndef forward(m, n):\n    never()\n"
    "@jit\ndef backward(n):\n    KERNEL\n    return fill\nforward(never(), 7)",
    "an autograd function": "class Op:\n    @staticmethod\n    def forward(ctx, n):\n"
    "        KERNEL\nOp.apply(7)",
    "a global of a local's name": "A = never()\nn = 7\nKERNEL",
    "a list that grows": "sizes = []\nfor i in range(9):\n    never()\n    if i == 7:\n        break\n"
    "    sizes.append(i)\nn = len(sizes)\nKERNEL",
    "a function that sets a global": "def setup():\n    global n\n    n = 7\nn = 1\nsetup()\nKERNEL",
    "an optional import": "try:\n    from not_installed import n\nexcept ImportError:\n    n = 7\nKERNEL",
    "a half-typed statement": "x = = 1\nn = 7\nKERNEL\ndef later(:",
    "the main block": "if __name__ == '__main__':\n    never()\n    n = 7\n    KERNEL",
    "a comment for a global": "# ir-lsp: let n=7\nn = int(input())\nKERNEL",
    "a test": "@never()\ndef test_fill(device):\n    n = 7\n    never(device)\n    KERNEL\n    never()",
    "a test among others": "def test_a():\n    return 7\n@never\ndef test_b(\n): never()\n"
    "def test_it():\n    n = test_a()\n    KERNEL",
    "a method": "class TestFill:\n    def test_it(self):\n        n = 7\n        KERNEL",
    "an expected failure": "def test_it():\n    n = 7\n    with never.raises(Exception):\n        KERNEL",
    "a global below": "def make():\n    KERNEL\nn = 7",
    "a default": "def make(n=7):\n    KERNEL",
    "a call": "def make(n=1, log=None):\n    KERNEL\nnever(make(3 + 4, never()))",
    "a caller's caller": "import argparse\ndef make(n):\n    KERNEL\ndef main(size):\n    never()\n"
    "    make(size + 1)\np = argparse.ArgumentParser()\n"
    "p.add_argument('-n', default=6)\nmain(p.parse_args().n)",
    "a comment before a call": "def make(n):\n    # ir-lsp: let n=7\n    KERNEL\nmake(never())",
    "a test case": "import pytest\n@pytest.mark.parametrize('n, m', [pytest.param(7, 1), (8, 2)])\n"
    "def test_it(n, m):\n    KERNEL",
    "a later test case": "import pytest\n@pytest.mark.parametrize('m', [1, 2])\n"
    "@pytest.mark.parametrize('n', [1, 7])\ndef test_it(m, n):\n    if n > 5:\n        KERNEL",
    "an earlier return": "def make(n):\n    if n < 5:\n        @never\n        def small(): pass\n"
    "        return small\n    KERNEL\nmake(1)\nmake(7)",
    "the call that reaches it": "def make(n):\n    if n > 5:\n        KERNEL\nmake(1)\nmake(7)",
}


@pytest.mark.parametrize("case", sampled(list(SEVEN), 3))
def test_the_kernel_is_built_with_its_size(build, case):
    result = build(program(f"\n{SEVEN[case]}\n"), wants_passes=True)
    assert result.is_accepted, (result.summary, result.diagnostics)
    assert "T.Buffer((7,)" in result.outcome["states"][0]


def test_the_result_names_the_target_and_the_example_values(build):
    result = build(program("\ndef make(n, unused=2):\n    KERNEL\nmake(7)\n"))
    assert result.summary.endswith("`make.fill` for llvm, with n = 7 from the call on line 10.")


def test_missing_values_are_named(build):
    result = build(program("\ndef make(m, k, unused):\n    n = m * k\n    KERNEL\n"))
    assert "`m`, `k`; add the comment `# ir-lsp: let m=..., k=...`" in result.problem


def test_training_is_not_run_for_the_sake_of_an_argument(build, tmp_path):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')"
    training = f"def train():\n    for _ in range(2):\n        {mark}\n    return id(0)"
    result = build(program(f"\n{training}\ndef make(n):\n    KERNEL\nmake(train())\n"))
    assert "needs example values for `n`" in result.problem
    assert list(tmp_path.iterdir()) == []


def test_a_template_is_specialised(build):
    result = build("""
        @T.jit
        def fill(A: T.Buffer((4,), "int32"), *, VALUE: T.constexpr):
            A[0] = VALUE
        fill.specialize(VALUE=12345)
        """)
    assert "12345" in result.outcome["source"]


def test_imports_see_unsaved_text_and_leave_no_file(build, tmp_path):
    (tmp_path / "sizes.py").write_text("n = 1")
    source = program("\nfrom sizes import n\nKERNEL")
    for unsaved, size in (({}, 1), ({tmp_path / "sizes.py": "n = 7"}, 7)):
        assert f"T.Buffer(({size},)" in build(source, unsaved=unsaved, wants_passes=True).outcome["states"][0]
    assert [path.name for path in tmp_path.iterdir()] == ["sizes.py"]


def test_a_relative_import(build, tmp_path):
    (tmp_path / "ops").mkdir()
    (tmp_path / "ops/__init__.py").write_text("n = 7")
    assert build(program("\nfrom . import n\nKERNEL"), name="ops/kernel.py").is_accepted


def test_a_schedule_runs_up_to_its_step(build):
    result = build("""
        @T.prim_func(s_tir=True)
        def fill(A: T.Buffer((24,), "float32")):
            for i in range(24):
                with T.sblock("fill"):
                    vi = T.axis.spatial(24, i)
                    A[vi] = 0.0

        def test_it():
            sch = tvm.s_tir.Schedule(fill)
            never()
            (i,) = sch.get_loops("fill")
            outer, inner = sch.split(i, [None, 4])
            sch.unroll(inner)
            sch.parallel(outer)  # step
            sch.never()
        """)
    before, after = result.outcome["states"]
    assert "T.unroll(4)" in before and "T.parallel" not in before
    assert "T.unroll(4)" in after and "T.parallel(6)" in after


def test_a_call_that_does_not_fit_is_no_verdict_on_the_script(build):
    result = build(program("\ndef make(n):\n    KERNEL\nmake(7, colour=1)\n"))
    assert "unexpected keyword argument 'colour'" in result.problem


def test_a_default_that_the_call_replaces_is_not_blamed(build):
    factory = "\ndef make(m, k=0):\n    n = m // k\n    KERNEL\n"
    for call in ("make(7, k=int(input()))", "def run(options):\n    make(7, **options)"):
        result = build(program(f"{factory}{call}\n"))
        assert "needs example values for `k`" in result.problem and "by zero" in result.problem
    assert build(program(f"{factory}make(7)\n")).diagnostics


def test_a_factory_that_is_compiled_in_place_of_its_script(build):
    factory = "\ndef make(n=7):\n    KERNEL\n    return fill\n"
    result = build(program(f"{factory}tvm.compile(make)\n"))
    assert result.subject.text.line(result.diagnostics[0].range.start.line) == "tvm.compile(make)"
    assert build(program(f"{factory}tvm.compile(make())\n")).is_accepted


def test_printed_ir_is_compiled_as_it_stands(build):
    dump = """
        # from tvm.script import tirx as T

        @T.prim_func(s_tir=True)
        def fill(n: T.int32, A: T.Buffer((n,), "int32")):
            A[0] = VALUE
        """
    assert "12345" in build(dump.replace("VALUE", "12345"), imports="").outcome["source"]
    assert "show_meta=True" in build(dump.replace("VALUE", "metadata['c'][0]"), imports="").problem
