"""`check` says how much it checked, and `locate` follows a compiler's errors and pytest's logs."""

import json
import subprocess

from support.lsp_client import command

KERNEL = '@T.prim_func(s_tir=True)\ndef {}(A: T.Buffer(({},), "float32")):\n    A[0] = {}\n'
IMPORT = "from tvm.script import tirx as T\n"
PATH = '<root>.functions[I.GlobalVar("{}")].body.value'


def test_the_summary_and_the_json_count_scripts_and_exit_codes_stay(run):
    files = {
        "whole.py": IMPORT + KERNEL.format("f", 4, 0.0),
        "partly.py": f"{IMPORT}import sizes\n" + KERNEL.format("g", "sizes.n", 0.0),
        "unread.py": KERNEL.format("h", 4, 0.0),
    }
    result = run("check", "--strict", "--verbose", ".", files=files)
    assert result.returncode == 0
    assert "partly.py:3:2: partly checked `g`\n  line 4: " in result.stdout
    assert "unread.py:1:2: unread `h`" in result.stdout
    assert "Scripts: 1 checked, 1 partly checked, 1 unread.\n" in result.stdout
    report = json.loads(run("check", "--format", "json", ".").stdout)
    assert report["scripts"] == {"checked": 1, "partly": 1, "unread": 1}


def test_an_ignored_unread_script_is_still_not_called_clean(run):
    source = KERNEL.format("f", 4, 0.0).replace("True)", "True)  # ir-lsp: ignore[unread]")
    output = run("check", "a.py", files={"a.py": source}).stdout
    assert output == "Scripts: 1 unread.\nChecked 1 file: nothing found in what was read.\n"


def test_a_path_may_lead_through_a_module_that_tvm_wrapped_round_a_function(run):
    files = {"a.py": IMPORT + KERNEL.format("f", 4, 1.0) + KERNEL.format("g", 4, 2.0)}
    assert run("locate", "a.py", PATH.format("g"), files=files).stdout.count("a.py:") == 1
    assert run("locate", "a.py", PATH.format("main")).stdout.count("a.py:") == 2
    assert run("locate", "a.py", PATH.format("h")).returncode == 1


def test_a_pytest_log_narrows_the_scripts_to_those_of_the_failing_test(tmp_path):
    kernels = "".join(KERNEL.format(name, 4, 1.0) for name in ("used", "unused"))
    inner = "".join(f"    {line}\n" for line in KERNEL.format("own", 4, 1.0).splitlines())
    tests = f"def test_one():\n{inner}\n    compare(own, used)\ndef test_two():\n{inner}"
    (tmp_path / "test_a.py").write_text(IMPORT + kernels + tests)
    log = (
        "=== FAILURES ===\n___ test_one[a-1] ___\n\ntest_a.py:13: \n_ _ _ _ _\nE  at <root>.body.value:\n"
        "___ test_two ___\ntest_b.py:3: in test_two\nE  at <root>.body.seq[9]:\n"
        "=== short test summary info ===\nFAILED test_a.py::test_one[a-1] - at <root>.bo...\n"
    )
    result = subprocess.run(
        command("locate", "test_a.py", "--tvm-version", "0.27"),
        cwd=tmp_path,
        input=log,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0
    assert [line.rpartition(" ")[2] for line in result.stdout.splitlines() if ": in " in line] == [
        "used",
        "test_one.own",
    ]
