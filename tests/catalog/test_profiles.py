"""Each release's names and meanings. The verdicts on 0.25 and 0.26 are those that their wheels gave."""

import textwrap
from pathlib import Path

import pytest

import ir_parser
from ir_parser.catalog.model import VERSIONS, Catalog, load
from ir_parser.syntax.text import Text
from ir_parser.workspace import AnalysisOptions, Workspace

NEW = "from tvm.script import tirx as T\n"
OLD = "from tvm.script import tir as T\n"
RELAX = "from tvm.script import relax as R\n"


def kernel(body, header=NEW, decorator="@T.prim_func(s_tir=True)"):
    signature = 'def f(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "int32"), h: T.handle):'
    return f"{header}{decorator}\n{signature}\n{textwrap.indent(body, '    ')}\n"


def old_kernel(body):
    return kernel(body, OLD, "@T.prim_func")


def graph(call):
    head = '@R.function(pure=False)\ndef g(x: R.Tensor((4,), "float32")):'
    return f"{RELAX}{head}\n    y = {call}\n    return y\n"


def found(source, version):
    analysis = ir_parser.analyze(source, tvm_version=version)
    assert not analysis.failures
    return tuple(
        item for item in analysis.diagnostics if item.code not in ("unused-variable", "partial-output")
    )


def codes(source, version):
    return [diagnostic.code for diagnostic in found(source, version)]


@pytest.mark.parametrize(
    ("body", "accepting"),
    [
        ("A[0:4] = A[4:8]", "0.25 0.26"),
        ("A[0:8:2] = A[0:8:2]", "0.25 0.26"),
        ("A[0:4] = A[4:8] * T.Broadcast(T.float32(1), 4)", "0.25 0.26"),
        ("T.evaluate(T.Cast(B[0].dtype, 1))", "0.25"),
        ('X = T.alloc_buffer((4,), "handle")', "0.25"),
        ('x: T.let[T.handle("int8")] = T.reinterpret("handle", T.int64(B[0]))', "0.25"),
        ('X = T.match_buffer(h, (4, 4), "int32", axis_separators=[1])', "0.25"),
        ('for i in T.serial(4, dtype="int32"):\n    B[i] = 0', "0.27"),
        ("T.evaluate(A.vload([0]))", "0.25 0.26 0.27"),
        ("A[0:4] = A[0:8]", ""),
    ],
)
@pytest.mark.parametrize("version", ["0.25", "0.26", "0.27"])
def test_a_body_is_judged_by_its_release(body, accepting, version):
    assert (not found(kernel(body), version)) == (version in accepting)


@pytest.mark.parametrize(("version", "expected"), [("0.25", []), ("0.26", ["copy-shape"])])
def test_a_copy_s_regions_are_compared_since_0_26(version, expected):
    source = kernel(
        "Tx.copy(A[0:4], A[8:16])", f"{NEW}from tvm.script.tirx import tile as Tx\n", "@T.prim_func"
    )
    assert codes(source, version) == expected


@pytest.mark.parametrize(("extent", "first"), [('"n"', "0.26"), ("n", "0.27")])
@pytest.mark.parametrize("version", ["0.25", "0.26", "0.27"])
def test_symbolic_dimensions_say_since_when_they_work(extent, first, version):
    variable = 'from typing import TypeVar\nn = TypeVar("n")\n' if extent == "n" else ""
    source = f"from __future__ import annotations\n{NEW}{variable}"
    source += f"@T.prim_func\ndef f(A: T.Buffer(({extent},))):\n    A[0] = 0.0\n"
    messages = [diagnostic.message for diagnostic in found(source, version)]
    assert [f"since TVM {first}" in message for message in messages] == [True] * (version < first)


@pytest.mark.parametrize(
    ("source", "version", "words"),
    [
        (kernel("T.evaluate(T.LShift(B[0], B[1]))"), "0.25", "`T.LShift` exists since TVM 0.27"),
        (kernel('with T.block("b"):\n    B[0] = 0'), "0.25", "`T.block` became `T.sblock` in TVM 0.24"),
        (kernel("T.evaluate(T.ProducerLoad(A, [0]))"), "0.27", "removed in TVM 0.27"),
        (kernel("T.ptx_commit_group()"), "0.26", "removed in TVM 0.25; PTX"),
        (graph('R.call_dps_packed("f", x, out_ty=R.Tensor((4,), "float32"))'), "0.25", "use `out_sinfo`"),
        (graph('R.call_dps_packed("f", x, out_sinfo=R.Tensor((4,), "float32"))'), "0.26", "became `out_ty`"),
        (graph('R.call_packed("f", x, sinfo_args=R.Tensor((4,), "float32"))'), "0.27", "now ignores it"),
    ],
)
def test_a_name_of_another_release_is_explained_once(source, version, words):
    [diagnostic] = found(source, version)
    assert words in diagnostic.message


@pytest.mark.parametrize("version", ["0.25", "legacy"])
def test_an_older_keyword_reaches_the_same_rule(version):
    assert codes(graph('R.call_dps_packed("f", x, out_sinfo=R.Tensor(ndim=1))'), version) == ["call-tir"]


