"""`ir-lsp check --fix`, `--diff` and `--python`, as real processes."""

import json
import os
import struct
import subprocess

import pytest

from support.cli_output import posix_only
from support.lsp_client import PATIENCE_SECONDS, command

OLD = """\
from tvm.script import tir as T  # é

@T.prim_func
def f(B: T.Buffer((4,), "int32")):
    with T.block("é"):
        B[0] = 0"""
NEW = OLD.replace("tir as", "tirx as").replace("T.block", "T.sblock").replace("func\n", "func(s_tir=True)\n")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "a.py"
    path.write_bytes(OLD.encode())
    return path


def check(file, *arguments, patch=None):
    return subprocess.run(
        command("check", file.name, *arguments, patch=patch),
        cwd=file.parent,
        env={**os.environ, "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
    )


@pytest.mark.parametrize(
    ("header", "ending", "encoding"),
    [("", "\r\n", "utf-8-sig"), ("# coding: latin-1\n", "\n", "latin-1"), ("", "\r", "utf-8")],
)
def test_fix_keeps_the_encoding_and_line_ends(file, header, ending, encoding):
    before, after = ((header + text).replace("\n", ending).encode(encoding) for text in (OLD, NEW))
    file.write_bytes(before)
    result = check(file, "--fix")
    assert (result.returncode, result.stdout) == (
        0,
        "Scripts: 1 checked.\nMigrated 1 file. Checked 1 file: no errors.\n",
    )
    assert file.read_bytes() == after


@posix_only
def test_fix_keeps_links_and_permissions_and_writes_once(file):
    file.chmod(0o751)
    link = file.with_name("link.py")
    link.symlink_to(file)
    check(link, "--fix")
    status = file.stat()
    assert (link.is_symlink(), status.st_mode & 0o777, file.read_text("utf-8")) == (True, 0o751, NEW)
    assert check(link, "--fix").stdout == "Scripts: 1 checked.\nChecked 1 file: no errors.\n"
    assert file.stat().st_ino == status.st_ino


def test_fix_keeps_hard_links(file):
    other = file.with_name("other.txt")
    other.hardlink_to(file)
    check(file, "--fix")
    assert (other.samefile(file), other.read_text("utf-8")) == (True, NEW)
    assert sorted(file.parent.iterdir()) == [file, other]


# It lets user 1234 read. After the version, each row has a tag, the rights and an id.
ACCESS_LIST = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, 1234, 4, 4, -1, 16, 4, -1, 32, 4, -1)


@pytest.mark.parametrize(
    ("name", "value"), [("user.origin", b"here"), ("system.posix_acl_access", ACCESS_LIST)]
)
def test_fix_keeps_extended_attributes(file, name, value):
    try:
        os.setxattr(file, name, value)
    except (AttributeError, OSError):
        pytest.skip("this file system has no such attribute")
    check(file, "--fix")
    assert (os.getxattr(file, name), file.read_text("utf-8")) == (value, NEW)


def test_a_write_in_place_that_fails_is_undone(file):
    file.with_name("other.txt").hardlink_to(file)
    patch = (
        "import os\nresults = iter([0, 5, 0])\n"
        "def fsync(descriptor):\n    if code := next(results): raise OSError(code, 'Bad disk')\n"
        "os.fsync = fsync"
    )
    result = check(file, "--fix", patch=patch)
    assert (result.returncode, file.read_text("utf-8")) == (2, OLD)
    assert "cannot be written: Bad disk" in result.stderr


@posix_only
def test_diff_shows_escape_codes_as_text_only_on_a_terminal(run):
    files = {"a.py": OLD.replace("# é", "# \x1b[2J")}
    assert "# \x1b[2J" in run("check", "--diff", "a.py", files=files).stdout
    screen, terminal = os.openpty()
    run("check", "--diff", "a.py", stdout=terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert rb"# \x1b[2J" in shown
    assert b"\x1b" not in shown


def test_a_failed_write_leaves_the_file_and_nothing_else(file):
    patch = "import os\ndef full(descriptor): raise OSError(28, 'No space left')\nos.fsync = full"
    result = check(file, "--fix", patch=patch)
    assert (result.returncode, list(file.parent.iterdir()), file.read_text("utf-8")) == (2, [file], OLD)
    assert "cannot be written: No space left" in result.stderr


def test_fix_goes_to_the_newest_release_and_reports_what_remains(file):
    file.write_bytes(OLD.replace("B[0]", "B[0, 0]").encode())
    file.with_name("pyproject.toml").write_text('[tool.ir-lsp]\ntvmVersion = "0.19"\n')
    result = check(file, "--fix", "--format", "json")
    report = json.loads(result.stdout)
    assert [item["code"] for item in report["diagnostics"]] == ["index-count"]
    assert (result.returncode, report["migrated"]) == (1, ["a.py"])


def test_diff_prints_a_patch_and_changes_nothing(file):
    result = check(file, "--diff")
    assert (result.returncode, file.read_text("utf-8")) == (1, OLD)
    assert result.stdout.startswith("--- a.py\n+++ a.py\n@@")
    assert '+    with T.sblock("é"):\n         B[0] = 0\n\\ No newline at end of file\n' in result.stdout
    assert result.stderr == "Would migrate 1 file, and leave 0 errors.\n"


def test_json_carries_fixes(file):
    last = json.loads(check(file, "--tvm-version", "0.27", "--format", "json").stdout)["diagnostics"][-1]
    edit = {"start": {"line": 5, "column": 12}, "end": {"line": 5, "column": 17}, "text": "sblock"}
    assert last["fix"] == {"title": "Use `T.sblock`", "edits": [edit]}


def test_a_broken_interpreter_is_told_once_and_the_spelling_decides(file):
    file.with_name("b.py").write_bytes(OLD.encode())
    result = check(file, "b.py", "--python", str(file.with_name("missing")))
    assert (result.returncode, result.stderr.count("warning")) == (0, 1)


def test_an_explicit_version_asks_no_interpreter(file):
    patch = "import subprocess; subprocess.Popen = None"
    result = check(file, "--tvm-version", "0.19", patch=patch)
    assert (result.returncode, result.stderr) == (0, "")


def test_auto_means_the_installed_release(file):
    patch = (
        "from types import SimpleNamespace as Found\n"
        "from ir_parser.catalog import model\n"
        "from ir_parser.catalog.installed import installation as installed\n"
        "installed.load_installation = lambda *_, **__: Found(catalog=model.load('0.26'), state='0.26')"
    )
    assert check(file).returncode == 0
    assert "Migrate this file to TVM 0.26" in check(file, patch=patch).stdout
