"""Reading an installation: which one, what it gives, how it fails, and the cache."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ir_parser.catalog import model
from ir_parser.catalog.installed.installation import ExtractionError, load_installation
from support.environments import (
    DIALECT,
    WARP_SUM_LINE,
    eventually,
    hang_with_child,
    have_ended,
    leave_mark,
    write_tvm,
)


def is_extracted(python):
    steps = []
    assert load_installation(python, progress=steps.append).catalog.find("T.warp_sum")
    return bool(steps)


@pytest.mark.long
def test_the_real_wheel_is_documented_and_needs_no_probing():
    steps = []
    installation = load_installation(sys.executable, progress=steps.append)
    assert installation.catalog is model.load("0.27")
    assert len(steps) == 1
    assert installation.is_release("0.27")
    for name in ("T.grid", "T.exp", "T.axis.spatial", "Tx.warp.copy", "R.nn.conv2d", "I.ir_module"):
        entry = installation.catalog.find(name)
        path, (start, end) = installation.source(entry)
        line = path.read_text(encoding="utf-8").split("\n")[start.line]
        assert line[start.column : end.column] == name.rpartition(".")[2]
        assert installation.documentation(entry)


@pytest.mark.parametrize("version", ["0.28.dev1", "0.27.0"])
def test_a_fork_has_its_own_catalog_whatever_its_number(environment, version):
    source = environment.install(version=version)
    installation = load_installation(environment.python)
    entry = installation.catalog.find("T.warp_sum")
    assert installation.version == version
    assert str(entry.signature) == "(value, width=32)"
    assert installation.catalog.find("T.grid") is None
    assert installation.catalog.ptx is not None
    assert installation.documentation(entry).startswith("Add across")
    assert installation.source(entry) == (source, ((WARP_SUM_LINE, 4), (WARP_SUM_LINE, 12)))


def test_a_tvm_before_tirx_gets_the_lenient_profile_and_its_own_documentation(environment):
    environment.install(version="0.19.0", dialect="tir")
    installation = load_installation(environment.python)
    assert installation.catalog is model.load("legacy")
    assert installation.documentation(installation.catalog.find("T.evaluate")) == "Evaluate an expression."
    releases = ("legacy", "0.19", "0.18", "0.27")
    assert [installation.is_release(name) for name in releases] == [True, True, False, False]


def test_an_environment_without_tvm_gives_none(environment, cache):
    (environment.packages / "tvm").mkdir()
    assert load_installation(environment.python) is None
    assert not cache.exists()


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_the_active_environment_is_the_default(environment, monkeypatch, variable):
    environment.install()
    monkeypatch.setenv(variable, str(environment.prefix))
    assert load_installation(None).version == "0.28.dev1"


def test_the_interpreter_that_an_editor_selected_comes_before_the_environment(environment, monkeypatch):
    environment.install()
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("IR_LSP_DEFAULT_PYTHON", environment.python)
    assert load_installation(None).version == "0.28.dev1"


def test_a_tool_in_an_environment_of_its_own_finds_the_tvm_on_the_path(environment, monkeypatch):
    environment.install()
    monkeypatch.setenv("PATH", str(Path(environment.python).parent))
    monkeypatch.setitem(sys.modules, "tvm", None)
    assert load_installation(None).version == "0.28.dev1"


def test_a_command_is_found_only_on_absolute_entries_of_the_path(environment, monkeypatch):
    folder = Path(environment.python).parent
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", os.pathsep.join(["", "."]))
    with pytest.raises(ExtractionError, match="there is no interpreter `python`"):
        load_installation("python")
    with pytest.raises(ExtractionError, match="must be an absolute path"):
        load_installation("./python")
    monkeypatch.setenv("PATH", str(folder))
    assert load_installation("python") is None


def test_nothing_is_imported_from_the_working_directory(environment, tmp_path, monkeypatch):
    workspace, mark = tmp_path / "workspace", tmp_path / "imported"
    write_tvm(workspace, version="0.99", on_import=leave_mark(mark))
    for name in ("sitecustomize", "json", "argparse"):
        (workspace / f"{name}.py").write_text(leave_mark(mark))
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(["", ".", f"../{workspace.name}"]))
    assert load_installation(environment.python) is None
    environment.install(on_import="import os; assert not os.listdir()")
    assert load_installation(environment.python).version == "0.28.dev1"
    assert not mark.exists()


def test_a_checkout_on_the_python_path_is_read_again_after_an_edit_or_a_build(
    environment, tmp_path, monkeypatch
):
    source = write_tvm(tmp_path / "checkout/python")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "checkout/python"))
    assert is_extracted(environment.python)
    assert not is_extracted(environment.python)
    source.write_text(f"{DIALECT}\ndef added(): ...\n")
    assert load_installation(environment.python).catalog.find("T.added")
    (tmp_path / "checkout/build").mkdir()
    (tmp_path / "checkout/build/libtvm.so").touch()
    assert is_extracted(environment.python)


def test_the_cache_spares_the_import_and_is_replaced_when_damaged(environment, cache, tmp_path):
    mark = tmp_path / "imported"
    environment.install(on_import=leave_mark(mark))
    with ThreadPoolExecutor() as pool:
        assert any(list(pool.map(is_extracted, [environment.python] * 2)))
    mark.unlink()
    assert not is_extracted(environment.python)
    assert not mark.exists()

    [entry] = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-20])
    assert is_extracted(environment.python)
    assert not is_extracted(environment.python)


def test_a_cache_that_cannot_be_written_is_done_without(environment, cache):
    environment.install()
    cache.touch()
    assert is_extracted(environment.python)


def test_noise_on_standard_output_is_harmless(environment):
    environment.install(on_import="import os; print('{'); os.write(1, b'\\xff')")
    (environment.packages / "noise.pth").write_text("import sys; print('start-up' * 1000)\n")
    assert is_extracted(environment.python)


@pytest.mark.parametrize(
    ("on_import", "reason"),
    [
        ("import tvm_missing", "failed with `ModuleNotFoundError: No module named 'tvm_missing'`"),
        ("raise OSError('no libtvm.so in\\n/a\\n/b')", "failed with `OSError: no libtvm.so in`"),
        ("import os; os.kill(os.getpid(), 9)", "crashed"),
        ("import os; os._exit(3)", "ended with status 3"),
        ("import os; os._exit(0)", "ended without an answer"),
        ("input()", "EOFError"),
    ],
)
def test_a_broken_installation_gives_its_reason(environment, on_import, reason):
    environment.install(on_import=on_import)
    with pytest.raises(ExtractionError, match=reason):
        load_installation(environment.python)


def test_a_package_that_is_not_a_known_tvm_is_refused(environment):
    environment.install(dialect="other")
    with pytest.raises(ExtractionError, match="has neither"):
        load_installation(environment.python)


def test_a_hang_meets_the_time_limit(environment):
    environment.install(on_import="import time; time.sleep(600)")
    with pytest.raises(ExtractionError, match=r"took more than 0\.5 seconds"):
        load_installation(environment.python, seconds=0.5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_giving_up_ends_the_children_too(environment, tmp_path):
    processes = tmp_path / "processes"
    environment.install(on_import=hang_with_child(processes))
    with pytest.raises(ExtractionError, match="cancelled"):
        load_installation(environment.python, cancelled=processes.exists)
    eventually(lambda: have_ended(processes))
