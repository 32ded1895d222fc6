"""After any variable of a valid fixture is renamed, TVM parses structurally equal IR."""

import ast
import contextlib
import keyword
import random
import re
from collections import Counter

import pytest

from ir_lsp.features.navigation.rename import Refusal
from ir_parser import Position
from ir_parser.workspace.python_names.mentions import WORD
from oracles.renames import differences, fresh
from support.effort import sampled
from support.folders import EXAMPLES
from support.marked import MAIN, Files
from support.suites import CASES, WRAPPERS, Case, wrap

VALID = [case for case in CASES if case.valid and case.runnable]
VALID += [Case(path.name, path.read_text(encoding="utf-8")) for path in sorted(EXAMPLES.glob("*.py"))]


NAME = re.compile(r"(?<![\w.])(?!(?:T|Tx|R|I)\b)[^\W\d]\w*")
"""A member is reached from its definition."""
STANDARD_LINES = {line.strip() for wrapper in WRAPPERS.values() for line in wrapper.splitlines()}


def words(files):
    """Yield each word of the scripts, but for unused parameters of the standard functions."""
    text = files.analysis.text
    counts = Counter(WORD.findall(text.source))
    for (first, _), (last, _) in files.analysis.script_ranges:
        for line in range(first, last + 1):
            is_standard = text.line(line).strip() in STANDARD_LINES
            for word in NAME.finditer(text.line(line).partition("  # ")[0]):
                if not keyword.iskeyword(word[0]) and (counts[word[0]] > 1 or not is_standard):
                    yield word[0], Position(line, word.start())


def variables(files, refused):
    """Yield the name, a cursor, a new name and the sites for each variable. Add reasons to `refused`."""
    done = set()
    for old, cursor in words(files):
        try:
            renaming = cursor not in done and files.rename(new := fresh(len(done), old), cursor)
        except Refusal as refusal:
            refused.add(str(refusal))
            continue
        if renaming:
            done |= {span.start for name, span in files.places(renaming.locations) if name == MAIN}
            yield old, cursor, new, renaming.locations


def versions(files, refused, generator, tries):
    """Return the files as renaming leaves them."""
    found = list(variables(files, refused))
    defined = {
        node.name for node in ast.walk(ast.parse(files.texts[MAIN])) if isinstance(node, ast.FunctionDef)
    }
    functions = [each for each in found if each[0] in defined]
    others = [each for each in found if each not in functions]
    # Each gets a name of its own, so one parse shows any mention that was missed or misassigned.
    renamed = [
        {place: new for _, _, new, sites in group for place in files.places(sites)}
        for group in (others, functions)
    ]
    # A name that the file already uses must be refused, or else be harmless.
    for _, cursor, _, sites in generator.sample(others, min(len(others), tries)):
        with contextlib.suppress(Refusal):
            files.rename(taken := generator.choice(found)[0], cursor)
            renamed.append(dict.fromkeys(files.places(sites), taken))
    return [files.replaced(names) for names in renamed if names]


@pytest.mark.parametrize("case", sampled(VALID, 16), ids=lambda case: case.name)
def test_renaming_keeps_the_ir(case, tmp_path):
    files, refused = Files(tmp_path, {**case.files, MAIN: case.source}), set()
    generator = random.Random(case.name)
    renamed = versions(files, refused, generator, tries=int(generator.random() < 0.25))
    for version, problem in zip(renamed, differences(files.texts, renamed), strict=True):
        assert problem is None, version[MAIN]
    assert all(re.search("pytest passes it|two underscores", reason) for reason in refused), refused


def test_tvm_tells_a_wrong_renaming():
    def loops(outer, inner, indices):
        return {
            MAIN: wrap(
                f"for {outer} in range(8):\n    for {inner} in range(8):\n        A[{indices}] = 0.0\n"
            )
        }

    renamed = [loops("i", "k", "i, k"), loops("i", "k", "i, j"), loops("i", "i", "i, i")]
    right, missed, captured = differences(loops("i", "j", "i, j"), renamed)
    assert right is None
    assert "DiagnosticError" in missed
    assert "StructuralEqual" in captured
