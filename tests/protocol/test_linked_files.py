"""Imports and renames where files are linked, replaced or very large."""

import os

import pytest

from support.cli_output import posix_only
from support.lsp_client import Client, at
from support.marked import script
from support.scripts import kernel

pytestmark = posix_only

LIBRARY = script("@T.inline\ndef clear(buffer):\n    buffer[0] = 0.0\n")
CLEAR = at(5, 6)


def user(module):
    return script(f"from {module} import clear\n@T.prim_func\ndef f(A: T.Buffer((8,))):\n    clear(A)\n")


@pytest.fixture
def project(tmp_path):
    """Write files and links, and return a server that has them as its workspace."""
    with Client() as client:

        def start(files, links=None):
            for name, text in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text, encoding="utf-8")
            for name, target in (links or {}).items():
                (tmp_path / name).symlink_to(tmp_path / target)
            return client.initialize(tmp_path / "src")

        yield start


def renaming(document):
    return {"textDocument": document.id, "position": CLEAR, "newName": "wipe"}


@pytest.mark.parametrize(
    ("files", "links", "opened", "edited"),
    [
        ({"src/user.py": user("alias")}, {"src/alias.py": "src/lib.py"}, "lib.py", {"user.py": 2}),
        ({"src/user.py": user("lib")}, {"src/alias.py": "src/lib.py"}, "alias.py", {"user.py": 2}),
        ({"src/user.py": user("lib")}, {"src/again.py": "src/user.py"}, "lib.py", {"user.py": 2}),
        ({"far/user.py": user("lib")}, {"src/near": "far"}, "lib.py", {"near/user.py": 2}),
        ({"src/user.py": user("here.lib")}, {"src/here": "src"}, "lib.py", {"user.py": 2}),
        (
            {"src/a/user.py": user("lib"), "src/b/empty.py": ""},
            {"src/a/to_b": "src/b", "src/b/to_a": "src/a"},
            "lib.py",
            {"a/user.py": 2},
        ),
    ],
    ids=["imported link", "opened link", "linked importer", "linked folder", "link upwards", "cycle"],
)
def test_rename_edits_each_file_once(project, tmp_path, files, links, opened, edited):
    client = project({"src/lib.py": LIBRARY, **files}, links)
    edit = client.request("textDocument/rename", **renaming(client.open(tmp_path / "src" / opened, LIBRARY)))
    found = {uri.rpartition("/src/")[2]: len(edits) for uri, edits in edit["changes"].items()}
    assert found == {opened: 1, **edited}


def test_rename_refuses_if_an_importer_is_too_large_to_read(project, tmp_path):
    client = project({"src/lib.py": LIBRARY, "src/big.py": user("lib") + "#" * 5_000_000})
    request = client.start("textDocument/rename", **renaming(client.open(tmp_path / "src/lib.py", LIBRARY)))
    assert "big.py may use it" in client.response(request)["error"]["message"]


def test_rename_refuses_if_a_file_has_two_texts(project, tmp_path):
    client = project({"src/lib.py": LIBRARY}, {"src/alias.py": "src/lib.py"})
    client.open(tmp_path / "src/alias.py", f"\n{LIBRARY}")
    request = client.start("textDocument/rename", **renaming(client.open(tmp_path / "src/lib.py", LIBRARY)))
    assert "open under two names" in client.response(request)["error"]["message"]


IMPORTER = "from sizes import SHAPE\n" + kernel(shape="SHAPE")
FITS, IS_SHORT = "SHAPE = (128, 64)\n", "SHAPE = (128064,)\n"


@pytest.mark.parametrize("opened", ["sizes.py", "target.py"])
def test_an_importer_sees_unsaved_edits_under_either_name(project, tmp_path, opened):
    client = project({"src/target.py": FITS}, {"src/sizes.py": "src/target.py"})
    importer = client.open(tmp_path / "src/kernel.py", IMPORTER)
    assert importer.codes() == []
    client.open(tmp_path / "src" / opened, FITS).rewrite(IS_SHORT)
    assert importer.codes() == ["index-count"]


@pytest.mark.parametrize("is_reported", [False, True])
def test_a_replaced_import_is_read_again_though_its_size_and_time_are_the_same(tmp_path, is_reported):
    sizes = tmp_path / "sizes.py"
    sizes.write_text(FITS)
    # Some file systems have no time of change, and then only the editor's report can tell.
    patch = "from ir_parser.workspace import sources; sources.file_stamp = lambda status: 0"
    with Client(patch if is_reported else None) as client:
        importer = client.initialize(tmp_path).open(tmp_path / "kernel.py", IMPORTER)
        assert importer.codes() == []
        before = sizes.stat()
        sizes.write_text(IS_SHORT)
        os.utime(sizes, ns=(before.st_atime_ns, before.st_mtime_ns))
        if is_reported:
            client.notify("workspace/didChangeWatchedFiles", changes=[{"uri": sizes.as_uri(), "type": 2}])
        assert importer.codes() == ["index-count"]
