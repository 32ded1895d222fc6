"""The real TIRx-lite judges the rules' examples, seeded slips and the catalog."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from ir_parser import Severity, analyze
from ir_parser.catalog import model
from ir_parser.catalog.installed.installation import load_installation
from ir_parser.workspace.language import RULES
from oracles.tools import TOOLS
from support.effort import scaled
from support.generators.slips import slip
from support.recall import assert_misses
from support.suites import CASES, LITE_IMPORTS

TRACER = TOOLS["tirx_lite"]


@pytest.mark.parametrize(
    "code", [code for code, rule in RULES.items() if rule.example.startswith(LITE_IMPORTS)]
)
def test_the_verdict_on_the_example_of_a_rule(code):
    verdict = TRACER.run(RULES[code].example)
    assert verdict.accepted == (RULES[code].severity is not Severity.ERROR), verdict.detail


def test_slips_get_an_error_only_if_tracing_rejects_them():
    rng, found = random.Random(0), []
    sources = [case.source for case in CASES if case.oracle == "tirx_lite" and case.valid and not case.files]
    for _ in range(scaled(60, 600)):
        source = slip(rng.choice(sources), rng)
        verdict, analysis = TRACER.run(source), analyze(source)
        errors = [item for item in analysis.diagnostics if item.severity is Severity.ERROR]
        assert analysis.failures == ()
        assert not (verdict.accepted and errors), source
        found += [] if verdict.accepted else [bool(errors)]
    assert_misses(found, scaled(1, 5))


@pytest.mark.long
def test_the_catalog_is_current():
    command = [TRACER.python, Path(model.__file__).with_name("extract"), "--package", "tirx_kernels"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(printed) == model.read_library("tirx_kernels")


@pytest.mark.long
def test_an_installation_gives_docstrings_and_sources():
    installation = load_installation(TRACER.python, "tirx_kernels")
    entry = installation.catalog.find("tirx_kernels.tirx_lite.local_scalar")
    assert installation.documentation(entry)
    assert installation.source(entry).path.parent.name == "tirx_lite"
