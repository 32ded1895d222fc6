"""What is kept between searches never changes an answer."""

import os
import random

import pytest

from ir_lsp.features.navigation.index.imports import imported_words
from ir_lsp.features.navigation.index.store import AnalysedFiles, FileIndex
from ir_lsp.features.navigation.project import Project
from ir_lsp.features.navigation.references import references
from ir_lsp.settings import Configuration
from ir_parser import Position, analyze
from support.effort import scaled
from support.lsp_client import PULL, Client, at

KERNEL = "from tvm.script import tirx as T\n{}\n@T.prim_func\ndef f(A: T.Buffer((N,))):\n    A[0] = 0.0\n"
SIZES, USE = KERNEL.format("N = 8"), (3, 19)
CONTENTS = {
    ".py": [KERNEL.format(line) for line in ("from sizes import N", "from one import N", "N = 4", "\n")],
    ".gitignore": ["", "two.py", "inner/"],
    "pyproject.toml": ["", '[tool.ir-lsp]\nexclude = ["three.py"]', '[tool.ir-lsp]\nexclude = ["inner"]'],
}
NAMES = [
    "one.py",
    "two.py",
    "inner/two.py",
    "inner/three.py",
    "inner/.gitignore",
    ".gitignore",
    "pyproject.toml",
]


@pytest.mark.parametrize("seed", range(scaled(3, 20)))
def test_a_search_with_the_index_equals_a_fresh_one(tmp_path, seed):
    chance, configuration = random.Random(seed), Configuration(pytest.fail)
    configuration.roots = [tmp_path]
    (tmp_path / "inner").mkdir()
    (tmp_path / "sizes.py").write_text(SIZES)
    analysis, kept = (
        analyze(SIZES, path=tmp_path / "sizes.py"),
        {"index": FileIndex(), "analysed": AnalysedFiles()},
    )

    def found(**stores):
        sites = references(Project(configuration, **stores), analysis, Position(*USE))
        return sorted(site.location for site in sites)

    counts, steps = set(), 0
    while (steps := steps + 1) <= 30 or (len(counts) == 1 and steps <= 300):
        path = tmp_path / chance.choice(NAMES)
        if chance.random() < 0.2:
            path.unlink(missing_ok=True)
        else:
            path.write_text(chance.choice(CONTENTS.get(path.name) or CONTENTS[".py"]))
        assert found(**kept) == found()
        counts.add(len(found(**kept)))
    assert len(counts) > 1


def test_a_second_search_reads_and_analyses_nothing_again(tmp_path, monkeypatch):
    configuration, kept = Configuration(pytest.fail), {"index": FileIndex(), "analysed": AnalysedFiles()}
    configuration.roots = [tmp_path]
    (tmp_path / "sizes.py").write_text(SIZES)
    (tmp_path / "user.py").write_text(CONTENTS[".py"][0])
    analysis = analyze(SIZES, path=tmp_path / "sizes.py")
    first = references(Project(configuration, **kept), analysis, Position(*USE))
    monkeypatch.delattr(os, "scandir")
    second = references(Project(configuration, **kept), analysis, Position(*USE))
    assert len(first) == 4
    assert [site.source.analysis for site in second] == [site.source.analysis for site in first]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("from a.b import (c,  # )\n    d)\nx = e", "a b c d"),
        ("from a \\\n    import b, \\\n    c\nimportant = d", "a b c"),
        ("x = 'important'; import a as b", "a b"),
        ("def f():\n    from .. import a", "a outer inner"),
    ],
)
def test_the_words_of_imports(tmp_path, source, words):
    assert set(imported_words(tmp_path / "outer/inner/file.py", source)) == set(words.split())


def test_a_slow_search_shows_progress_and_a_watcher_renews_the_index(tmp_path):
    patch = (
        "from ir_lsp.protocol.session import projects; projects._SECONDS_BETWEEN_REPORTS = 0\n"
        "from ir_lsp.features.navigation.index import digests; digests.file_stamp = lambda status: 0"
    )
    (tmp_path / "sizes.py").write_text(SIZES)
    with Client(patch) as client:
        client.initialize(tmp_path, {**PULL, "window": {"workDoneProgress": True}})
        where = {"textDocument": client.open(tmp_path / "sizes.py", SIZES).id, "position": at(*USE)}

        def count():
            return len(
                client.request("textDocument/references", **where, context={"includeDeclaration": True})
            )

        assert count() == 2
        assert client.expect("$/progress")["params"]["value"]["title"] == "Searching the workspace"
        user = tmp_path / "user.py"
        user.write_text(CONTENTS[".py"][0])
        client.notify("workspace/didChangeWatchedFiles", changes=[{"uri": user.as_uri(), "type": 1}])
        assert count() == 4
