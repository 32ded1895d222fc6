"""On random pipelines, the simulator agrees with an explorer of every interleaving."""

from ir_parser import analyze
from oracles.interleavings import first_fault
from support.effort import scaled
from support.generators.pipelines import random_pipeline
from support.recall import assert_misses

PROGRAMS = scaled(60, 600)


def test_every_report_is_real_and_few_faults_are_missed():
    found = []
    for seed in range(PROGRAMS):
        pipeline = random_pipeline(seed)
        analysis = analyze(pipeline.source(), tvm_version="0.27")
        reports = [item.message for item in analysis.diagnostics if item.severity in ("error", "warning")]
        assert not analysis.failures, pipeline.source()
        if first_fault(pipeline.operations(), pipeline.counts):
            found.append(bool(reports))
        else:
            assert not reports, pipeline.source()
    assert PROGRAMS / 3 < len(found) < PROGRAMS * 4 / 5
    assert_misses(found, scaled(0, 0))
