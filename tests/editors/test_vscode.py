"""The built extension in real VS Code. Set IR_LSP_SCREENSHOTS to a folder to keep a picture of each test."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
import zipfile
from pathlib import Path

import pytest

from editors.workbench import BROWSER_FLAGS, Window, serving
from oracles.tools import TOOLS
from support.folders import ROOT
from support.requirements import require
from support.scripts import kernel

pytestmark = pytest.mark.long

EXTENSION = ROOT / "editors/vscode"
MATMUL = (ROOT / "examples/matmul.py").read_text(encoding="utf-8")
ERROR = ".squiggly-error"

# Stands in for Microsoft's Python extension, and selects the workspace's own `.venv`.
PYTHON_EXTENSION = """
const vscode = require("vscode");
const prefix = vscode.workspace.workspaceFolders[0].uri.fsPath + "/.venv";
exports.activate = () => ({
  environments: {
    getActiveEnvironmentPath: () => prefix,
    resolveEnvironment: async () => require("fs").existsSync(prefix) && {
      executable: { uri: vscode.Uri.file(prefix + "/bin/python3.99"), sysPrefix: prefix },
    },
    onDidChangeActiveEnvironmentPath: new vscode.EventEmitter().event,
  },
});
"""


def python_extension(path):
    manifest = {
        "publisher": "ms-python",
        "name": "python",
        "version": "0.0.0",
        "engines": {"vscode": "^1.93.0"},
        "main": "main.js",
        "activationEvents": [],
        "capabilities": {"untrustedWorkspaces": {"supported": True}},
    }
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("extension/package.json", json.dumps(manifest))
        package.writestr("extension/main.js", PYTHON_EXTENSION)
    return path


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("vscode")


@pytest.fixture
def own_settings(profile):
    """Replace the user's own settings for this machine."""
    path = profile / "data/Machine/settings.json"
    yield lambda settings: path.write_text(json.dumps(settings))
    path.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def open_window(program, environment, profile):
    code_server, chromium, npm = map(program, ("code-server", "chromium", "npm"))
    require((EXTENSION / "node_modules").is_dir(), "this editor test needs `npm install` in editors/vscode")
    require(importlib.util.find_spec("playwright"), "this editor test needs the `editors` extra")
    from playwright.sync_api import sync_playwright

    packages = [profile / "ir-lsp.vsix", python_extension(profile / "python.vsix")]
    subprocess.run([npm, "run", "package", "--", "--out", packages[0]], cwd=EXTENSION, check=True)
    # code-server needs the Node.js that was installed with it.
    path = os.pathsep.join([str(Path(code_server).parent), environment["PATH"]])
    with (
        serving(code_server, profile, packages, {**environment, "PATH": path}) as address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield lambda workspace: Window(browser, address, workspace)


@pytest.fixture
def vscode(open_window, tmp_path, request):
    """Open a workspace, not yet trusted, that has these files."""
    windows = []

    def start(files):
        for name, content in files.items():
            path = tmp_path / "kernels" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
            path.chmod(0o755)
        windows.append(open_window(tmp_path / "kernels"))
        return windows[-1]

    yield start
    for window in windows:
        print("On screen at the end:", window.screen())  # pytest shows it for a failed test.
        if screenshots := os.environ.get("IR_LSP_SCREENSHOTS"):
            window.page.screenshot(path=Path(screenshots, f"{request.node.name}.png"))
        window.page.context.close()


def test_squiggle_hover_and_definition(vscode):
    window = vscode({"matmul.py": MATMUL.replace("product[vi, vj] = T", "product[vi] = T")})
    window.trust()
    window.open("matmul.py")
    window.press("Control+b")
    window.see(ERROR)
    window.status("TVM 0.27")

    window.go(28, 50)
    window.press("F12")
    window.status("Ln 18, Col 5")

    window.go(27, 20)
    window.run("Show or Focus Hover")
    window.see(".monaco-hover", "'product' has 2 dimensions but 1 index is given")
    window.see(".monaco-hover", "(128, 64)")
    window.see_no(".notification-toast")


def test_object_paths(vscode):
    path = "<root>.body.body.body.value"
    window = vscode({"fill.py": kernel(), "error.log": f"{path}: a mismatch\n"})
    window.trust()
    window.open("fill.py")
    window.status("TVM 0.27")

    window.go(5, 20)
    window.run("ir-lsp: Copy Object Path")
    window.status("Copied")
    assert window.page.evaluate("navigator.clipboard.readText()") == path

    window.go(1, 1)
    window.run("ir-lsp: Go to Object Path")
    window.answer("Go to Object Path", f"caused by lhs at {path}:")
    window.status("Ln 5, Col 22 (3 selected)")

    window.go(1, 1)
    window.run("Terminal: Create New Terminal")
    window.see(".xterm-rows", re.compile(r"\S"))
    window.page.keyboard.type("cat error.log\n")
    row = window.see(".xterm-rows > div", "a mismatch").bounding_box()
    window.page.mouse.move(row["x"] + 60, row["y"] + 5, steps=5)
    window.see(".monaco-hover", "Go to object path")
    window.page.keyboard.down("Control")
    window.page.mouse.click(row["x"] + 60, row["y"] + 5)
    window.page.keyboard.up("Control")
    window.status("Ln 5, Col 22 (3 selected)")


def test_a_link_in_pytests_output_leads_to_the_failing_test(vscode):
    header, script = kernel().split("@", 1)
    tests = "".join(f"def test_{name}():\n{textwrap.indent('@' + script, '    ')}" for name in ("one", "two"))
    log = "___ test_two ___\n<root>.body.body.body.value: a mismatch\ntest_fill.py:9: ValueError\n"
    window = vscode({"test_fill.py": header + tests, "a.py": kernel(), "pytest.log": log})
    window.trust()
    window.open("a.py")
    window.status("TVM 0.27")
    window.run("Terminal: Create New Terminal")
    window.see(".terminal-command-decoration", "")
    window.page.keyboard.type("cat pytest.log\n")
    row = window.see(".xterm-rows > div", "a mismatch").bounding_box()
    window.page.mouse.move(row["x"] + 60, row["y"] + 5, steps=5)
    window.see(".monaco-hover", "Go to object path")
    window.page.keyboard.down("Control")
    window.page.mouse.click(row["x"] + 60, row["y"] + 5)
    window.page.keyboard.up("Control")
    window.status("Ln 11, Col 26 (3 selected)")


def test_only_settings_that_are_set_override_the_project(vscode):
    project = '[tool.ir-lsp]\ntvmVersion = "0.25"\nrules = { index-count = "warning" }\n'
    window = vscode({"fill.py": kernel("A[i] = 0.0"), "pyproject.toml": project, ".vscode/settings.json": {}})
    window.open("fill.py")
    window.status("TVM 0.25")
    window.see(".squiggly-warning")

    settings = {"ir-lsp.tvmVersion": "auto", "ir-lsp.rules": {"index-count": "error"}}
    (window.folder / ".vscode/settings.json").write_text(json.dumps(settings))
    window.status("TVM 0.27")
    window.see(ERROR)


def test_which_programs_are_run(vscode, own_settings, environment, tmp_path):
    log, server = tmp_path / "started", shutil.which("ir-lsp", path=environment["PATH"])

    def recording(name, program=server):
        return f'#!/bin/sh\necho {name} >> {shlex.quote(str(log))}\nexec {shlex.quote(program)} "$@"\n'

    own = str(tmp_path / "kernels/own")
    window = vscode(
        {
            "fill.py": kernel("A[i] = 0.0"),
            "own": recording("own"),
            ".venv/bin/ir-lsp": recording("server"),
            ".venv/bin/python": recording("another python"),
            ".venv/bin/python3.99": recording("python", f"{environment['VIRTUAL_ENV']}/bin/python"),
            ".vscode/settings.json": {"ir-lsp.serverPath": own, "ir-lsp.python": own},
        }
    )
    window.open("fill.py")
    window.see(ERROR)
    assert not log.exists(), "an untrusted workspace chose a program"

    window.trust()
    window.run("ir-lsp: Show Log")
    window.see(".output-view", ".venv/bin/ir-lsp")
    window.open("fill.py")
    window.until(lambda: log.read_text().split() == ["server", "python"])

    window.run("ir-lsp: Restart Server")
    window.until(lambda: log.read_text().split() == ["server", "python"] * 2)

    own_settings({"ir-lsp.serverPath": "./own"})
    window.see(".notification-toast", "ir-lsp.serverPath names no program")
    window.status("ir-lsp")
    window.see_no(ERROR)
    own_settings({"ir-lsp.serverPath": own})
    window.see(ERROR)
    assert log.read_text().split()[4] == "own"


def test_a_missing_server_is_told_beside_a_script_until_it_is_there(vscode, own_settings):
    own_settings({"ir-lsp.serverPath": "no-such-program"})
    window = vscode({"plain.py": "print(1)\n", "fill.py": kernel("A[i] = 0.0")})
    window.open("fill.py")
    window.see(".notification-toast", "names no program")
    window.status("ir-lsp")

    window.open("plain.py")
    window.run("ir-lsp: Restart Server")
    window.see_no(".statusbar-item", "ir-lsp")
    window.see_no(".notification-toast")

    window.open("fill.py")
    window.see(".notification-toast", "names no program").get_by_text("Open Settings").click()
    window.see(".settings-editor .setting-item", "Server Path")
    own_settings({})
    window.see_no(".notification-toast")


def test_an_old_revision_in_a_diff_has_no_problems(vscode, tmp_path):
    folder = tmp_path / "kernels"
    folder.mkdir()
    (folder / "fill.py").write_text(kernel("A[i] = k"))
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m."]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    window = vscode({"fill.py": kernel("A[i] = 0.0")})
    window.trust()
    window.open("fill.py")
    window.see(".dirty-diff-glyph")
    window.run("Git: Open Changes")
    window.see(".monaco-diff-editor .modified " + ERROR)
    window.status("TVM 0.27").click()
    window.see(".settings-editor .setting-item", "Tvm Version")
    window.status(re.compile(r"^\s*1\s+0\s*$"))


def test_a_notebook_s_cells_see_each_other(vscode):
    imports, script = kernel(shape="SHAPE").split("\n", 1)
    sources = [f"%pip install apache-tvm\n{imports}", "SHAPE = (128, 64, 2)", script.strip()]
    code = [{"cell_type": "code", "source": text, "metadata": {}, "outputs": []} for text in sources]
    cells = [{"cell_type": "markdown", "source": "# Filling a buffer", "metadata": {}}, *code]
    metadata = {"language_info": {"name": "python"}}
    window = vscode(
        {"lesson.ipynb": {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}}
    )
    window.open("lesson.ipynb")
    window.see(ERROR)
    window.status(re.compile(r"^\s*1\s+0\s*$"))

    window.see(".view-line", "def fill").get_by_text("SHAPE").click()
    window.status("TVM 0.27")
    window.press("F12")
    window.see(".monaco-editor.focused", "SHAPE = (128")
    window.press("End", "ArrowLeft", "Backspace", "Backspace", "Backspace")
    window.see_no(ERROR)

    window.run("Notebook: Move Cell Down")
    window.see(ERROR)
    window.run("Notebook: Move Cell Up")
    window.see_no(ERROR)
    window.run("Notebook: Delete Cell")
    window.see(ERROR)


def test_mlir(vscode):
    window = vscode({"maps.mlir": "#map = affine_map<(d0) -> (d0 + d1)>\n"})
    window.open("maps.mlir")
    window.see(ERROR)
    window.go(1, 34)
    window.run("Show or Focus Hover")
    window.see(".monaco-hover", "'d1'")


def test_compiling(vscode, own_settings):
    own_settings({"ir-lsp.python": TOOLS["tvm"].python})
    window = vscode({"fill.py": kernel()})
    window.open("fill.py")
    window.status("TVM 0.27")
    window.go(4, 1)
    window.run("ir-lsp: Show Source")
    window.see(".notification-toast", "not available in Restricted Mode")
    window.see_no(".codelens-decoration", "Compile")

    window.trust()
    window.open("fill.py")
    window.see(".codelens-decoration a", "Show source").click()
    window.see(".editor-group-container:not(.active) .view-line", "ModuleID")
    window.see(".codelens-decoration", "Compiled for llvm")

    window.go(4, 1)
    window.run("ir-lsp: Show What a Pass Changed")
    window.answer("FlattenBuffer", "FlattenBuffer")
    window.see(".monaco-diff-editor .line-insert")


def test_the_picture_of_layouts(vscode, own_settings):
    own_settings({"ir-lsp.python": TOOLS["tilelang"].python})
    window = vscode({"matmul.py": (ROOT / "examples/tilelang/matmul.py").read_text(encoding="utf-8")})
    window.trust()
    window.open("matmul.py")
    window.press("Control+b")
    window.see(".codelens-decoration a", "Show layouts").click()
    picture = window.page.frame_locator("iframe.webview").frame_locator("iframe").get_by_alt_text("Layouts")
    window.until(lambda: picture.evaluate("image => image.naturalWidth") > 500)
    window.see(".view-line", "swizzled")
