"""Each place in which a workspace gives a kernel its sizes."""

from contextlib import suppress

import pytest

from ir_lsp.features.assistance.hover import hover
from ir_parser import Position
from ir_parser.syntax.pauses import Cancelled
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace

IMPORTS = "import itertools\nimport torch\nimport tilelang\nimport tilelang.language as T\n"
FACTORY = """\
@tilelang.jit
def make(rows):
    @T.prim_func
    def main(A: T.Tensor((32, 8))):
        with T.Kernel(1):
            tile = T.alloc_shared((rows, 8), T.float32)
            T.copy(A, tile)
    return main
"""
NESTED = "def outer(n):\n" + "".join(f"    {line}\n" for line in FACTORY.splitlines()) + "    return make\n"
EAGER = """\
@tilelang.jit
def make(A):
    rows = T.const("rows")
    A: T.Tensor((rows, 8), T.float32)
    with T.Kernel(1):
        T.copy(A, T.alloc_shared((32, 8), T.float32))
"""
GRID = "def grid():\n    return [dict(zip(['rows'], row)) for row in itertools.product([32, 24])]\n"
CLASS = """\
class Op:
    def __init__(self, n):
        self.n = n
    def run(self):
        make(self.n)
Op(24)"""
OPTIONS = "parser.add_argument('--n', default=24)\n"
AUTOGRAD = """\
class Op(torch.autograd.Function):
    def forward(ctx, x, extra):
        x = x.contiguous()
        ctx.save_for_backward(x)
        ctx.extra = extra
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        make(x.size(0) + ctx.extra)
op = Op.apply
def test():
    op(torch.randn(2, 10, 8).view(-1, 8) * 0.1, 4)"""


def analysed(folder, source, workspace=None):
    path = folder / "kernels.py"
    path.write_text(IMPORTS + source)
    return (workspace or Workspace([folder])).analyze(path, Text(IMPORTS + source), path=path)


def sources(analysis):
    return [item.message.partition("(with ")[2][:-1] for item in analysis.diagnostics if not item.faded]


@pytest.mark.parametrize(
    ("source", "origin"),
    [
        (FACTORY + "make(32)\nmake(24)", "call on line 14"),
        (FACTORY + "@pytest.mark.parametrize('n', [32, 24])\ndef test(n):\n    make(n)", "call on line 15"),
        (FACTORY + "def f(n):\n    assert n == 24\n    make(n)", "call on line 15"),
        (FACTORY + "def f():\n    n, _ = torch.zeros(24, 8).cuda().shape\n    make(n)", "call on line 15"),
        (
            FACTORY
            + "def f(p):\n    p.add_argument('--n', default=24)\n    a = p.parse_args()\n    make(a.n)",
            "call on line 16",
        ),
        (FACTORY + OPTIONS + "args = parser.parse_args()\nn = args.n\nmake(n)", "call on line 16"),
        (FACTORY + f"def parse():\n    {OPTIONS}def main(args):\n    make(args.n)", "call on line 16"),
        (FACTORY + "def main(n=24):\n    make(n)\nmain(int(input()))", "call on line 14"),
        (FACTORY + "def f(n=24):\n    run(make, check, sizes={'rows': n})", "call on line 14"),
        (FACTORY + AUTOGRAD, "call on line 20"),
        (FACTORY + CLASS, "call on line 17"),
        ("@tilelang.autotune(configs=[{'rows': 32}, {'rows': 24}])\n" + FACTORY, "autotune configuration"),
        (GRID + "@tilelang.autotune(configs=grid())\n" + FACTORY, "autotune configuration"),
        (GRID + "@tilelang.autotune(configs=grid)\n" + FACTORY, "autotune configuration"),
        (NESTED + "outer(1)(24)", "call on line 15"),
        (NESTED + "DEFAULT = {'rows': 24}", "configuration on line 15"),
        (EAGER + "def f():\n    x = torch.randn((24, 8), device='cuda')\n    make(x)", "call on line 13"),
    ],
)
def test_a_mistake_is_found_with_the_values_of_the_file(tmp_path, source, origin):
    assert sources(analysed(tmp_path, source)) == [f"rows = 24 from the {origin}"]


@pytest.mark.parametrize("pauses", range(8))
def test_a_search_that_was_cancelled_is_made_again(tmp_path, pauses):
    analysis, answers = analysed(tmp_path, FACTORY + CLASS), iter([False] * pauses)
    with suppress(Cancelled):
        analysis.run_deep_tier(lambda: next(answers, True))
    assert sources(analysis) == ["rows = 24 from the call on line 17"]


def test_a_call_that_its_own_values_rule_out_is_not_used(tmp_path):
    caller = "def f(n=24):\n    if n > 30:\n        make(n)\n    if n < 30:\n        return\n    make(n)"
    assert sources(analysed(tmp_path, FACTORY + caller)) == []


def test_defaults_that_unknown_keywords_may_replace_are_not_used(tmp_path):
    source = FACTORY.replace("make(rows)", "make(rows=24)") + "def f(config):\n    make(**config)"
    assert sources(analysed(tmp_path, source)) == []


@pytest.mark.parametrize(
    "caller", ["from kernels import make as build\nbuild({})", "import kernels\nkernels.make({})"]
)
def test_a_caller_in_another_file_is_followed_as_it_changes(tmp_path, caller):
    workspace, test = Workspace([tmp_path]), tmp_path / "test_it.py"
    test.write_text(caller.format(24))
    first = analysed(tmp_path, FACTORY, workspace)
    assert sources(first) == ["rows = 24 from the call on line 2 of test_it.py"]
    test.write_text(caller.format(" 32"))
    path = tmp_path / "kernels.py"
    assert sources(workspace.analyze(path, first.text, path=path)) == []


def test_a_private_factory_may_be_imported_too(tmp_path):
    (tmp_path / "ops.py").write_text("from kernels import _make\n_make(24)")
    found = sources(analysed(tmp_path, FACTORY.replace("make", "_make")))
    assert found == ["rows = 24 from the call on line 2 of ops.py"]


def test_a_function_of_the_same_name_in_another_module_is_not_taken(tmp_path):
    (tmp_path / "other.py").write_text("def make(rows): ...")
    (tmp_path / "test_it.py").write_text("from other import make\nmake(24)")
    assert sources(analysed(tmp_path, FACTORY)) == []


def test_a_global_that_is_bound_twice_gives_no_value(tmp_path):
    assert sources(analysed(tmp_path, FACTORY + OPTIONS + "n = args.n\nn += int(input())\nmake(n)")) == []


def test_a_hover_takes_no_guess_from_the_keyword_of_a_method(tmp_path):
    analysis = analysed(tmp_path, FACTORY + "def f(x):\n    x.sum(rows=1)")
    assert "Buffer((rows, 8)" in hover(analysis, Position(9, 13)).plain()


def test_a_hover_guesses_from_the_same_name_in_a_test_and_no_diagnostic_does(tmp_path):
    (tmp_path / "test_kernels.py").write_text("CASES = [('rows, tune', [(24, False)])]")
    analysis = analysed(tmp_path, FACTORY)
    found = hover(analysis, Position(9, 13)).plain()
    assert "Buffer((24, 8)" in found
    assert "same name on line 1 of test_kernels.py" in found
    assert sources(analysis) == []
