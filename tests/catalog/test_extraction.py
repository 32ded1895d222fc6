"""The extractor, and the agreement of its data with the installed wheel."""

import inspect
import json
import os
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

import ir_parser.catalog
from ir_parser.catalog.extract.introspection import parameters_of
from ir_parser.catalog.extract.isolation import first_survivors
from ir_parser.catalog.model import Catalog, load

CATALOG = Path(ir_parser.catalog.__file__).parent


def extract(*options, isolated_with=None):
    """Run the extractor; with `isolated_with`, that directory is the only place to import from."""
    flags = ["-S"] if isolated_with else []
    environment = {**os.environ, "PYTHONPATH": str(isolated_with or "")}
    command = [sys.executable, *flags, CATALOG / "extract", *options]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


@pytest.fixture(scope="module")
def objects():
    """Each path from the dialects and `tvm.script`, with its entry and the real object."""
    script = pytest.importorskip("tvm.script")
    roots = {"T": script.tirx, "I": script.ir, "R": script.relax, "tvm.script": script}
    pending = [(name, load("0.27").find(name), value) for name, value in roots.items()]
    found, expanded = [], set()
    while pending:
        path, entry, value = item = pending.pop()
        found.append(item)
        if entry not in expanded:
            expanded.add(entry)
            names = [name for name in entry.members if hasattr(value, name)]
            pending += [(f"{path}.{name}", entry.members[name], getattr(value, name)) for name in names]
    return found


@pytest.mark.parametrize(("file", "options"), [("tvm-0.27.json", []), ("ptx-0.27.json", ["--ptx"])])
@pytest.mark.long
def test_the_committed_data_equals_a_fresh_extraction(file, options):
    pytest.importorskip("tvm")
    assert extract(*options).stdout.splitlines() == (CATALOG / "data" / file).read_text().splitlines()


def test_closed_entries_list_every_public_attribute(objects):
    closed = [(path, entry, value) for path, entry, value in objects if entry.closed]
    unlisted = [f"{path}.{n}" for path, entry, value in closed for n in dir(value) if n not in entry.members]
    assert len(closed) > 30
    assert [path for path in unlisted if "._" not in path] == []


def test_functions_share_an_entry_exactly_when_they_are_one_object(objects):
    functions = [(entry, value) for _, entry, value in objects if inspect.isfunction(value)]
    pairs = {(entry, value) for entry, value in functions if value.__name__ != "<lambda>"}
    assert len(pairs) == len({entry for entry, _ in pairs}) == len({value for _, value in pairs}) > 500


def test_plain_functions_have_their_own_parameters(objects):
    for path, entry, value in objects:
        if entry.signature and inspect.isfunction(value) and not path.startswith(("T.tile", "Tx")):
            real = parameters_of(value)
            # `T.inline` hides the parameters of the function that it wraps.
            if value.__name__ != "<lambda>" and not value.__qualname__.startswith("inline."):
                ours = [(p.name, p.kind.name, p.default is None) for p in entry.signature.parameters]
                assert ours == [(p.name, p.kind.name, p.default is p.empty) for p in real], path


@pytest.mark.parametrize("module", ["tvm.script.tirx", "tvm.script.tirx.tile", "tvm.script.relax"])
@pytest.mark.long
def test_exports_are_what_a_star_import_binds(module):
    pytest.importorskip("tvm")
    # Importing through an alias loads parts of TVM twice, which breaks every later parse.
    program = f"bound = {{}}; exec('from {module} import *', bound); print(*bound)"
    bound = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(load("0.27").module(module).exports) == set(bound) - {"__builtins__"}


def test_results_hold_for_dtypes_that_were_not_probed():
    T = pytest.importorskip("tvm.script.tirx")
    checked = 0
    for entry in {*load("0.27").find("T").members.values(), *load("0.27").find("T.cuda").members.values()}:
        result = entry.result
        if not result or result.kind not in ("fixed", "like", "named"):
            continue
        function = reduce(getattr, entry.name.split(".")[1:], T)
        required = [
            p.name for p in entry.signature.parameters if p.default is None and "VAR" not in p.kind.name
        ]
        for dtype in ("int16", "float16x2"):
            named = result.parameter if result.kind == "named" else None
            if named and named not in required:
                continue
            try:
                value = function(*(dtype if name == named else T.Var("v", dtype) for name in required))
            except Exception:
                continue
            checked += 1
            assert (str(value.ty.dtype) or "void") == (result.dtype or dtype), entry.name
    assert checked > 200


def test_a_sparse_fork_still_gives_a_catalog(tmp_path):
    (tmp_path / "tvm" / "script").mkdir(parents=True)
    (tmp_path / "tvm" / "__init__.py").write_text("print('a greeting')\n__version__ = '0.9.dev0'\n")
    (tmp_path / "tvm" / "script" / "__init__.py").write_text("")
    (tmp_path / "tvm" / "script" / "tir.py").write_text("def block(a, /, name='', *, b=object()): ...\n")
    (tmp_path / "tvm" / "script" / "relax.py").write_text("raise RuntimeError('broken')\n")
    (tmp_path / "ptx.json").write_text(extract("--ptx", isolated_with=tmp_path).stdout)
    catalog = Catalog(json.loads(extract(isolated_with=tmp_path).stdout), tmp_path / "ptx.json")
    assert catalog.version == "0.9"
    assert str(catalog.find("T.block").signature) == "(a, /, name='', *, b=...)"
    assert catalog.find("R") is None
    assert catalog.ptx.resolve(["ld"]).bad == 0


def test_a_missing_tvm_is_reported(tmp_path):
    run = extract(isolated_with=tmp_path)
    assert (run.returncode, run.stdout) == (1, "")
    assert "cannot import tvm" in run.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="probing needs fork")
def test_a_crash_costs_only_its_own_attempt():
    def crash():
        os._exit(1)

    jobs = [[crash, lambda: "second"], [lambda: "first", crash], [crash, crash], [crash], [lambda: "last"]]
    assert first_survivors(jobs) == ["second", "first", None, None, "last"]
