"""After any variable of a valid fixture is renamed, TVM parses structurally equal IR."""

import ast
import contextlib
import random
import re

import pytest

from fixtures import CASES, EXAMPLES, Case
from ir_lsp.features.navigation.rename import Refusal
from ir_parser import Position
from navigation.marked import MAIN, Files
from navigation.oracle import differences, fresh

VALID = [case for case in CASES if case.valid and case.runnable]
VALID += [Case(path.name, path.read_text(encoding="utf-8")) for path in sorted(EXAMPLES.glob("*.py"))]


TAKEN_NAMES = 2


def variables(files):
    """Yield the name, a cursor, a new name and the sites for each variable of the scripts."""
    done = set()
    for (first, _), (last, _) in files.analysis.script_ranges:
        for line in range(first, last + 1):
            for word in re.finditer(r"[^\W\d]\w*", files.analysis.text.line(line)):
                cursor, new = Position(line, word.start()), fresh(len(done), word[0])
                if cursor not in done and (renaming := files.rename(new, cursor)):
                    done |= {span.start for name, span in files.places(renaming.sites) if name == MAIN}
                    yield word[0], cursor, new, renaming.sites


@pytest.mark.parametrize("case", VALID, ids=lambda case: case.name)
def test_renaming_keeps_the_ir(case, tmp_path):
    """A new name is never refused. One that the file already uses is refused, or else harmless."""
    files = Files(tmp_path, {**case.files, MAIN: case.source})
    found = list(variables(files))
    functions = [
        each for each in found if any(isinstance(site.mention.node, ast.FunctionDef) for site in each[3])
    ]
    others = [each for each in found if each not in functions]
    # Each gets a name of its own, so one parse shows any mention that was missed or misassigned.
    versions = [
        files.replaced({place: new for _, _, new, sites in group for place in files.places(sites)})
        for group in (others, functions)
    ]
    generator = random.Random(case.name)
    used = [each for each in others if len(each[3]) > 1]
    for _, cursor, _, sites in generator.sample(used, min(len(used), TAKEN_NAMES)):
        with contextlib.suppress(Refusal):
            files.rename(taken := generator.choice(found)[0], cursor)
            versions.append(files.replaced(dict.fromkeys(files.places(sites), taken)))
    for version, problem in zip(versions, differences(files.texts, versions), strict=True):
        assert problem is None, version[MAIN]
