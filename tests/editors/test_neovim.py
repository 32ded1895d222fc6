"""Real Neovim, configured as the documentation says, and driven by keys."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from oracles.tools import TOOLS
from support.folders import ROOT
from support.lsp_client import PATIENCE_SECONDS
from support.requirements import require
from support.scripts import kernel

HERE = Path(__file__).parent

# The built-in menu would block the remote calls.
PICK_FIRST = "vim.ui.select = function(items, _, choose) vim.g.offered = #items choose(items[1], 1) end"
DIAGNOSTICS = """vim.tbl_map(function(found)
  local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
  return { found.code, text[1] }
end, vim.diagnostic.get(0))"""
REST_OF_LINE = "vim.api.nvim_get_current_line():sub(vim.fn.col('.'))"


class Neovim:
    def __init__(self, program, address):
        self._remote = [program, "--clean", "--headless", "--server", address]

    def keys(self, keys):
        subprocess.run([*self._remote, "--remote-send", keys], check=True, timeout=PATIENCE_SECONDS)

    def find(self, text):
        self.keys(f"gg/\\V{text}<CR>")

    def lua(self, expression):
        call = "json_encode(luaeval('{}'))".format(expression.replace("'", "''"))
        command = [*self._remote, "--remote-expr", call]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE_SECONDS)
        return json.loads(result.stdout) if result.returncode == 0 else result.stderr

    def expect(self, expression, wanted):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (seen := self.lua(expression)) != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        assert seen == wanted

    def expect_line(self, number, wanted):
        self.expect(f"vim.trim(vim.fn.getline({number}))", wanted)


@pytest.fixture
def neovim(program, environment, tmp_path):
    """Open a file with this text, and wait until the server has attached."""
    nvim, processes = program("nvim"), []
    check = [nvim, "--clean", "--headless", "+if !has('nvim-0.11') | cquit | endif", "+quit"]
    require(subprocess.run(check).returncode == 0, "this editor test needs Neovim 0.11 or later")
    page = (ROOT / "docs/editors.md").read_text(encoding="utf-8")
    documented = re.search(r"```lua\n(.*?)```", page, re.DOTALL)[1].replace(
        "/path/to/ir-lsp", ROOT.as_posix()
    )
    (tmp_path / "pyproject.toml").touch()

    def start(text, name="a kernel.py", configuration=""):
        (tmp_path / name).write_text(text, encoding="utf-8")
        (tmp_path / "init.lua").write_text(
            "\n".join((documented, configuration, PICK_FIRST)), encoding="utf-8"
        )
        command = [nvim, "--headless", "-n", "-u", "init.lua", "--listen", "./socket", name]
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL))
        editor = Neovim(nvim, tmp_path / "socket")
        editor.expect("#vim.lsp.get_clients({ bufnr = 0, name = 'ir-lsp' })", 1)
        return editor

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_diagnostics_hover_and_definition(neovim):
    body = 'T.evaluate(T.call_extern("int32", "é😀")); A[i, j] = missing'
    editor = neovim(f"# a form\ffeed\n{kernel(body)}")
    editor.expect(DIAGNOSTICS, [["undefined-name", "missing"]])
    editor.find("missing")
    editor.keys("CA[i]<Esc>")
    editor.expect(DIAGNOSTICS, [["index-count", "A[i]"]])
    editor.keys("FAC0.0<Esc>")
    editor.expect(DIAGNOSTICS, [])

    editor.find("A[i, j]")
    editor.keys("K")
    popup = "vim.fn.getbufline(vim.fn.winbufnr(vim.b.lsp_floating_preview), 1, '$')"
    editor.expect(f"table.concat({popup}):match('Buffer%b()')", 'Buffer((128, 64), "float32")')
    editor.keys("<C-]>")
    editor.expect(REST_OF_LINE, 'A: T.Buffer((128, 64), "float32")):')
    assert "ir-lsp" not in editor.lua("vim.fn.execute('messages')").replace("ir_lsp", "ir-lsp")


def test_completion_rename_quick_fix_and_hints(neovim):
    editor = neovim(
        kernel("x = A[i, j]").replace("grid", "gird"), configuration="vim.lsp.inlay_hint.enable()"
    )
    editor.expect(DIAGNOSTICS + "[1]", ["unknown-attribute", "gird"])
    editor.find("gird")
    editor.keys("gra")
    editor.expect_line(4, "for i, j in T.grid(128, 64):")

    editor.keys("GoA[i, j] = T.sigm<C-x><C-o>")
    editor.expect_line(6, "A[i, j] = T.sigmoid")
    editor.keys("(x)<Esc>")

    editor.keys("^grn")
    editor.expect("vim.api.nvim_get_mode().mode", "c")
    editor.keys("<C-u>values<CR>")
    editor.expect_line(6, "values[i, j] = T.sigmoid(x)")
    editor.expect_line(3, 'def fill(values: T.Buffer((128, 64), "float32")):')
    editor.expect(DIAGNOSTICS, [])

    editor.keys("<Cmd>redraw<CR>")
    shown = "vim.api.nvim_buf_get_extmarks(0, -1, {4, 0}, {4, -1}, { type = 'virt_text', details = true })"
    editor.expect(f"{shown}[1][4].virt_text[1][1]", ": float32")


def test_object_paths(neovim, tmp_path):
    path = "<root>.body.body.body.value"
    editor = neovim(kernel("A[i, j] = 1.5") + kernel("A[i, j] = 2.5", name="other"))
    editor.find("2.5")
    editor.keys(":IrLspCopyPath p<CR>")
    editor.expect("vim.fn.getreg('p')", path)
    editor.find("other")
    editor.keys(":IrLspGoToPath <C-r>p<CR>")
    editor.expect(REST_OF_LINE, "2.5")

    (tmp_path / "log").write_text(f"{'ValueError: ':70}{path}: a mismatch\n")
    editor.keys(":split | terminal cat log<CR>")
    editor.expect("vim.fn.search('mismatch', 'n')", 2)
    editor.keys("gg:IrLspGoToPath<CR>")
    editor.expect(REST_OF_LINE, "1.5")
    assert editor.lua("vim.g.offered") == 2


@pytest.mark.parametrize("way", ["push", "pull"])
def test_other_servers_are_hidden_inside_scripts_alone(neovim, way):
    macro = "@T.inline\ndef nothing():\n    pass\n"
    editor = neovim(
        f"{kernel('A[i] = 0.0')}x = 1\n{macro}", configuration="vim.g.ir_lsp_hide_other_diagnostics = true"
    )
    editor.keys(f"<Cmd>lua loadfile([[{HERE / 'other_server.lua'}]])('{way}')<CR>")

    def expect_lines(source, wanted):
        found = f"vim.iter(vim.diagnostic.get(0)):filter(function(d) return d.source == '{source}' end)"
        editor.expect(f"{found}:map(function(d) return d.lnum + 1 end):totable()", wanted)

    expect_lines("other", [1, 6])
    expect_lines("ir-lsp", [5])
    editor.keys("2Gdd")
    expect_lines("other", [1, 2, 3, 4, 5])
    editor.keys("u")
    expect_lines("other", [1, 6])
    editor.keys("<Cmd>lua vim.lsp.get_clients({ name = 'ir-lsp' })[1]:stop()<CR>")
    expect_lines("other", list(range(1, 10)))


def test_mlir(neovim):
    editor = neovim("#map = affine_map<(d0) -> (d0 + d1)>\n", name="maps.mlir")
    editor.expect(DIAGNOSTICS, [["affine-undeclared", "d1"]])


@pytest.mark.long
def test_compiling_opens_the_source_and_a_pass(neovim):
    settings = f"vim.lsp.config('ir-lsp', {{ init_options = {{ python = {TOOLS['tvm'].python!r} }} }})"
    editor = neovim(kernel(), configuration=settings)
    editor.find("def fill")
    editor.lua(
        "vim.lsp.buf.code_action({ apply = true, filter = function(a) return a.title:find('source') end })"
    )
    beside = "vim.bo[vim.fn.winbufnr(2)]"
    editor.expect(f"{{ {beside}.filetype, {beside}.modifiable }}", ["llvm", False])
    assert "@__tvm_ffi_fill" in editor.lua("table.concat(vim.fn.getbufline(vim.fn.winbufnr(2), 1, '$'))")

    editor.keys(":IrLspCompile passes<CR>")
    editor.expect(
        "vim.tbl_map(function(w) return vim.wo[w].diff end, vim.api.nvim_list_wins())", [False, True, True]
    )
    assert editor.lua("vim.g.offered") > 3
