"""What `previous` keeps, and that it changes nothing else."""

from random import Random

import pytest

from ir_parser.syntax import fragments
from ir_parser.syntax.logical_lines import Scanner
from ir_parser.syntax.text import Position, Range
from ir_parser.syntax.tree import parse
from support.effort import scaled
from support.syntax_trees import SAMPLE, assert_well_formed, functions, parsed, random_range, summary

TYPED = [
    *"()[]{}\"':,.=\\#@ \t\r\f\0é",
    *(
        '"""',
        "\n",
        "\n    ",
        "\n        ",
        "\r\n",
        "\ufeff",
        "\ud800",
        "T.",
        "x",
        "[n]",
        'f"{',
        " in ",
        " as ",
    ),
    *("def ", "class ", "if ", "else:", "try:", "except ", "match x:", "case ", "for ", "# ir-lsp: a"),
]


def test_a_chunk_that_moves_is_the_same_object():
    old = parsed("a = 1\ndef f():\n    T.\nb = 2\n")
    new = parsed("b = 2\n\n# new\ndef f():\n    T.\n\n\na = 1\n", old)
    assert new.chunks == old.chunks[::-1]
    assert [problem.range.start.line for problem in old.problems + new.problems] == [2, 4]


@pytest.mark.parametrize("inserted", ["x = 1", "A[i, ", "  x = 1", "for i in"])
def test_an_edit_in_one_method_keeps_the_others(inserted):
    old = parsed(SAMPLE)
    new = parsed(SAMPLE.replace("        while", f"        {inserted}\n        while"), old)
    first, second = old.chunks[-1].children.values()
    assert new.chunks[:-1] == old.chunks[:-1]
    assert list(new.chunks[-1].children.values())[1] is second
    assert new.shift(second) == old.shift(second) + 1
    assert first not in functions(new)


def test_of_two_equal_functions_the_untouched_one_keeps_its_fragment():
    method = "    def f():\n        a\n"
    old = parsed(f"class C:\n{method}{method}")
    new = parsed(f"class C:\n{method.replace('a', 'b')}{method}", old)
    assert functions(new)[1] is functions(old)[1]


def test_a_copy_of_an_inner_function_does_not_take_its_parent_apart():
    inner = "        def inner(): pass\n"
    old = parsed(f"class C:\n    def a(): pass\n    def b():\n{inner}")
    new = parsed(f"class C:\n    def a():\n{inner}    def b():\n{inner}", old)
    assert functions(new)[2:] == functions(old)[1:]
    assert_well_formed(new)


def test_an_edit_scans_only_the_chunks_around_it(monkeypatch):
    old = parsed(SAMPLE * 20)
    starts, chunk_end = [], Scanner.chunk_end
    monkeypatch.setattr(
        Scanner, "chunk_end", lambda self, start: starts.append(start) or chunk_end(self, start)
    )
    place = Position(SAMPLE.count("\n") * 10 + 16, 0)
    new = parse(old.text.replace(Range(place, place), "        A[i, \n"), old)
    assert len(new.problems) == 1
    assert len(starts) <= 3


@pytest.mark.parametrize("typed", ["2", "(2", '"', "2; a"])
def test_an_edit_in_a_long_chunk_keeps_the_other_statements(typed, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)
    source = "def f(a):\n    if a:\n        b = 1\n        c\n    for i in a:\n        d\n"
    old = parsed(source)
    (before,), (after,) = old.chunks[0].body, parsed(source.replace("1", typed), old).chunks[0].body
    assert after.args is before.args
    assert after.body[0].test is before.body[0].test
    assert after.body[0].body[-1] is before.body[0].body[-1]
    assert after.body[1] is before.body[1]


@pytest.mark.parametrize("long", [1, fragments.LONG])
@pytest.mark.parametrize("seed", range(scaled(4, 12)))
def test_any_sequence_of_edits_equals_a_fresh_parse(seed, long, monkeypatch):
    monkeypatch.setattr(fragments, "LONG", long)
    random = Random(seed)
    tree = parsed(SAMPLE)
    for _ in range(15):
        text = tree.text
        replaced = random_range(random, text, random.choice([0, 0, 0, 4]))
        if random.random() < 0.25:
            start, place = random.randrange(len(text.lines)), Position(replaced.start.line, 0)
            text = text.replace(Range(place, place), "".join(text.lines[start : start + 12]))
        else:
            text = text.replace(replaced, "".join(random.choices(TYPED, k=random.randint(0, 3))))
        tree = parse(text, tree)
        assert summary(tree) == summary(parsed(text.source))
        assert_well_formed(tree)
