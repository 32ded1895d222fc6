"""The server loads only what a file needs, and what it loads late is what it would have been."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

import ir_parser
from ir_parser.catalog import model
from ir_parser.dialects.relax.dialect import dialect as relax
from support.folders import ROOT
from support.lsp_client import Client
from support.scripts import ONE_INDEX

LAZY = "from ir_lsp.protocol.transport.lazy_types import import_protocol_types; import_protocol_types()\n"
DESCRIBE = """
import attrs, inspect
from lsprotocol import converters, types
converters.get_converter()
print(types.Position(1, 2), types.Position(1, 2) == types.Position(1, 2) < types.Position(1, 3))
for name, cls in types.ALL_TYPES_MAP.items():
    if isinstance(cls, type) and attrs.has(cls):
        print(name, [(field.name, field.type, field.default) for field in attrs.fields(cls)])
        print([*inspect.signature(cls).parameters])
"""
COUNT = """
from ir_lsp.protocol.server import create_server
from lsprotocol import types
create_server("0")
classes = [vars(cls) for cls in types.ALL_TYPES_MAP.values() if isinstance(cls, type)]
print(sum(isinstance(members.get("__attrs_attrs__"), tuple) for members in classes))
"""
PROBE = """
import sys
from ir_lsp.protocol import server as factory
def create_server(version, real=factory.create_server):
    server = real(version)
    server.feature("probe/modules")(lambda _: [*sys.modules])
    return server
factory.create_server = create_server
"""
LAZY_METHODS = "from ir_lsp import lazy_dataclasses; lazy_dataclasses.compile_methods_on_first_call()\n"
USE_DATACLASSES = """
import copy, dataclasses, pickle
@dataclasses.dataclass(frozen=True, slots=True, order=True)
class Pair:
    name: str
    self: tuple = dataclasses.field(default_factory=tuple)
@dataclasses.dataclass(frozen=True, slots=True)
class Triple(Pair):
    third: int = 3
class Plain(Triple): ...
for _ in range(2):
    for item in (Plain("p"), Triple("t", third=4), Pair(name="a", self=(1,))):
        print(item, {item: 1}[copy.copy(item)], item == pickle.loads(pickle.dumps(item)), item == Pair("b"))
    for mistake in (Pair, lambda: setattr(item, "name", ""), lambda: delattr(item, "name"), lambda: item < 1):
        try:
            mistake()
        except (TypeError, AttributeError) as error:
            print(repr(error))
print(Pair.__init__.__code__.co_name, Pair.__hash__.__code__.co_name)
"""
NOT_FOR_A_PLAIN_KERNEL = (
    "numpy",
    "sqlite3",
    "platformdirs",
    "importlib.metadata",
    "ir_lsp.features.assistance.completion",
    "ir_lsp.features.assistance.hover",
    "ir_lsp.features.compiler",
    "ir_lsp.features.navigation.outline",
    "ir_lsp.features.navigation.project",
    "ir_parser.checks.relax.shapes",
    "ir_parser.checks.sync.simulation",
    "ir_parser.compiler",
    "ir_parser.dialects.host.run",
    "ir_parser.dialects.relax.convert",
    "ir_parser.dialects.schedule.step",
    "ir_parser.dialects.tilelang.builder",
    "ir_parser.dialects.tirx_lite.builder",
    "ir_parser.dialects.tvm_tirx.builder",
    "ir_parser.ir.compare.diff",
    "ir_parser.mlir.document",
)


def output(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout


def test_every_class_ends_as_if_it_were_defined_at_once():
    assert output(LAZY + DESCRIBE).splitlines() == output(DESCRIBE).splitlines()


def test_making_the_server_completes_few_classes():
    assert int(output(LAZY + COUNT)) < 40


def test_a_dataclass_behaves_the_same_when_its_methods_are_compiled_late():
    assert output(LAZY_METHODS + USE_DATACLASSES) == output(USE_DATACLASSES)


def test_modules_are_loaded_when_a_file_first_needs_them(path):
    with Client(PROBE) as client:
        client.initialize()
        for_a_kernel = {"ir_parser.dialects.tir.builder", "ir_parser.checks.suite"}
        assert not for_a_kernel & {*client.request("probe/modules")}

        assert client.open(path, ONE_INDEX).codes() == ["index-count"]
        loaded = {*client.request("probe/modules")}
        assert for_a_kernel <= loaded
        assert not loaded.intersection(NOT_FOR_A_PLAIN_KERNEL)

        graph = (ROOT / "examples/mlp.py").read_text().replace("R.matmul(", "R.matmul(1, 2, 3, 4, ", 1)
        assert len(client.open(path.with_name("graph.py"), graph).codes()) == 1
        assert "ir_parser.dialects.relax.convert" in client.request("probe/modules")


def test_the_modules_that_must_stay_unloaded_exist():
    assert all(map(find_spec, NOT_FOR_A_PLAIN_KERNEL))


@pytest.mark.parametrize("release", ["legacy", "0.25", "0.26", "0.27", "main"])
def test_every_rule_of_relax_is_for_a_name_that_loads_it(release):
    names = [*relax.builtins, *relax.decorators, *relax.values]
    entries = [entry for name in names for entry in model.load(release).spellings(name)]
    assert {entry.name.partition(".")[0] for entry in entries} == {"R"}
    assert all(name.startswith("R.") for name in names)
    assert not (relax.families or relax.value_families or relax.subscripts or relax.undefined_hints)


def test_every_public_name_can_be_imported():
    assert all(hasattr(ir_parser, name) for name in ir_parser.__all__)
    assert {*ir_parser.__all__} <= {*dir(ir_parser)}
