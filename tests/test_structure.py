"""The shape of the source. `lint-imports` holds the layers, and these tests hold the rest."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

from ir_parser.catalog.model import TVM
from ir_parser.workspace.language import PACKAGES
from support.folders import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for top in ("parser", "server")
    for path in (ROOT / top).rglob("*.py")
}
NODES = {name: list(ast.walk(tree)) for name, tree in MODULES.items()}
CORE = re.compile(r"ir_parser\.(syntax|files|ir|affine|targets|diagnostics|script|workspace|queries)\b")


def imported_by(module):
    """Yield the product's modules that one imports anywhere: in functions and for types too."""
    for node in NODES[module]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def test_no_modules_import_each_other():
    TopologicalSorter({module: {*imported_by(module)} & MODULES.keys() for module in MODULES}).prepare()


def test_few_class_names_are_defined_twice():
    modules = defaultdict(list)
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                modules[node.name].append(module)
    repeated = {name: found for name, found in modules.items() if len(found) > 1}
    assert len(repeated) <= 10, repeated


def test_no_folder_has_over_20_files():
    files = (path for top in ("parser", "server", "tests", "tools") for path in (ROOT / top).rglob("*"))
    sizes = Counter(path.parent for path in files if path.suffix in (".py", ".md", ".json"))
    del sizes[ROOT / "parser/ir_parser/dialects/relax/operators"]  # Each file there is one table.
    assert not {folder: size for folder, size in sizes.items() if size > 20}


def test_no_string_in_the_core_names_a_dialect_package_or_release():
    # A message may still say "TVM" in prose, since every package is a form of that compiler.
    words = [name for package in PACKAGES.values() for name in (package.name, *package.dialects)]
    words = {*words, "tirx", "s_tir", "prim_func", "TileLang"} - {"module"}
    named = re.compile(rf"\b(?:{'|'.join(words)})\b|\b(?:T|Tx|R)\.\w|\b0\.\d\d\b")
    assert named.search(TVM)
    # The example of a rule must be written in some dialect.
    allowed = ("ir_parser.workspace.language", "ir_parser.script.rules")
    found = []
    for module, nodes in NODES.items():
        if CORE.match(module) and module not in allowed:
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            found += (
                (module, node.value)
                for node in nodes
                if isinstance(node, ast.Constant) and node not in docstrings
                if isinstance(node.value, str) and named.search(node.value)
            )
    # The IR is TVM's own, so it has TVM's names for intrinsics.
    intrinsics = [item for item in found if re.fullmatch(r"ir_parser\.ir\.\S+ tirx\.\S*", " ".join(item))]
    assert found == intrinsics
