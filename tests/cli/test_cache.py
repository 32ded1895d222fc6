"""A run from the cache says what a fresh run says, and analyses only what changed."""

import json
import os
import random
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ir_lsp.cli import checker
from ir_lsp.cli.cache import entries, store
from ir_lsp.cli.commands import check as check_command
from ir_parser.catalog import model
from ir_parser.workspace import Workspace
from support.effort import scaled
from support.lsp_client import PATIENCE_SECONDS, command
from support.scripts import IMPORTER, ONE_INDEX, THREE_AXES, TWO_AXES, UNDEFINED, VALID, kernel

FACTORY = """\
import tilelang
import tilelang.language as T

def copier(rows):
    @T.prim_func
    def main(A: T.Tensor((rows, 64), "float16")):
        with T.Kernel(1, threads=128):
            tile = T.alloc_shared((rows, 64), "float16")
            other = T.alloc_shared((16, 64), "float16")
            T.copy(A, tile)
            T.copy(tile, other)
    return main
"""
OLD = VALID.replace("tirx as", "tir as")
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": IMPORTER}]})
SETTINGS = (
    'tvmVersion = "0.19"',
    'tvmVersion = "0.26"',
    'rules = {index-count = "warning"}',
    'rules = {index-count = "off"}',
    "sharedMemoryLimit = 1024",
    'target = "llvm"',
    'exclude = ["sizes.py"]',
)
CALLERS = [f"from factory import copier\ncopier({rows})\n" for rows in (16, 32)]
# What each file may hold. The first is what it starts with, and None means that it is absent.
VERSIONS = {
    "kernel.py": [IMPORTER, VALID, UNDEFINED, OLD, None],
    "tour.ipynb": [NOTEBOOK, None],
    "maps.mlir": ["#a = affine_map<(i) -> (j)>\n", "#a = affine_map<(i) -> (i)>\n"],
    "sizes.py": [
        TWO_AXES,
        THREE_AXES,
        "from deeper import SHAPE\n",
        "from .deeper import *\n",
        b"\xff",
        None,
    ],
    "deeper.py": [None, TWO_AXES, THREE_AXES],
    "sizes/__init__.py": [None, TWO_AXES, THREE_AXES],
    "src/sizes.py": [None, THREE_AXES],
    "src/deeper.py": [None, THREE_AXES],
    "inner/kernel.py": [IMPORTER, "from ..sizes import SHAPE\n" + kernel(shape="SHAPE")],
    "inner/__init__.py": [None, ""],
    "inner/sizes.py": [None, THREE_AXES],
    "factory.py": [FACTORY],
    "inner/caller.py": [None, "import os\n", *CALLERS],
    "test_factory.py": [None, *CALLERS],
    "pyproject.toml": [None, *(f"[tool.ir-lsp]\n{line}\n" for line in SETTINGS)],
}


def put(name, content):
    path = Path(name)
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (1, 1))  # As `cp -p` or an archive does, so that a file's time tells nothing.


@pytest.fixture
def cache_file(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache") / "new"
    monkeypatch.setenv("IR_LSP_CACHE_DIR", str(folder))
    return folder / "check.sqlite"


@pytest.fixture
def tree(tmp_path, cache_file, monkeypatch):
    """Fill the current folder. Both `check` and `analysed` run the command in this process."""
    monkeypatch.chdir(tmp_path)
    for name, versions in VERSIONS.items():
        put(name, versions[0])
    installed, seen, real = {}, set(), checker.Checker.__call__
    monkeypatch.setattr(check_command, "find_installation", lambda python, package: installed.get(package))

    def noting(self, job):
        seen.add(job.path.relative_to(tmp_path).as_posix())
        return real(self, job)

    monkeypatch.setattr(checker.Checker, "__call__", noting)

    def check(*paths, uses_cache=True, is_verbose=False):
        options = check_command.Options(
            None, None, False, False, False, True, 1, None, uses_cache, is_verbose
        )
        return check_command.check([Path(path) for path in paths or "."], options)

    def analysed():
        seen.clear()
        check()
        return {*seen}

    return SimpleNamespace(check=check, analysed=analysed, installed=installed)


@pytest.mark.parametrize("seed", range(scaled(2, 20)))
def test_the_cache_agrees_with_a_fresh_run(tree, seed):
    choose, outputs = random.Random(seed).choice, set()
    for step in range(30):
        name = choose([*VERSIONS])
        put(name, choose(VERSIONS[name]))
        paths = choose([["."], ["."], ["inner"], ["factory.py", "tour.ipynb"]])
        is_verbose = choose([False, False, True])
        fresh = tree.check(*paths, uses_cache=False, is_verbose=is_verbose)
        assert tree.check(*paths, is_verbose=is_verbose) == fresh, (step, name)
        outputs.add(repr(fresh))
    assert len(outputs) > 6


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("kernel.py", IMPORTER, ""),
        ("notes.txt", "", ""),
        ("kernel.py", VALID, "kernel.py"),
        ("deeper.py", TWO_AXES, "deeper.py"),
        ("sizes.py", THREE_AXES, "sizes.py kernel.py inner/kernel.py tour.ipynb"),
        ("sizes.py", None, "kernel.py inner/kernel.py tour.ipynb"),
        ("inner/sizes.py", THREE_AXES, "inner/sizes.py inner/kernel.py"),
        ("inner/caller.py", CALLERS[1], "inner/caller.py factory.py"),
        ("inner/pyproject.toml", '[tool.ir-lsp]\ntarget = "llvm"', "inner/kernel.py"),
    ],
)
def test_a_change_costs_the_files_that_depend_on_it(tree, name, content, expected):
    before = tree.check()
    put(name, content)
    assert tree.analysed() == {*expected.split()}
    after = tree.check()
    assert after == tree.check(uses_cache=False)
    if name in ("sizes.py", "inner/sizes.py", "inner/caller.py"):
        assert (after.mistakes, after.coverage) != (before.mistakes, before.coverage)


