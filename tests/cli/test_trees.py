"""`ir-lsp check` on many files: which it takes, in how many processes, and how it ends."""

import contextlib
import json
import os
import random
import signal
import subprocess

import pytest

from ir_lsp.files import source_files
from ir_lsp.settings import Configuration
from support.cli_output import places, posix_only
from support.effort import scaled
from support.lsp_client import PATIENCE_SECONDS, command
from support.scripts import IMPORTER, ONE_INDEX, THREE_AXES, UNDEFINED, VALID

FORK = "import multiprocessing; multiprocessing.set_start_method('fork')\n"
FILES = {
    **{f"k{n}.py": (UNDEFINED, ONE_INDEX, VALID)[n % 3] + "# padding\n" * (n * 7 % 5) for n in range(9)},
    "importer.py": IMPORTER,
    "sizes.py": THREE_AXES,
    "undecodable.py": b"\xff",
}


def found(top):
    return [path.relative_to(top).as_posix() for path in source_files(top)]


def make(top, files):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)


def test_gitignore_is_followed_but_what_is_named_is_checked(run):
    files = dict.fromkeys(
        ["a.py", "a_gen.py", "b_gen.py", "build/x.py", "out/y.py", "out/y_gen.py"], UNDEFINED
    )
    files |= {".git/HEAD": "", ".gitignore": "build/\nout/\n*_gen.py\n"}
    result = run("check", ".", "b_gen.py", "out", files=files)
    assert [place.split(":")[0] for place in places(result)] == [
        "a.py",
        "b_gen.py",
        "out/y.py",
        "out/y_gen.py",
    ]


def test_patterns_above_count_only_within_their_repository(tmp_path):
    make(
        tmp_path,
        dict.fromkeys(["repo/src/a.py", "repo/src/b.py", "repo/src/c.py", "repo/src/inner/b.py"], ""),
    )
    make(
        tmp_path,
        {".gitignore": "a.py", "repo/.gitignore": "b.py", "repo/src/inner/.git": "gitdir: elsewhere"},
    )
    assert found(tmp_path / "repo/src") == ["a.py", "b.py", "c.py", "inner/b.py"]
    make(tmp_path, {"repo/.git/info/exclude": "/src/c.py"})
    assert found(tmp_path / "repo/src") == ["a.py", "inner/b.py"]


def test_a_gitignore_is_read_however_it_was_saved(tmp_path):
    make(tmp_path, dict.fromkeys(["a.py", "b.py", "c.py"], ""))
    (tmp_path / ".gitignore").write_bytes(b"\xef\xbb\xbfa.py\r\n!\r\n\xff\\\r\n[z-a]\r\nb.py")
    assert found(tmp_path) == ["c.py"]


FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
TREE = {folder + name: "" for folder in FOLDERS for name in ("x.py", "y.py")}
PATTERNS = [
    *("a", "b/", "/a/", "x.py", "/y.py", "*.py", "a/*", "a/**/x.py", "**/b/y.py", "*", "*/", "b/**", "**"),
    *("[^x].py", "[a-x].p?", "\\x.py", "\\*.py", "x.py  ", "x.py\\ ", "#*", "/", "**/", "a/**/"),
    *("**/**/a/**/**/y.py", "a/**/**", "a**/**/x.py"),
]


def some_patterns(rng):
    return [rng.choice(["", "!"]) + pattern for pattern in rng.sample(PATTERNS, 4)]


