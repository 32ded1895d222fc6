"""What the fuzzers found, and a short seeded run that keeps them in working order."""

import random
import signal

import pytest

from fuzz import damage
from fuzz.targets import TARGETS
from ir_parser.syntax.text import Text
from ir_parser.workspace import RULES, Workspace
from support.folders import EXAMPLES
from support.generators.edits import random_edit
from support.suites import IMPORTS
from support.syntax_trees import SAMPLE

SEEDS = {
    "repair": SAMPLE,
    "script": SAMPLE,
    "path": 'at <root>.functions[I.GlobalVar("main")].attrs["a\\n"].seq[<missing:2>] and <root>.body',
    "affine": "\n".join(rule.example for rule in RULES.values() if rule.language == "mlir"),
}


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_holds_on_damaged_text(name):
    rng, source = random.Random(0), SEEDS[name]
    for _ in range(20):
        TARGETS[name](random_edit(source, rng, range(len(source))))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the fuzzer's watchdog needs POSIX")
def test_the_examples_survive_damage(monkeypatch):
    monkeypatch.setattr(signal, "setitimer", lambda *_: None)
    for path in sorted(EXAMPLES.glob("*.py")):
        assert damage.try_file(path, EXAMPLES, path.read_text(encoding="utf-8"), random.Random(0))


def test_a_module_without_scripts_survives_edits_around_it():
    source = IMPORTS + "def host():\n    @I.ir_module\n    class Empty:\n        pass\n    a = 1\n"
    workspace = Workspace()
    for number in range(4):
        assert len(workspace.analyze(0, Text(f"{source}    b = {number}\n    c = 1\n")).scripts) == 1


def test_a_repaired_header_that_runs_on_below_its_function_is_not_taken_for_another():
    TARGETS["repair"]('def copy(\n    3: T.B        , 8), "flo"""copy(\n    A: T.B        , 8),at32"),')
