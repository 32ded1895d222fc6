"""The host API is migrated too, also in a file that has no script."""

import pkgutil

import pytest

from ir_parser import Severity, analyze
from ir_parser.catalog.releases import changes
from ir_parser.syntax.text import Text
from ir_parser.workspace.migration import migrate
from oracles.tools import TOOLS

HEAD = "import numpy as np\nimport tvm\nfrom tvm import relax, te\n"
FUNCTION = (
    'A = te.placeholder((4,))\nf = te.create_prim_func([A, te.compute((4,), lambda i: A[i], name="B")])\n'
)
REWRITES = {
    "tvm.nd.array(np.ones(2)), tvm.nd.empty((2,)), tvm.nd.NDArray": (
        "tvm.runtime.tensor(np.ones(2)), tvm.runtime.empty((2,)), tvm.runtime.Tensor"
    ),
    "from tvm import nd\nnd.array(np.ones(2))": "from tvm import runtime as nd\nnd.tensor(np.ones(2))",
    "from tvm.runtime.ndarray import NDArray": "from tvm.runtime import Tensor as NDArray",
    '@tvm.register_func("my.f")\ndef g(): ...': '@tvm.register_global_func("my.f")\ndef g(): ...',
    'relax.Var("x", relax.TensorStructInfo((2,), "int8")).struct_info': (
        'relax.Var("x", relax.TensorType((2,), "int8")).ty'
    ),
    "from tvm.contrib import dlpack, utils": "from tvm.contrib import dlpack\nfrom tvm.support import utils",
    "relax.Function([], relax.const(1), relax.AnyType()).ret_struct_info": (
        "relax.Function([], relax.const(1), relax.AnyType()).ret_ty"
    ),
    "tvm.runtime.ndarray.empty((1,))": "tvm.runtime.empty((1,))",
    "tvm.tir.transform.DefaultGPUSchedule(), tvm.tir.transform.Simplify(), tvm.tirx.Schedule": (
        "tvm.s_tir.transform.DefaultGPUSchedule(), tvm.tirx.transform.StmtSimplify(), tvm.s_tir.Schedule"
    ),
    "from tvm import tir\ntir.transform.LowerInitBlock(), tir.transform.RemoveNoOp()": (
        "from tvm import tirx as tir\ntvm.s_tir.transform.LowerInitBlock(), tir.transform.RemoveNoOp()"
    ),
    "from tvm.tir.analysis import find_anchor_block": (
        "from tvm.s_tir.analysis import find_anchor_sblock as find_anchor_block"
    ),
    "from tvm.tir.schedule import BlockRV": "from tvm.s_tir.schedule import SBlockRV as BlockRV",
    "from tvm import contrib\ncontrib.nvcc": "from tvm import contrib\ntvm.support.nvcc",
    "from tvm import dlight as dl": "from tvm.s_tir import dlight as dl",
    'tvm.target.Target("llvm -num-cores=2")': 'tvm.target.Target({"kind": "llvm", "num-cores": 2})',
    FUNCTION + 'target = "llvm --num-cores=1"\ntvm.build(f, target=target).get_function': (
        FUNCTION + 'target = {"kind": "llvm", "num-cores": 1}\ntvm.build(f, target=target).get_function'
    ),
    FUNCTION + 'built = tvm.build(f, "llvm")\nbuilt.get_source(), built.imported_modules': (
        FUNCTION + 'built = tvm.build(f, "llvm")\nbuilt.inspect_source(), built.imports'
    ),
    'kind = "llvm"\ntvm.device(kind, 0)': 'kind = "llvm"\ntvm.device_from_target(kind, 0)',
    FUNCTION + 'def steps(s):\n    s.get_loops(s.get_block("B"))\nsteps(tvm.tir.Schedule(f))': (
        FUNCTION + 'def steps(s):\n    s.get_loops(s.get_sblock("B"))\nsteps(tvm.s_tir.Schedule(f))'
    ),
}


def newest(text):
    return analyze(text.source, tvm_version="0.27")


@pytest.mark.parametrize("old", REWRITES)
def test_what_tvm_rejects_is_rewritten_to_what_it_accepts(old):
    migrated = migrate(Text(f"{HEAD}{old}\n"), newest).analysis
    assert migrated.text.source == f"{HEAD}{REWRITES[old]}\n" and not migrated.diagnostics
    assert not TOOLS["tvm"].run(HEAD + old).accepted
    assert (verdict := TOOLS["tvm"].run(migrated.text.source)).accepted, verdict.detail


@pytest.mark.parametrize(
    ("old", "advice"),
    [
        ("from tvm import relay", "use Relax"),
        ("te.create_schedule(None)", "s_tir.Schedule"),
        ("relax.DynTensorType(2)", "relax.TensorType(shape, dtype)"),
        ('tvm.target.Target("llvm -fast-math")', "use a dict"),
        ("tvm.tirx.ir_builder.create()", "use `tvm.script.ir_builder`"),
    ],
)
def test_what_cannot_be_rewritten_is_reported(old, advice):
    [found] = newest(Text(HEAD + old)).diagnostics
    assert (found.severity, found.fix) == (Severity.ERROR, None) and advice in found.message


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ("import tvm\ndef f():\n    x: tvm.tir.Buffer = None\nf()", Severity.HINT),
        ("from __future__ import annotations\nimport tvm\ndef f(x: tvm.nd.NDArray): ...", Severity.HINT),
        ("import tvm\ndef f(x: tvm.nd.NDArray): ...", Severity.ERROR),
        ("import tvm\nclass C:\n    x: tvm.tir.Buffer", Severity.ERROR),
    ],
)
def test_an_old_name_in_an_annotation_is_an_error_only_if_python_evaluates_it(code, severity):
    assert [found.severity for found in newest(Text(code)).diagnostics] == [severity]
    assert TOOLS["tvm"].run(code).accepted == (severity is Severity.HINT)
    assert not migrate(Text(code), newest).analysis.diagnostics


def test_a_path_is_not_rewritten_to_start_with_a_name_that_the_file_lacks():
    [found] = newest(Text("from tvm import contrib\ncontrib.nvcc")).diagnostics
    assert found.fix is None and "became `tvm.support.nvcc`" in found.message


@pytest.mark.parametrize(
    "code",
    [
        'if hasattr(tvm, "nd"):\n    tvm.nd.array(1)',
        "try:\n    from tvm.contrib import nvcc\nexcept ImportError:\n    from tvm.support import nvcc",
        'def read(chain):\n    return chain.get_block(3), chain.get_source(), run(target="llvm -O3")',
        "class Node:\n    def struct_info(self): ...\nNode().struct_info",
        'for kind in ("cuda", "cpu"):\n    tvm.device(kind)',
    ],
)
def test_code_for_several_releases_or_other_libraries_is_left_alone(code):
    assert not newest(Text(HEAD + code)).diagnostics


def test_an_old_file_is_judged_by_its_own_release_unless_another_is_named():
    source = HEAD + "tvm.nd.array(1)\nrelax.TensorStructInfo((2,))\n"
    counts = [len(analyze(source, tvm_version=version).diagnostics) for version in ("auto", "0.25", "0.26")]
    assert counts == [0, 1, 2]


def existing(paths):
    found = []
    for path in paths:
        try:
            found += [path] * (pkgutil.resolve_name(path) is not None)
        except (ImportError, AttributeError):
            continue
    return found


def test_tvm_has_each_new_path_and_no_old_one():
    new = sorted({change.new for change in changes.HOST_PATHS.values()})
    assert existing([*changes.HOST_PATHS, *changes.REMOVED_PATHS, *new]) == new
