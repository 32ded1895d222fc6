"""Choosing the release, the catalog's sources, help with typing, object paths and edits."""

import subprocess
from pathlib import Path

import pytest

import ir_parser.catalog
from ir_lsp.features.assistance.completion import complete
from ir_parser import Position, analyze
from ir_parser.catalog.installed.installation import load_installation
from ir_parser.catalog.model import load
from oracles.tools import TOOLS
from support.effort import scaled
from support.fresh import follow_edits, long_from
from support.suites import CASES, wrap

CATALOG = Path(ir_parser.catalog.__file__).parent
SOURCES = [case.source for case in CASES if case.name.startswith("tvm_tirx/")]


@pytest.mark.parametrize(
    ("header", "setting", "profile"),
    [
        ("from tvm_tirx.script import tirx as T", "auto", "tirx-0.1.0a4"),
        ("from tvm_tirx.script import tirx as T", "0.27", "tirx-0.1.0a4"),
        ("from tvm_tirx.script import tirx as T", "main", "main"),
        ("from tvm.script import s_tir as Ts", "0.27", "main"),
        ('from tvm.script import tirx as T\nn = T.dynamic("n")', "auto", "main"),
        ('from tvm.script import tirx as T\nn = T.dynamic("n")', "0.27", "0.27"),
        ("from tvm.script import tirx as T", "auto", "0.27"),
        ("from tvm.script import tirx as T", "main", "0.27"),
    ],
)
def test_the_imports_choose_the_release(header, setting, profile):
    assert analyze(header, tvm_version=setting).profile == profile


@pytest.mark.long
@pytest.mark.parametrize(("kind", "options"), [("tvm", []), ("ptx", ["--ptx"])])
def test_the_committed_data_equals_a_fresh_extraction(kind, options):
    command = [TOOLS["tvm_tirx"].python, CATALOG / "extract", "--package", "tvm_tirx", *options]
    fresh = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert fresh.splitlines() == (CATALOG / "data" / f"{kind}-tirx-0.1.0a4.json").read_text().splitlines()


@pytest.mark.long
def test_the_user_s_installation_is_recognised(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    installation = load_installation(TOOLS["tvm_tirx"].python, "tvm_tirx")
    assert installation.catalog is load("tirx-0.1.0a4")


def labels(body):
    before, _, after = wrap(body, "tvm_tirx").partition("|")
    position = Position(before.count("\n"), len(before.rpartition("\n")[2]))
    return {item.label for item in complete(analyze(before + after), position).items}


def test_completion_has_the_new_names_only():
    found = labels("C = T.|")
    assert {"alloc_tensor", "Tensor", "select"} <= found
    assert not {"alloc_buffer", "sblock", "prim_func"} & found
    assert labels('B[0] = T.cuda.thread_idx("|")') == {"x", "y", "z"}
    assert "float16" in labels('B[0] = T.call_extern("f", ty="|")')
    assert {"device_entry", "A"} <= labels("|")


def test_completion_follows_python_s_scopes():
    found = labels("for i in range(8):\n    k = i\nif n > 0:\n    inner = 1\nB[0] = |")
    assert "k" in found
    assert "inner" not in found


LAUNCH = wrap(
    "C = T.alloc_local((4,), 'int32')\n"
    "with T.device_entry(launch=T.cuda.LaunchConfig(grid=2, block=64)):\n"
    "    for i in range(n, n * 2):\n"
    "        B[i] = T.cuda.lane_id() + C[3]\n",
    "tvm_tirx",
)
LOOP = "<root>.body.seq[1].body.seq[0]"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("<root>.body.seq[0].var", "C"),
        (f"{LOOP}.var", "i"),
        (f"{LOOP}.end", "n * 2"),
        (f"{LOOP}.body.seq[0].dest", "B"),
        (f"{LOOP}.body.seq[0].value.b.indices[0]", "3"),
    ],
)
def test_paths_have_the_new_fields_both_ways(path, text):
    analysis = analyze(LAUNCH)
    found = analysis.find_scripts("kernel")[0].locate(path)
    (line, start), (_, end) = found.range
    assert (analysis.text.line(line)[start:end], found.exact) == (text, True)
    assert str(analysis.path_at(Position(line, start + (len(text) > 1) * 2))) == path


@pytest.mark.parametrize(
    "path", ["<root>.body.seq[0].value.op", "<root>.body.seq[1].args[3]", f"{LOOP}.step"]
)
def test_a_field_that_is_not_kept_leads_to_its_statement(path):
    assert not analyze(LAUNCH).find_scripts("kernel")[0].locate(path).exact


def test_an_edited_analysis_equals_a_fresh_one():
    with long_from(1):
        for seed, source in enumerate(SOURCES[:: scaled(6, 1)]):
            follow_edits(seed, source)
