"""`ir-lsp compile`, with the real TVM. Each run imports it anew, so most of these are long."""

import json

import pytest

from oracles.tools import TOOLS

FILE = """\
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def good(A: T.Buffer((8,), "float32")):
    for i in T.unroll(8):
        A[i] = 0.0

@T.prim_func(s_tir=True)
def bad(A: T.Buffer((8,), "float32"), n: T.int32):
    for i in T.unroll(n):
        A[i] = 0.0

def make(size):
    @T.prim_func(s_tir=True)
    def open_size(A: T.Buffer((size,), "float32")):
        A[0] = 0.0
"""


@pytest.fixture
def compile_(run):
    return lambda *arguments, text=FILE: run(
        "compile", *arguments, "--python", TOOLS["tvm"].python, files={"k.py": text}
    )


@pytest.mark.long
def test_json_has_a_verdict_for_every_script(compile_):
    done = compile_("k.py", "--format", "json", text="\ufeff" + FILE.replace("\n", "\r\n"))
    report = json.loads(done.stdout)
    assert done.returncode == 2
    verdicts = [(item["script"], item["accepted"], item["target"]) for item in report["compilations"]]
    assert verdicts == [("good", True, "llvm"), ("bad", False, "llvm"), ("make.open_size", None, None)]
    assert [(item["code"], item["start"]["line"]) for item in report["diagnostics"]] == [
        ("compile-error", 10)
    ]
    assert "Traceback" in report["compilations"][1]["log"]
    assert "`size`" in report["unchecked"][0]["message"]


@pytest.mark.long
def test_only_what_is_shown_goes_to_standard_output(compile_):
    done = compile_("k.py::good", "--target", "c", "--show", "source")
    assert done.returncode == 0
    assert done.stdout.startswith("// tvm target") and "compiled" not in done.stdout
    assert "compiled `good` for c." in done.stderr


@pytest.mark.long
def test_a_rejection_is_reported_as_check_would(compile_):
    done = compile_("k.py::bad")
    assert done.returncode == 1
    assert done.stdout.startswith("error[compile-error]: TVM rejects this for llvm: Cannot unroll")
    assert " --> k.py:10:5" in done.stdout
    assert compile_("k.py::bad", text=FILE.replace("(n):", "(n):  # ir-lsp: ignore")).returncode == 0


def test_it_says_what_to_install(run, environment_without_tvm):
    done = run(
        "compile", "k.py", "--python", str(environment_without_tvm / "bin/python"), files={"k.py": FILE}
    )
    assert done.returncode == 2
    assert done.stderr.count("`pip install apache-tvm`") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["k.py::absent"], "has no script `absent`"),
        (["k.py", "--target", "sm80"], "must be a kind"),
        (["k.py", "--format", "svg"], "goes with --show layouts"),
        (["k.py", "--python", "/no/python"], "there is no interpreter"),
    ],
)
def test_misuse(run, arguments, words):
    done = run("compile", *arguments, files={"k.py": FILE})
    assert done.returncode == 2 and words in done.stderr
