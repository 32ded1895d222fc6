"""A session in real Neovim, configured as the documentation says."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from protocol.scripts import kernel

HERE = Path(__file__).parent


@pytest.fixture
def nvim():
    if found := shutil.which("nvim"):
        return found
    give_up = pytest.fail if os.environ.get("IR_LSP_REQUIRE_EDITORS") else pytest.skip
    return give_up("Neovim 0.11 or later is not on PATH as `nvim`")


def test_open_edit_hover_and_jump(nvim, tmp_path):
    page = (HERE.parents[1] / "docs/editors.md").read_text(encoding="utf-8")
    configuration = tmp_path / "init.lua"
    configuration.write_text(re.search(r"```lua\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    script = tmp_path / "a kernel.py"
    body = 'T.evaluate(T.call_extern("int32", "é😀")); A[i, j] = missing'
    script.write_text(f"# a form\ffeed\n{kernel(body)}", encoding="utf-8")
    (tmp_path / "pyproject.toml").touch()
    venv.create(tmp_path / "without-tvm", symlinks=os.name != "nt")

    result = subprocess.run(
        [nvim, "--headless", "--clean", "-n", "-l", HERE / "session.lua", configuration, script],
        env={
            **os.environ,
            **{f"XDG_{kind}_HOME": str(tmp_path / "home") for kind in ("CACHE", "DATA", "STATE")},
            "VIRTUAL_ENV": str(tmp_path / "without-tvm"),
            "PYTHONPATH": "",
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )

    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    assert seen["opened"] == [{"code": "undefined-name", "severity": "ERROR", "text": "missing"}]
    assert [found["code"] for found in seen["edited"]] == ["index-count"]
    assert seen["mended"] == []
    assert "(128, 64)" in seen["hover"]
    assert "float32" in seen["hover"]
    assert seen["definition"].startswith("A: T.Buffer")
    assert "ir-lsp" not in seen["messages"].replace("ir_lsp", "ir-lsp")