def listed_by_git(top):
    subprocess.run(["git", "init", "--quiet"], cwd=top, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.py"]
    return subprocess.check_output(listing, cwd=top, text=True).split()


@pytest.mark.parametrize("seed", range(scaled(8, 25)))
def test_the_files_are_those_that_git_would_list(tmp_path, seed):
    rng = random.Random(seed)
    make(tmp_path, TREE)
    for folder in rng.sample(FOLDERS[:5], 3):
        make(tmp_path, {f"{folder}.gitignore": "\n".join(some_patterns(rng))})
    assert sorted(found(tmp_path)) == listed_by_git(tmp_path)


@pytest.mark.parametrize("seed", range(scaled(8, 25)))
def test_the_exclude_setting_means_what_a_gitignore_does(tmp_path, seed):
    patterns = some_patterns(random.Random(seed))
    make(tmp_path, TREE | {".gitignore": "\n".join(patterns)})
    configuration = Configuration(lambda problem: None)
    configuration.roots = [tmp_path]
    configuration.set_section({"exclude": patterns})
    kept = [name for name in sorted(TREE) if not configuration.settings(tmp_path).excludes(tmp_path / name)]
    assert kept == listed_by_git(tmp_path)


def test_a_run_of_double_stars_is_as_one(tmp_path):
    deep = "a/" * 20
    make(tmp_path, {deep + "x.py": "", deep + "y.py": "", ".gitignore": "**/" * 60 + "x.py"})
    assert found(tmp_path) == [deep + "y.py"]


@posix_only
def test_pipes_and_devices_in_a_folder_are_left_alone(tmp_path):
    make(tmp_path, {"a.py": ""})
    os.mkfifo(tmp_path / "pipe.py")
    os.mkfifo(tmp_path / ".gitignore")
    (tmp_path / "endless.py").symlink_to("/dev/zero")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert found(tmp_path) == ["a.py"]


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
@pytest.mark.long
def test_the_output_is_the_same_from_any_number_of_processes(run, method):
    patch = FORK.replace("fork", method)
    alone, shared = (
        run("check", ".", "--no-cache", "--jobs", jobs, files=FILES, patch=patch) for jobs in "13"
    )
    assert (shared.returncode, shared.stdout, shared.stderr) == (2, alone.stdout, alone.stderr)
    assert len(places(shared)) == 7


def test_an_installed_catalog_reaches_processes_that_are_not_forked(run):
    patch = FORK.replace("fork", "spawn") + (
        "from ir_lsp.cli import environment\nfrom ir_parser.catalog import model\n"
        "from types import SimpleNamespace as Found\n"
        "environment.find_installation = lambda *_: Found(catalog=model.load('0.26'), state='0.26')"
    )
    old = VALID.replace("tirx as", "tir as")
    result = run("check", ".", "--jobs", "2", files={"a.py": old, "b.py": old}, patch=patch)
    assert result.stdout.count("Migrate this file to TVM 0.26") == 2


def in_workers(statement):
    return f"""{FORK}
import os, signal, time
from ir_parser.workspace import Workspace
def analyze(self, key, text, real=Workspace.analyze, **options):
    {statement}
    return real(self, key, text, **options)
Workspace.analyze = analyze
"""


@posix_only
def test_a_killed_worker_costs_one_file(run):
    patch = in_workers("key.name == 'k3.py' and os.kill(os.getpid(), signal.SIGKILL)")
    report = json.loads(run("check", ".", "--jobs", "2", "--format", "json", files=FILES, patch=patch).stdout)
    assert [item["path"] for item in report["unchecked"]] == ["k3.py", "undecodable.py"]
    assert (report["files"], len(report["diagnostics"])) == (10, 6)


@posix_only
@pytest.mark.parametrize(("how", "code"), [("ctrl-c", 130), ("kill", -9)])
def test_no_worker_outlives_the_command(tmp_path, how, code):
    make(tmp_path, {"a.py": VALID, "b.py": VALID, "c.py": VALID})
    patch = in_workers("os.write(1, b'.'), time.sleep(600)")
    patch += "signal.signal(signal.SIGINT, signal.default_int_handler)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    arguments = command("check", ".", "--jobs", "2", patch=patch)
    with subprocess.Popen(arguments, cwd=tmp_path, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.read(1) + process.stdout.read(1) == b".."
            os.killpg(process.pid, signal.SIGINT) if how == "ctrl-c" else process.kill()
            # The pipes end only when every process that holds them has.
            assert process.communicate(timeout=PATIENCE_SECONDS) == (b"", b"")
            assert process.returncode == code
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@posix_only
def test_a_terminal_shows_progress_and_then_clears_it(run):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    patch = in_workers("time.sleep(0.35)")
    files = {"a.py": VALID, "b.py": VALID}
    result = run("check", ".", "--tvm-version", "0.27", files=files, patch=patch, stderr=terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert "50%" in shown and "1/2 files" in shown
    assert shown.rstrip("\r").rpartition("\r")[2].isspace()
    assert result.stdout == "Scripts: 2 checked.\nChecked 2 files: no errors.\n"
