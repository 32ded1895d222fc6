"""An edit checks what it changed, and no input makes the checks run long."""

import gc
import random
import subprocess
import sys

import pytest

from ir_parser import Position, Range, Text, analyze
from ir_parser.checks.tir import function
from ir_parser.ir.stmt import For
from ir_parser.syntax import fragments
from ir_parser.workspace import Workspace
from support.effort import scaled
from support.folders import EXAMPLES
from support.fresh import follow_edits
from support.suites import CASES, wrap

LONG = wrap("for i in range(8):\n" + "".join(f"    B[i] += B[(i + {n}) % 8]\n" for n in range(100)), "s_tir")


def edited(text, old, new):
    line = next(number for number, each in enumerate(text.source.split("\n")) if old in each)
    start = text.line(line).index(old)
    return text.replace(Range(Position(line, start), Position(line, start + len(old))), new)


def test_an_edit_checks_only_its_statement(monkeypatch):
    workspace, text, checked = Workspace(), Text(LONG), []
    assert not workspace.analyze(0, text).diagnostics
    check = function.out_of_bounds
    monkeypatch.setattr(function, "out_of_bounds", lambda *given: checked.append(given[0]) or check(*given))
    (warning,) = workspace.analyze(0, edited(text, "(i + 50) % 8", "(i + 50) % 9")).diagnostics
    assert warning.code == "out-of-bounds"
    assert {access.span.text() for access in checked} == {"B[i]", "B[(i + 50) % 9]"}


def test_old_versions_of_a_function_are_let_go():
    def loops():
        gc.collect()
        return sum(isinstance(item, For) for item in gc.get_objects())

    workspace, text, counts = Workspace(), Text(LONG), []
    for number in range(8):
        text = edited(text, f"(i + {number * 10})", f"(i + {number} + 1)")
        workspace.analyze(0, text)
        counts += [loops()] if number in (2, 7) else []
    assert counts[0] == counts[1]


@pytest.mark.parametrize("seed", range(scaled(1, 4)))
def test_edits_give_the_warnings_of_a_fresh_analysis(seed, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    for case in random.Random(seed).sample(
        [case for case in CASES if case.name.startswith(("bugs/", "gpu/"))], 8
    ):
        follow_edits(seed, case.source)


def test_kernels_that_the_compiler_synchronises_need_no_numpy():
    plain = [path for path in EXAMPLES.rglob("*.py") if "device_entry" not in path.read_text()]
    assert len(plain) >= 3
    program = (
        "import sys, pathlib, ir_parser\n"
        "for path in map(pathlib.Path, sys.argv[1:]):\n"
        "    ir_parser.analyze(path.read_text()).diagnostics\n"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, *plain], check=False).returncode == 0


@pytest.mark.parametrize(
    "body",
    [
        "for i, j, k in T.grid(2**31 - 1, 2**31 - 1, 2**31 - 1):\n    B[(i * j - k * k) % 8] = 0\n",
        "for _ in T.grid(*[1] * 3000):\n    B[0] = 0\n",
        "".join('T.attr(0, "key", 0)\n' for _ in range(120)) + "B[0] = 0\n",
        "for i in range(8):\n    a = i\n" + "    a = (a * a + a) % 8\n" * 200 + "    B[a] += 0\n",
        "for i in range(8):\n    B[0] += " + " + ".join(["B[i]"] * 300) + "\n",
        "for i in range(8):\n    if "
        + " and ".join(f"i != {n}" for n in range(150))
        + ":\n        B[i] += 1\n",
    ],
    ids=["extents", "loops", "attributes", "squares", "terms", "guards"],
)
@pytest.mark.long
def test_extreme_code_is_passed_over_in_silence(body):
    analysis = analyze(wrap(body, "s_tir"))
    assert not analysis.failures
    assert not [item for item in analysis.diagnostics if item.severity == "warning" and item.code != "limit"]
