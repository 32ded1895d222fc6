"""Migrating from TVM 0.27 keeps what a script computes, and says what it cannot keep."""

import pytest

from ir_parser import Severity, analyze
from ir_parser.syntax.text import Text
from ir_parser.workspace.migration import migrate
from oracles import cpu_runs, real_tirx, real_tvm
from support.effort import scaled
from support.suites import CASES, IMPORTS, wrap

OWN = [case for case in CASES if "/before_migration/" in case.name]
# The suite on bounds has kernels that stay in bounds only for some inputs.
OTHERS = [
    case
    for case in CASES
    if case.valid and case.runnable and not case.files and not any(case.markers("warning"))
    if case not in OWN and "/bounds/" not in case.name
]


def migrated(source, version="tirx-0.1.0a4"):
    migration = migrate(Text(source), lambda text: analyze(text.source, tvm_version=version))
    assert (migration.refusal, migration.analysis.failures) == (None, ())
    return migration


def errors(migration):
    return [item.message for item in migration.analysis.diagnostics if item.severity is Severity.ERROR]


def needs_gpu(source):
    return any(word in source for word in ("device_entry", "launch_thread"))


@pytest.mark.parametrize("case", OWN, ids=lambda case: case.name)
def test_a_fixture_is_migrated_in_full_and_computes_the_same(case):
    migration = migrated(case.source)
    source = migration.analysis.text.source
    assert (migration.analysis.diagnostics, migration.leftovers) == ((), ()), source
    verdict = real_tirx.run(source, None if needs_gpu(source) else cpu_runs.outputs)
    assert verdict.accepted, verdict.detail
    assert needs_gpu(source) or verdict == real_tvm.run(case.source, cpu_runs.outputs)


def test_the_other_fixtures_that_both_packages_compile_compute_the_same():
    compared = 0
    for case in OTHERS[:: scaled(12, 1)]:
        migration = migrated(case.source)
        source = migration.analysis.text.source
        if source == case.source or errors(migration) or migration.leftovers or needs_gpu(source):
            continue
        old, new = real_tvm.run(case.source, cpu_runs.outputs), real_tirx.run(source, cpu_runs.outputs)
        if old.accepted and new.accepted and old.detail:
            assert repr(old.detail) == repr(new.detail), source
            compared += 1
    print(compared, "compared")
    assert compared >= scaled(2, 40)


def test_only_a_release_of_the_next_language_asks_for_it():
    source = OWN[0].source
    assert migrated(source, "0.27").analysis.text.source == source
    assert "@T.function" in migrated(source, "main").analysis.text.source


def test_an_older_file_is_first_brought_to_0_27():
    source = (
        'from tvm.script import tir as T\n\n@T.prim_func\ndef f(A: T.Buffer((8,), "int32")):\n'
        "    k = A[0] + 1\n    A[1] = k\n"
    )
    migration = migrated(source)
    assert migration.analysis.text.source.startswith("from tvm_tirx.script import tirx as T\n")
    assert errors(migration) == []


@pytest.mark.parametrize(
    "source",
    [wrap('with T.sblock("b"):\n    B[0] = 0', "s_tir"), wrap("return x", "relax")],
    ids=["blocks", "Relax"],
)
def test_what_no_wheel_has_is_left_alone(source):
    migration = migrated(source)
    assert migration.analysis.text.source == source
    assert "cannot be migrated" in migration.analysis.diagnostics[0].message


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (wrap("first = T.meta_var(B[0])\nB[0] = 1\nB[1] = first"), "reads memory once"),
        (wrap("p, q = n + 1, n + 2\np = p + q\nB[0] = p"), "would become a binding"),
        (f"{IMPORTS}@T.inline\ndef bump(k):\n    k = k + 1\n", "T.assign(k, value)"),
        (f"import tvm\n{wrap('B[0] = 0')}\ntvm.compile(kernel)\n", "the host code uses TVM 0.27"),
    ],
)
def test_what_has_no_one_right_answer_is_reported(source, words):
    assert [words in leftover.message for leftover in migrated(source).leftovers] == [True]


def test_a_symbol_does_not_hide_a_name_of_the_host():
    rows = next(case.source for case in OWN if "def rows" in case.source)
    migration = migrated(f"{rows}n = 3\n")
    assert "T.dynamic" not in migration.analysis.text.source
    assert any("match_buffer" in message for message in errors(migration))


def test_line_ends_and_other_scripts_of_writing_are_kept():
    source = wrap("total = 0  # 合計\nB[0] = 0; total += 1  # é\nB[1] = total\n").replace("\n", "\r\n")
    text = migrated(source).analysis.text.source
    assert "total: T.int32 = 0  # 合計\r\n" in text
    assert "\n" not in text.replace("\r\n", "")
