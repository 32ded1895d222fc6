"""Scripts that TVM itself ships or prints have no errors."""

import importlib.util
from pathlib import Path

import pytest

from ir_parser import Severity, analyze
from oracles import real_tvm
from support.effort import sampled
from support.suites import valid_programs

HEADER = "from __future__ import annotations\nfrom typing import TypeVar\nfrom tvm.tirx.layout import Axis\n"

SCHEDULED = """
import tvm
from tvm import s_tir, te, topi

def kernel(output, *inputs):
    return te.create_prim_func([*inputs, output])

n = te.var("n")
image, weights = te.placeholder((1, 8, 14, 14)), te.placeholder((16, 8, 3, 3))
a, b, rows = te.placeholder((64, 32), "float16"), te.placeholder((32, 48), "float16"), te.placeholder((n, 10))
convolution = kernel(topi.nn.conv2d_nchw(image, weights, 1, 1, 1), image, weights)
pooled = kernel(topi.nn.pool2d(image, (2, 2), (2, 2), (1, 1), (0, 0, 0, 0), "avg"), image)
softmax = kernel(topi.nn.softmax(rows), rows)
largest = kernel(topi.argmax(rows, axis=1), rows)
product = kernel(topi.matmul(a, b), a, b)

schedule = s_tir.Schedule(product)
block = schedule.get_child_blocks(schedule.get_sblock("root"))[0]
i, j, k = schedule.get_loops(block)
outer, inner = schedule.split(i, [None, 10])
schedule.bind(outer, "blockIdx.x")
schedule.bind(inner, "threadIdx.x")
schedule.compute_at(schedule.cache_read(block, 0, "shared"), outer)
schedule.vectorize(schedule.split(j, [None, 4])[1])
schedule.decompose_reduction(block, k)
tiled = schedule.mod

lower = s_tir.transform
passes = [lower.LowerInitBlock(), lower.PlanAndUpdateBufferAllocationLocation()]
passes += [lower.ConvertBlocksToOpaque(), lower.CompactBufferAllocation(), lower.LowerOpaqueBlock()]
passes += [tvm.tirx.transform.FlattenBuffer()]
lowered = tvm.transform.Sequential(passes)(tiled)
"""


def errors(analysis):
    assert analysis.failures == ()
    return [
        (item.range.start, item.message) for item in analysis.diagnostics if item.severity is Severity.ERROR
    ]


def printed(names):
    """Return each script of a file as TVM prints it, with its commented imports enabled."""
    scripts = [
        value.script()
        for value in names.values()
        if type(value).__name__ in ("PrimFunc", "IRModule", "Function")
    ]
    return [HEADER + text.replace("# from tvm", "from tvm") for text in scripts]


def check_printed(source):
    """Check each printed script that TVM can read back, and return how many there were."""
    verdict = real_tvm.run(source, printed)
    assert verdict.accepted, verdict.detail
    readable = [text for text in verdict.detail if real_tvm.run(text).accepted]
    for text in readable:
        analysis = analyze(text)
        assert (errors(analysis), len(analysis.scripts)) == ([], 1), text
    return len(readable)


@pytest.mark.long
def test_shipped_scripts():
    wheel = Path(importlib.util.find_spec("tvm").origin).parent
    paths = [path for path in sorted(wheel.rglob("*.py")) if "script" not in path.relative_to(wheel).parts]
    sources = {path: path.read_text(encoding="utf-8") for path in paths}
    analyses = {path: analyze(text, path=path) for path, text in sources.items() if "@T.prim_func" in text}
    assert {path: found for path, analysis in analyses.items() if (found := errors(analysis))} == {}
    assert sum(len(analysis.scripts) for analysis in analyses.values()) > 100


@pytest.mark.long
def test_printed_schedules():
    assert check_printed(SCHEDULED) >= 6


def test_printed_fixtures():
    programs = sampled(valid_programs(), 16)
    assert sum(map(check_printed, programs)) > len(programs) / 2
