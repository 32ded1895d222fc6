"""Names, aliases and signatures, as the committed data gives them."""

import subprocess
import sys

import pytest

from ir_parser.catalog.model import ParameterKind, Result, load

catalog = load("0.27")


def parameter(name, parameter_name):
    return next(p for p in catalog.find(name).signature.parameters if p.name == parameter_name)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("T.Bind", "T.bind"),
        ("T.f32", "T.float32"),
        ("T.axis.S", "T.axis.spatial"),
        ("T.tile.copy", "Tx.copy"),
        ("T.warp.copy", "Tx.warp.copy"),
        ("Tx.warpgroup.sum", "Tx.wg.sum"),
        ("tvm.script.parser.tirx.warp.copy", "Tx.warp.copy"),
        ("tvm.script.parser.tirx.sblock", "T.sblock"),
        ("tvm.script.ir_builder.tirx.sblock", "T.sblock"),
        ("tvm.tirx.script.builder.ir.sblock", "T.sblock"),
        ("tvm.script.ir_module", "I.ir_module"),
        ("tvm.script.parser.relax.nn.relu", "R.nn.relu"),
        ("tvm.tirx.lang.alloc_pool.SMEMPool", "T.SMEMPool"),
        ("tvm.tirx.cuda.lang.alloc_pool.SMEMPool", "T.SMEMPool"),
    ],
)
def test_aliases_share_one_entry(alias, name):
    assert catalog.find(alias) is catalog.find(name)
    assert catalog.find(alias).name == name


def test_the_builders_prim_func_is_not_the_decorator():
    assert catalog.find("tvm.script.ir_builder.tirx.prim_func") is not catalog.find("T.prim_func")


def test_modules_are_found_by_import_path_only():
    assert catalog.module("tvm.script.tirx") is catalog.module("tvm.tirx.script") is catalog.find("T")
    for path in ("T", "numpy", "tvm.script.tir", "tvm.script.tirx.sblock", "tvm.tirx.transform"):
        assert catalog.module(path) is None


def test_namespaces_that_make_attributes_up_are_open():
    assert not any(catalog.find(name).closed for name in ("tvm", "T.ptx", "tvm.tirx.layout"))
    assert all(catalog.find(name).closed for name in ("T", "T.axis", "T.cuda", "Tx.warp", "R.nn", "I"))
    assert not catalog.find("T.ptx").members


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("T.bind", "(value, type_annotation=None, *, var=None)"),
        ("T.call_extern", "(dtype, func_name, *args, span=None)"),
        ("T.Ptr", "(dtype, storage_scope='global')"),
        ("T.SMEMPool", "(ptr=...)"),
        ("Tx.warp.copy", "(dst, src, workspace=None, dispatch=None, **kwargs)"),
    ],
)
def test_signatures_see_through_wrappers(name, text):
    assert str(catalog.find(name).signature) == text


def test_a_partial_shows_the_keyword_that_it_binds():
    scope = parameter("T.alloc_shared", "scope")
    assert (scope.kind, scope.default) == (ParameterKind.KEYWORD_ONLY, "'shared'")


def test_wrappers_tell_what_they_do():
    keywords = [catalog.find(name).dtype_keyword for name in ("T.exp", "T.call_extern", "T.cast")]
    assert keywords == ["ignored", "first", None]
    assert catalog.find("T.buffer_var").deprecated == "T.handle"


def test_dtype_constructors_and_constants_carry_their_values():
    dtypes = [catalog.find(name).dtype for name in ("T.bf16", "T.bool", "T.int8x4", "T.exp")]
    assert dtypes == ["bfloat16", "bool", "int8x4", None]
    assert catalog.find("T.IterVar.CommReduce").constant == 2


def test_fields_cover_methods_properties_and_assigned_attributes():
    assert str(catalog.fields("Var")["ptr_to"].signature) == "(indices)"
    assert not catalog.fields("Var")["shape"].callable
    assert {"alloc", "offset"} <= catalog.fields("SMEMPool").keys()
    assert not catalog.fields("Nothing")


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("T.cuda.elect_sync", Result("fixed", dtype="uint32", op="tirx.cuda.elect_sync")),
        ("T.exp", Result("like", parameter="x", op="tirx.exp")),
        ("T.call_extern", Result("named", parameter="dtype", op="tirx.call_extern")),
        ("T.tvm_access_ptr", Result("pointer", op="tirx.tvm_access_ptr")),
        ("T.floordiv", Result("expression")),
        ("Tx.cta.copy", Result("statement")),
        ("T.cuda.ldg", None),
    ],
)
def test_results(name, result):
    assert catalog.find(name).result == result


def test_parameters_reject_types_but_not_values():
    assert "buffer" in parameter("T.exp", "x").rejects
    assert "float-expression" in parameter("T.bitwise_and", "y").rejects
    assert "number" in parameter("Tx.copy", "src").rejects
    assert "float-expression" not in parameter("T.Add", "b").rejects
    assert "pointer" not in parameter("T.reinterpret", "value").rejects
    assert "str" not in parameter("T.call_intrin", "func_name").rejects
    assert "str" not in parameter("Tx.unary_reduce", "unary_op").rejects


def test_an_unknown_version_is_refused():
    with pytest.raises(ValueError, match=r"no catalog for TVM 0\.1;"):
        load("0.1")


def test_reading_the_catalog_does_not_import_tvm():
    program = (
        "import sys; from ir_parser.catalog.model import load; load('0.27').ptx; print('tvm' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
