"""The `ir-lsp` command, as a real process."""

import json
import os
import re
from importlib.metadata import version

import pytest

from support.cli_output import places, posix_only
from support.scripts import FAULTS, IMPORTER, ONE_INDEX, THREE_AXES, UNDEFINED, VALID, kernel


def test_version(run):
    assert run("--version").stdout == f"ir-lsp {version('ir-lsp')}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["check"],
        ["check", ".", "--jobs", "0"],
        ["check", ".", "--diff", "--format", "sarif"],
        ["--stdio", "check", "."],
        ["check", ".", "--tvm-version", "0.1"],
    ],
)
def test_misuse_exits_with_2(run, arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "usage:" in result.stderr


def test_a_clean_check_exits_with_0_and_needs_no_protocol_library(run):
    patch = "import sys; sys.modules['pygls'] = sys.modules['lsprotocol'] = None"
    result = run("check", "--tvm-version", "0.27", "a.py", files={"a.py": VALID}, patch=patch)
    assert (result.returncode, result.stdout, result.stderr) == (
        0,
        "Scripts: 1 checked.\nChecked 1 file: no errors.\n",
        "",
    )


def test_an_error_is_shown_over_its_line_with_notes(run):
    result = run("check", "a.py", files={"a.py": ONE_INDEX})
    assert result.returncode == 1
    assert re.fullmatch(
        r"""error\[index-count\]: `A` has 2 dimensions but 1 index is given.*
 --> a\.py:5:\d+
  \|
5 \|         A\[i\] = 0\.0
  \| +\^+
note: .+
 --> a\.py:3:10
  \|
3 \| def fill\(A: T\.Buffer\(\(128, 64\), "float32"\)\):
  \|          \^

Scripts: 1 checked\.
Checked 1 file: 1 error\.
""",
        result.stdout,
    )


def test_carets_align_under_tabs_and_wide_characters(run):
    body = 'T.evaluate(T.call_extern("int32", "漢😀e\u0301")); A[i, j] =\t未知'
    lines = run("check", "a.py", files={"a.py": kernel(body).replace("    ", "\t")}).stdout.splitlines()
    assert lines[3] == '5 |         T.evaluate(T.call_extern("int32", "漢😀e\u0301")); A[i, j] =    未知'
    assert (
        lines[4]
        == "  | " + " " * len('        T.evaluate(T.call_extern("int32", "wwwwe")); A[i, j] =    ') + "^^^^"
    )


def test_a_very_long_line_is_cut_around_the_range(run):
    body = f'T.evaluate(T.call_extern("int32", "{"x" * 5000}")); A[i, j] = missing  # {"y" * 5000}'
    source, carets = run("check", "a.py", files={"a.py": kernel(body)}).stdout.splitlines()[3:5]
    assert len(source) < 300
    assert source.index("missing") == carets.index("^^^^^^^")


@posix_only
def test_control_characters_are_shown_and_not_obeyed(run):
    result = run(
        "check", ".", "\x1b.py", files={"a\x07.py": kernel("A[i, j] = missing  # \x1b[2J \u202e \x9b")}
    )
    assert r"# \x1b[2J \u202e \x9b" in result.stdout
    assert r"a\x07.py:5:19" in result.stdout
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_an_output_that_lacks_a_character_gets_its_escape(run):
    result = run("check", "a.py", files={"a.py": kernel("A[i, j] = é")}, PYTHONIOENCODING="ascii")
    assert (result.returncode, result.stderr) == (1, "")
    assert r"\xe9" in result.stdout


@posix_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_it_declines(run, no_color):
    screen, terminal = os.openpty()
    run("check", "a.py", files={"a.py": UNDEFINED}, stdout=terminal, NO_COLOR=no_color)
    assert (b"\x1b[" in os.read(screen, 4096)) != bool(no_color)
    os.close(screen)
    os.close(terminal)


def test_folders_are_walked_in_order_and_each_file_is_checked_once(run):
    skipped = [".hidden/x.py", ".#lock.py", "env/x.py", "conda/lib/x.py", "gen/x.py", "x.txt"]
    files = dict.fromkeys(["z.py", "b/c.py", "a.py", ".named/x.py", *skipped], UNDEFINED)
    files |= {"env/pyvenv.cfg": "", "conda/conda-meta/history": ""}
    files["pyproject.toml"] = '[tool.ir-lsp]\nexclude = ["gen/"]'
    result = run("check", "z.py", ".", "b/../a.py", ".named", "gen/x.py", files=files)
    assert places(result) == [".named/x.py:5:19", "a.py:5:19", "b/c.py:5:19", "z.py:5:19"]
    assert result.stdout.endswith("Checked 4 files: 4 errors.\n")
    assert "x.py: skipped" in result.stderr


def test_imports_are_found_from_the_current_folder(run):
    result = run("check", "deep/er/a.py", files={"deep/er/a.py": IMPORTER, "sizes.py": THREE_AXES})
    assert "error[index-count]" in result.stdout


def test_warnings_and_bad_settings_do_not_fail_the_check(run):
    project = '[tool.ir-lsp.rules]\nundefined-name = "warning"\nindex-cuont = "off"'
    result = run("check", ".", files={"a.py": UNDEFINED, "b/c.py": UNDEFINED, "pyproject.toml": project})
    assert result.returncode == 0
    assert result.stdout.endswith("Checked 2 files: 2 warnings.\n")
    assert result.stderr.count("did you mean `index-count`?") == 1


def test_settings_may_start_with_a_byte_order_mark(run):
    project = '[tool.ir-lsp.rules]\r\nundefined-name = "off"'.encode("utf-8-sig")
    result = run("check", ".", files={"a.py": UNDEFINED, "pyproject.toml": project})
    assert (result.returncode, result.stderr) == (0, "")


@posix_only
def test_a_tilelang_project_is_not_told_that_it_lacks_tvm(run, environment_without_tvm):
    arguments = "check", ".", "--python", str(environment_without_tvm / "bin/python")
    tile = "import tilelang.language as T\n@T.prim_func\ndef f():\n    pass\n"
    assert "has no TVM" not in run(*arguments, files={"a.py": tile, "util.py": "N = 1"}).stderr
    assert "has no TVM" in run(*arguments, files={"b.py": VALID}).stderr


def test_sources_are_decoded_as_python_would(run):
    files = {
        "bom.py": UNDEFINED.encode("utf-8-sig"),
        "cr.py": UNDEFINED.replace("\n", "\r"),
        "crlf.py": UNDEFINED.replace("\n", "\r\n"),
        "latin.py": f"# coding: latin-1\n{UNDEFINED}# é".encode("latin-1"),
    }
    found = places(run("check", ".", files=files))
    assert found == ["bom.py:5:19", "cr.py:5:19", "crlf.py:5:19", "latin.py:6:19"]


def test_a_bad_file_gets_one_line_and_the_rest_is_checked(run):
    files = {"a.py": b"\n\n\xff", "b.py": "# coding: none", "c.py": "# coding: hex", "z.py": UNDEFINED}
    result = run("check", ".", "missing.py", "z.py/inside.py", files=files)
    assert result.returncode == 2
    assert [line.split(": ")[1:3] for line in result.stderr.splitlines()] == [
        ["a.py", "cannot be decoded"],
        ["b.py", "cannot be decoded"],
        ["c.py", "cannot be decoded"],
        ["missing.py", "cannot be read"],
        [f"z.py{os.sep}inside.py", "cannot be read"],
    ]
    assert places(result) == ["z.py:5:19"]
    assert "Incomplete: 5 paths" in result.stdout


def test_a_folder_that_cannot_be_listed_is_reported_unless_excluded(run):
    # Permissions would not stop root.
    patch = """
import os
def scandir(path, real=os.scandir):
    if "locked" in os.path.basename(path):
        raise PermissionError(13, "Permission denied", path)
    return real(path)
os.scandir = scandir
"""
    files = {"locked/a.py": "", "locked2/a.py": "", "pyproject.toml": '[tool.ir-lsp]\nexclude = ["locked2/"]'}
    result = run("check", ".", files=files, patch=patch)
    assert (result.returncode, result.stderr) == (2, "error: locked: cannot be read: Permission denied\n")


def test_an_internal_error_is_no_clean_pass(run):
    result = run("check", ".", files={"a.py": "# crash", "b.py": kernel(name="explodes")}, patch=FAULTS)
    assert result.returncode == 2
    assert result.stdout.splitlines()[-1].startswith("Incomplete: 2 paths")
    for part in ("a.py: internal error", "seeded crash", "`explodes` was not checked", "seeded fault"):
        assert part in result.stderr


def test_the_json_shape(run):
    result = run("check", "--format", "json", ".", "gone.py", files={"a.py": UNDEFINED, "b.py": ONE_INDEX})
    report = json.loads(result.stdout)
    undefined, one_index = report["diagnostics"]
    [note] = one_index["related"]

    def place(path, line, start, end):
        return {"path": path, "start": {"line": line, "column": start}, "end": {"line": line, "column": end}}

    assert undefined == {
        **place("a.py", 5, 19, 26),
        "severity": "error",
        "code": "undefined-name",
        "message": undefined["message"],
        "related": [],
        "fix": None,
        "objectPath": "<root>.body.body.body.value",
    }
    assert note == {**place("b.py", 3, 10, 11), "message": note["message"]}
    assert report.keys() == {"files", "scripts", "diagnostics", "unchecked", "migrated"}
    assert report["files"] == 2
    assert report["unchecked"] == [
        {"path": "gone.py", "message": "cannot be read: No such file or directory"}
    ]
    assert result.returncode == 2


@posix_only
def test_a_closed_pipe_ends_quietly(run):
    reader, writer = os.pipe()
    os.close(reader)
    result = run("check", "a.py", files={"a.py": UNDEFINED}, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_ctrl_c_ends_quietly(run):
    patch = """
import signal, ir_parser.workspace
signal.signal(signal.SIGINT, signal.default_int_handler)
ir_parser.workspace.Workspace.analyze = lambda *_, **__: signal.raise_signal(signal.SIGINT)
"""
    result = run("check", "a.py", files={"a.py": VALID}, patch=patch)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")
