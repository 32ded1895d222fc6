"""Seeded edits that TVM accepts: its path must lead to the edit, and our diff must agree with its verdict."""

import random
from collections import Counter
from typing import NamedTuple

import pytest

from ir_parser import Comparison, Script, Verdict, analyze, structural_diff
from oracles import structural_equality
from support.effort import scaled
from support.folders import EXAMPLES
from support.generators.meaning_edits import Edit, edit
from support.programs import ALL

PROGRAMS = [
    *ALL,
    *((EXAMPLES / name).read_text(encoding="utf-8") for name in ("matmul.py", "mlp.py")),
]
EDITS_EACH = scaled(8, 80)


class Trial(NamedTuple):
    edit: Edit
    theirs: structural_equality.Answer
    ours: Comparison
    scripts: tuple[Script, Script]


@pytest.fixture(scope="module")
def trials():
    found = []
    for seed, source in enumerate(PROGRAMS):
        rng, original = random.Random(seed), analyze(source)
        for change in dict.fromkeys(edit(source, rng) for _ in range(EDITS_EACH)):
            for answer in structural_equality.compare(source, change.source) or ():
                left, right = (
                    side.find_scripts(answer.name)[0] for side in (original, analyze(change.source))
                )
                if change.line < 0 or right.range.start.line <= change.line <= right.range.end.line:
                    found.append(Trial(change, answer, structural_diff(left.root, right.root), (left, right)))
    return found


def test_the_diff_agrees_with_tvm(trials, record_testsuite_property):
    counts = Counter((trial.theirs.message is None, trial.ours.verdict) for trial in trials)
    agreed = counts[True, Verdict.EQUAL] + counts[False, Verdict.DIFFERENT]
    undecided = counts[True, Verdict.UNDECIDED] + counts[False, Verdict.UNDECIDED]
    summary = f"{len(trials)} pairs, {undecided} undecided, {agreed} of the rest as TVM says"
    record_testsuite_property("structural diff", summary)
    print(summary)
    assert min(counts[True, Verdict.EQUAL], counts[False, Verdict.DIFFERENT]) > EDITS_EACH / 2
    assert agreed == len(trials), summary


def test_the_path_in_tvm_s_message_leads_to_the_source(trials):
    """TVM's first difference is the edit, or something that follows from it, for which it has a span."""
    outcomes = Counter()
    for change, answer, _, scripts in (trial for trial in trials if trial.theirs.message):
        _, found = (script.locate(path) for script, path in zip(scripts, answer.paths, strict=True))
        (line, start), (last, end) = found.range
        if line <= change.line <= last:
            overlaps = line < last or (start <= change.columns.stop and change.columns.start <= end)
            outcomes["at the edit" if overlaps else "on its line"] += 1
        elif found.node.span.origin.call:
            # TVM's span is the call, and ours is the line that it expands to.
            spanned = change.source.split("\n")[answer.lines[0] - 1 : answer.lines[1]]
            assert found.node.span.outermost.text() in "".join(spanned), answer.paths
            outcomes["in a macro"] += 1
        elif not found.exact:
            outcomes["at the ancestor of what has no source"] += 1
        else:
            assert not answer.lines or answer.lines[0] <= line + 1 <= answer.lines[1], answer.paths
            outcomes["at a consequence" if answer.lines else "unconfirmed"] += 1
    print(dict(outcomes))
    assert outcomes["at the edit"] > 0.5 * outcomes.total(), outcomes
    assert outcomes["unconfirmed"] <= 1, outcomes
