"""`check` and `locate` on MLIR files."""

import json
import subprocess

import pytest

from support.lsp_client import PATIENCE_SECONDS, command

MAPS = "#flat = affine_map<(i, j) -> (i * 8 + j)>\n#swap = affine_map<(i, j) -> (j, i)>\n"


@pytest.fixture
def run(tmp_path):
    def run(content, *arguments):
        (tmp_path / "maps.mlir").write_bytes(content.encode())
        options = {"capture_output": True, "encoding": "utf-8", "timeout": PATIENCE_SECONDS}
        return subprocess.run(command(*arguments), cwd=tmp_path, **options)

    return run


def test_check_finds_the_files_of_a_folder(run):
    result = run(MAPS + "#bad = affine_map<(i) -> (i * i)>\n", "check", ".", "--format", "json")
    (found,) = json.loads(result.stdout)["diagnostics"]
    assert (result.returncode, found["code"], found["objectPath"]) == (1, "non-affine", "<root>.results[0]")


def test_fix_rewrites_what_it_can_and_keeps_the_rest_as_it_was_saved(run, tmp_path):
    old = "\ufeff#a = (i) -> (floordiv(i, 2)) // é\r\n#b = (i) -> (i) size (4)"
    assert run(old, "check", "--fix", "maps.mlir").returncode == 1
    new = "\ufeff#a = affine_map<(i) -> (i floordiv 2)> // é\r\n#b = (i) -> (i) size (4)"
    assert (tmp_path / "maps.mlir").read_bytes() == new.encode()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["<root>.results[0].lhs"], 0, "maps.mlir:1:31: in #flat"),
        (["<root>.dims[1]", "--script", "swap"], 0, "maps.mlir:2:24: in #swap"),
        (["<root>.results[1]", "--script", "1"], 1, "in #flat: <root>.results is a list of 1"),
        (["<root>.body"], 1, "none of the 2 maps"),
        (["<root>", "--script", "#other"], 2, "no map or set `#other`"),
    ],
)
def test_locate(run, arguments, code, words):
    result = run(MAPS, "locate", "maps.mlir", *arguments)
    assert result.returncode == code and words in result.stdout + result.stderr
