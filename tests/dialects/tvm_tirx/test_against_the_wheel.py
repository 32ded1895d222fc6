"""Our verdicts, diffs and object paths against those of `tvm_tirx`."""

import random
import re
from collections import Counter

import pytest

from ir_parser import Severity, Verdict, analyze, structural_diff
from oracles import real_tirx
from support.effort import scaled
from support.generators.meaning_edits import edit
from support.generators.slips import slip
from support.recall import assert_misses
from support.suites import CASES

VALID = [case for case in CASES if case.oracle == "tvm_tirx" and case.valid]
KERNELS = [case.source for case in VALID if "/programs/" in case.name]


def errors(source, path=None):
    analysis = analyze(source, path=path)
    assert analysis.failures == (), source
    return [item.message for item in analysis.diagnostics if item.severity is Severity.ERROR]


def test_the_scripts_in_the_package_have_no_error():
    files = sorted(real_tirx.package_folder().rglob("*.py"))
    decorated = re.compile(r"^ *@\w+\.(function|inline|macro|jit|meta_class)\b", re.MULTILINE)
    texts = {file: text for file in files if decorated.search(text := file.read_text(encoding="utf-8"))}
    assert len(texts) > 10
    assert {file.name: found for file, text in texts.items() if (found := errors(text, file))} == {}


@pytest.mark.parametrize("case", VALID, ids=lambda case: case.name)
def test_what_it_prints_reads_as_the_same_script(case):
    for text, script in zip(real_tirx.printed(case.source), analyze(case.source).scripts, strict=True):
        source = re.sub(r"(?m)^# (?=from |import )", "", text)
        if real_tirx.run(source).accepted:
            assert errors(source) == [], source
            printed = analyze(source)
            assert "uncompilable-allocation" not in {item.code for item in printed.diagnostics}, source
            (again,) = printed.scripts
            found = structural_diff(script, again)
            assert found.verdict is not Verdict.DIFFERENT, (found, source)


def test_seeded_slips():
    caught, total = [], 0
    for case in VALID:
        rng, count = random.Random(case.source), scaled(2, 20) * (8 if case.source in KERNELS else 1)
        for source in dict.fromkeys(slip(case.source, rng) for _ in range(count)):
            verdict, found = real_tirx.run(source), errors(source)
            assert not (found and verdict.accepted), f"{found}\n{source}"
            caught += [] if verdict.accepted else [bool(found)]
            total += 1
    print(total, "slips")
    assert_misses(caught, scaled(2, 12))


def test_seeded_edits_give_its_paths_and_its_paths_lead_to_the_edits():
    outcomes = Counter()
    for source in KERNELS:
        rng, left = random.Random(source), analyze(source).scripts[-1]
        for change in dict.fromkeys(edit(source, rng) for _ in range(scaled(12, 100))):
            if (paths := real_tirx.first_difference(source, change.source)) is None:
                continue
            analysis = analyze(change.source)
            ours = structural_diff(left, analysis.scripts[-1])
            assert ours.verdict is not (Verdict.EQUAL if paths else Verdict.DIFFERENT), change.source
            outcomes[ours.verdict.value] += 1
            if paths:
                # The wheel goes one step further into a dtype.
                outcomes["the same paths"] += paths[1] in (str(ours.right), f"{ours.right}.dtype")
                (script,) = analysis.find_scripts(analysis.scripts[-1].name)
                found = script.locate(paths[1])
                outcomes["on the line"] += found.range.start.line <= change.line <= found.range.end.line
    print(dict(outcomes))
    assert outcomes["undecided"] < outcomes["different"] / 5
    assert min(outcomes["the same paths"], outcomes["on the line"]) > outcomes["different"] * 0.7