def test_an_installation_is_followed_by_the_files_that_use_it(tree):
    put("kernel.py", OLD)
    tree.check()
    for release in ("0.26", "0.27"):
        tree.installed["tvm"] = SimpleNamespace(catalog=model.load(release), state=release)
        assert tree.analysed() == {"kernel.py", "inner/kernel.py", "sizes.py", "tour.ipynb"}
        assert not tree.analysed()
        assert any(f"TVM {release}" in item.fix.title for item in tree.check().mistakes if item.fix)


def test_another_build_of_ours_shares_nothing(tree, monkeypatch):
    everything = tree.analysed()
    monkeypatch.setattr(entries, "state_of_library", lambda: "another")
    assert tree.analysed() == everything


def test_neither_a_failure_nor_a_file_that_changed_meanwhile_is_kept(tree, monkeypatch):
    def analyze(self, key, text, real=Workspace.analyze, **options):
        if key.name == "factory.py":
            raise MemoryError
        analysis = real(self, key, text, **options)
        if key.name == "tour.ipynb":
            put("tour.ipynb", NOTEBOOK + " ")
        return analysis

    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "analyze", analyze)
        tree.check()
    put("tour.ipynb", NOTEBOOK)
    assert tree.analysed() == {"factory.py", "tour.ipynb"}


@pytest.mark.parametrize("seed", range(scaled(6, 100)))
def test_a_damaged_cache_costs_only_time_and_mends_itself(tree, cache_file, seed):
    expected, generator = tree.check(), random.Random(seed)
    content = bytearray(cache_file.read_bytes())
    start = generator.randrange(len(content)) if seed else 0
    if seed % 3 == 1:
        del content[start:]
    else:
        for index in generator.sample(range(len(content)), 200) if seed % 3 else range(start, len(content)):
            content[index] = generator.randrange(256)
    cache_file.write_bytes(content)
    assert tree.check() == expected
    assert tree.check() == expected
    assert not tree.analysed()


def test_a_cache_that_cannot_be_written_costs_only_time(tree, cache_file):
    cache_file.parent.write_text("a file where the folder should be")
    assert tree.check() == tree.check(uses_cache=False)


def test_a_locked_cache_is_left_alone(tree, cache_file, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0)
    expected = tree.check()
    with closing(sqlite3.connect(cache_file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert tree.check() == expected
    assert not tree.analysed()


def test_the_least_recently_used_values_are_dropped(cache_file, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 100_000)
    monkeypatch.setattr(store, "_RENEWED_AFTER_SECONDS", -1)
    for number in range(60):
        kept = store.Store(cache_file)
        kept.read(["0"])
        kept.write({str(number): random.Random(number).randbytes(5000).hex()})
    assert [*store.Store(cache_file).read(["0", "1", "59"])] == ["0", "59"]
    assert cache_file.stat().st_size < 120_000


def test_a_second_run_prints_the_same_without_loading_the_analysis(run, cache_file):
    files = {"a.py": ONE_INDEX, "b.py": OLD, "c.py": FACTORY}
    block = "import sys; sys.modules['ir_parser.script'] = sys.modules['ir_parser.syntax.tree'] = None"
    arguments = "check", ".", "--verbose", "--tvm-version", "0.27"
    first, second = run(*arguments, files=files), run(*arguments, patch=block)
    assert "index-count" in first.stdout and "`--fix` applies it" in first.stdout
    assert (second.returncode, second.stdout, second.stderr) == (1, first.stdout, first.stderr)


def test_no_cache_writes_nothing(tree, cache_file, run):
    assert run("check", "maps.mlir", "--no-cache").returncode == 1
    assert not cache_file.parent.exists()


def test_runs_may_share_the_cache_at_once(tree):
    arguments = command("check", "kernel.py", "maps.mlir", "--format", "json")
    runs = [subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(4)]
    [(output, errors)] = {each.communicate(timeout=PATIENCE_SECONDS) for each in runs}
    assert (json.loads(output)["files"], errors) == (2, b"")
    assert not tree.analysed() & {"kernel.py", "maps.mlir"}