@pytest.mark.parametrize(
    "body",
    [
        "T.no_such_intrinsic(A.no_such_field, 1)",
        "T.evaluate(T.tvm_storage_sync(1, 2, 3, 4, 5))",
        "X = T.alloc_buffer((4,), unheard_of=1)",
        'with T.allocate([4], "float32", "local") as p:\n    X = T.Buffer((4,), data=p)\n    X[0] = 0.0',
        "with T.LetStmt(B[0]) as v:\n    B[1] = v",
        "with T.decl_buffer((4,)) as X:\n    X[0] = 0.0",
        "A[0:4] = -A[4:8]",
        'p: T.handle = T.call_extern("handle", "f")',
    ],
)
def test_legacy_flags_nothing_that_it_cannot_vouch_for(body):
    assert codes(old_kernel(body), "legacy") == []


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('with T.block("b"):\n    A[0, 0] = 0.0', "index-count"),
        ("x = 1\nx = B[0]", "redefinition"),
        ("T.reads(A[0])", "placement"),
        ("A[0] = missing", "undefined-name"),
    ],
)
def test_legacy_still_finds_mistakes(body, code):
    assert codes(old_kernel(body), "0.19") == [code]


def test_older_numbers_mean_legacy():
    assert load("0.19") is load("0.24") is load("legacy")
    with pytest.raises(ValueError, match="no catalog"):
        load("0.99")


@pytest.mark.parametrize("version", VERSIONS)
def test_every_name_of_an_embedded_catalog_leads_to_an_entry(version):
    catalog = load(version)
    roots = ("T", "I", catalog.package, *("R",) * (catalog.package == "tvm"))
    pending, seen = [catalog.find(root) for root in roots], set()
    while pending:
        if (entry := pending.pop()) not in seen:
            seen.add(entry)
            pending += entry.members.values()
    assert len(seen) > 500


@pytest.mark.parametrize(("version", "profile"), [("0.21", "legacy"), ("0.26", "0.26"), ("1.3", "0.27")])
def test_an_extracted_catalog_gets_the_nearest_profile(version, profile):
    catalog = Catalog({"version": version, "entries": {}, "roots": {}, "fields": {}}, Path())
    assert catalog.profile.name == profile


def test_auto_follows_the_installation_and_else_the_spelling_as_it_is_edited():
    workspace, body = Workspace(), 'with T.block("b"):\n    B[0] = 0'

    def analyse(source, installed=None):
        return {
            item.code
            for item in workspace.analyze(
                0, Text(source), options=AnalysisOptions(installed={"tvm": installed}.get)
            ).diagnostics
        }

    assert analyse(old_kernel(body)) == set()
    assert analyse(kernel(body)) == {"old-spelling"}
    assert analyse(old_kernel(body), load("0.27")) == {"old-spelling", "schedulable-only"}
    assert analyse(NEW + graph('R.call_dps_packed("f", x, out_sinfo=R.Tensor((4,), "float32"))')) == set()


def test_an_old_import_does_not_end_the_service():
    assert codes(old_kernel("A[0, 0] = 0.0"), "0.27") == ["old-spelling", "changed-meaning", "index-count"]


def test_a_fallback_import_is_not_an_old_file():
    header = f"try:\n    {NEW}except ImportError:\n    {OLD}"
    assert codes(kernel("x = 0\nx = B[0]", header), "0.27") == []


def test_an_old_import_beside_new_scripts_changes_no_meaning():
    assert codes(kernel("x = 0\nx = B[0]", f"from tvm import tir\n{NEW}"), "0.27") == ["old-spelling"]


@pytest.mark.parametrize("version", ["legacy", "0.25", "0.27"])
def test_a_graph_may_use_what_depends_on_the_release_in_a_kernel(version):
    assert codes(NEW + graph("R.assert_op(T.int64(4) % 2 == 0)"), version) == []


MODULE = """\
from tvm.script import ir as I, relax as R, tirx as T

@I.ir_module
class M:
    @T.prim_func(s_tir=True)
    def k(a: T.handle, b: T.handle, n: T.int64):
        A = T.match_buffer(a, (n * 2,))
        B = T.match_buffer(b, (n * 2,))

    @R.function
    def main(x: R.Tensor(("m * 2",), "float32"), s: R.Shape(["m"])):
        m = T.int64()
        y = R.call_tir(M.k, (x,), R.Tensor((m * 2,), "float32"), tir_vars=SCALARS)
        return y
"""


@pytest.mark.parametrize(
    ("scalars", "version", "expected"),
    [
        ("R.shape([m])", "0.25", []),
        ("[m]", "0.25", []),
        ("s", "0.25", []),
        ("R.shape([m, m])", "0.25", ["call-tir"]),
        ("None", "0.25", ["call-tir"]),
        ("R.shape([m])", "0.26", ["old-spelling"]),
    ],
)
def test_scalars_followed_a_kernels_outputs(scalars, version, expected):
    assert codes(MODULE.replace("SCALARS", scalars), version) == expected


def test_a_primitive_parameter_declared_a_dimension():
    source = f'{RELAX}@R.function\ndef g(p: R.Prim(value="n"), x: R.Tensor(["n * 2"])):\n    return x\n'
    assert codes(source, "0.25") == []
    assert codes(source, "0.26")[0] == "old-spelling"


@pytest.mark.parametrize("member", ["shape[0]", "dtype", "ndim"])
def test_a_tensor_had_its_types_members(member):
    assert codes(graph(f"x.{member}"), "0.25") == []
    assert codes(graph(f"x.{member}"), "0.26") == ["unknown-attribute"]
