"""Whatever a job does, it costs that job alone."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oracles.tools import TOOLS
from support.lsp_client import PATIENCE_SECONDS, command

PROGRAM = """\
import ctypes, os, subprocess, sys, time
def size():
    {}
    return 4
n = size()
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((n,), "float32")):
    A[0] = 0.0
"""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process_id], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def hanging(record):
    """Return a statement that starts a process, records three ids and its folder, and hangs."""
    ids = 'f\'{os.getpid()} {os.getppid()} {subprocess.Popen(["sleep", "999"]).pid} {os.getcwd()}\''
    return f"print({ids}, file=open({str(record)!r}, 'w'), flush=True); time.sleep(999)"


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("sys.exit(3)", "line 5 called `sys.exit`"),
        ("sys.exit('no sizes')", "called `sys.exit`: no sizes"),
        ("int(sys.argv[1])", "line 5 needs an argument or an environment variable"),
        ("os.environ['UNSET_SIZE']", "line 5 needs an argument or an environment variable"),
        ("open('sizes.json')", "looks for `sizes.json` in the job's empty folder"),
        ("breakpoint()", "waited for input"),
        ("raise KeyboardInterrupt", "line 5 was interrupted"),
        ("os.lseek(1, 1 << 30, 0); os.write(1, b'x')", "printed or wrote more than a job may"),
        ("os._exit(3)", "ended early (exit status 3)"),
        ("input()", "line 5 waited for input"),
        ("ctypes.string_at(0)", "crashed on this: Segmentation fault"),
        ("bytearray(6 << 30)", "ran out of the memory"),
        ("import not_installed", "imports `not_installed`, which this interpreter does not have"),
    ],
)
def test_a_job_that_ends_badly(build, statement, words):
    result = build(PROGRAM.format(statement))
    assert words in (result.diagnostics[0].message if "crashed" in words else result.problem)
    assert build(PROGRAM.format("pass")).is_accepted


def test_output_and_files_stay_in_the_job(build, tmp_path):
    result = build(PROGRAM.format("""print('{"status": 0}'); os.write(2, b'\\xff'); open('dump', 'w')"""))
    assert result.is_accepted and '{"status": 0}' in result.outcome["log"]
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_moves_into_the_workspace_leaves_nothing_there(build, tmp_path):
    (tmp_path / "sizes.py").touch()
    visit = "os.chdir(os.path.dirname(__file__)); subprocess.run([sys.executable, '-c', 'import sizes'])"
    hook = (
        "tvm.register_global_func('tvm_callback_cuda_postproc', lambda code, _: open('dump', 'w') and code)"
    )
    source = PROGRAM.format(f"{visit}; {hook}").replace(
        "A[0] = 0.0", "for i in T.thread_binding(4, thread='threadIdx.x'): A[i] = 0.0"
    )
    assert build(source).is_accepted
    assert [path.name for path in tmp_path.iterdir()] == ["sizes.py"]


def test_a_process_that_leaves_the_session_ends_with_its_job(build):
    result = build(PROGRAM.format("print(subprocess.Popen(['sleep', '999'], start_new_session=True).pid)"))
    assert result.is_accepted and not is_running(str(int(result.outcome["log"])))


def test_each_job_starts_afresh_in_the_same_warm_process(build):
    source = PROGRAM.format("assert not hasattr(sys, 'seen'); sys.seen = 1; print(os.getppid())")
    first, second = build(source), build(source)
    assert second.is_accepted and first.outcome["log"] == second.outcome["log"] != f"{os.getpid()}\n"


def test_a_hang_meets_the_time_limit(build):
    problem = build(PROGRAM.format("time.sleep(999)"), seconds=2).problem
    assert problem == "it took more than 2 seconds, at line 5"
    assert build(PROGRAM.format("pass")).is_accepted


def test_cancelling_ends_the_job_and_what_it_started(build, tmp_path):
    from ir_parser.queries.documents import Cancelled

    record = tmp_path / "ids"
    with pytest.raises(Cancelled):
        build(PROGRAM.format(hanging(record)), cancelled=lambda: record.exists() and bool(record.read_text()))
    job, warm, started, _ = record.read_text().split()
    eventually(lambda: not (is_running(job) or is_running(started)))
    assert is_running(warm)


@pytest.mark.long
def test_nothing_outlives_a_command_that_is_killed(tmp_path):
    record, file = tmp_path / "ids", tmp_path / "kernel.py"
    file.write_text("from tvm.script import tirx as T\n" + PROGRAM.format(hanging(record)))
    with subprocess.Popen(command("compile", str(file), "--python", TOOLS["tvm"].python)) as process:
        eventually(lambda: record.exists() and record.read_text())
        process.kill()
    *ids, folder = record.read_text().split()
    eventually(lambda: not any(map(is_running, ids)) and not Path(folder).parent.exists())


def test_nothing_outlives_a_command_whose_compiler_hangs_on_import(tmp_path):
    record, file = tmp_path / "ids", tmp_path / "kernel.py"
    file.write_text("from tvm.script import tirx as T\n" + PROGRAM.format("pass"))
    (tmp_path / "tvm.py").write_text(f"import os, subprocess, time\n{hanging(record)}")
    arguments = command("compile", str(file), "--python", sys.executable)
    with subprocess.Popen(arguments, env={**os.environ, "PYTHONPATH": str(tmp_path)}) as process:
        eventually(lambda: record.exists() and record.read_text())
        process.kill()
    warm, _, started, folder = record.read_text().split()
    eventually(lambda: not (is_running(warm) or is_running(started) or Path(folder).exists()))
