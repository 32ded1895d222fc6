"""The matcher for `T.ptx`, by example and against the wheel."""

import random
from functools import reduce

import pytest

from ir_parser.catalog.model import load

table = load("0.27").ptx


def test_attributes_and_text_name_the_same_instruction():
    matches = [
        table.resolve(["ld", "f32", "shared__cta"]),
        table.resolve_text("ld.shared::cta.f32"),
        table.resolve_text("ld.shared::cta").attribute("f32"),
    ]
    assert {(match.bad, match.name, match.forms) for match in matches} == {
        (None, "ld.shared::cta.f32", ("(d, addr)",))
    }


def test_a_bad_token_comes_with_the_spellings_valid_in_its_place():
    attributes, text = table.resolve(["ld", "globl", "f32"]), table.resolve_text("ld.globl.f32")
    assert (attributes.bad, text.bad) == (1, 1)
    assert {"global_", "shared__cta"} <= set(attributes.expected)
    assert {"global", "shared::cta"} <= set(text.expected)


def test_a_slot_is_filled_once():
    assert table.resolve(["ld", "global_", "local"]).bad == 2


def test_completion_offers_only_what_python_can_spell():
    assert {"and_", "ld", "addr"} <= set(table.resolve([]).expected)
    assert "32x32b" in table.resolve_text("tcgen05.ld").expected
    assert "32x32b" not in table.resolve(["tcgen05", "ld"]).expected


@pytest.mark.parametrize("helper", ["SINK", "addr", "pred"])
def test_helpers_are_attributes_but_not_instructions(helper):
    match = table.resolve([helper])
    assert (match.bad, match.helper, match.call_problem(2, ["base"])) == (None, helper, None)
    assert table.resolve_text(helper).bad == 0


@pytest.mark.parametrize(
    ("text", "positional", "keywords", "problem"),
    [
        ("ld.global.v4.f32", 5, ["pred"], None),
        ("ld.global.v4.f32", 2, [], "`ld.global.v4.f32` takes 5 operands, but got 2: expected (d[4], addr)"),
        ("ld.global.f32", 2, ["mask"], "has no keyword `mask`; it takes only `pred` or `preserve_dst`"),
        ("div.f32", 3, [], "`div.f32` lacks its mode modifier (`.approx`, `.full`, `.rn`, `.rz`,"),
        ("nonsense", 0, [], None),
    ],
)
def test_call_problems(text, positional, keywords, problem):
    found = table.resolve_text(text).call_problem(positional, keywords)
    assert found is None if problem is None else problem in found


@pytest.fixture(scope="module")
def wheel():
    return pytest.importorskip("tvm.backend.cuda.ptx.table"), pytest.importorskip("tvm.script.tirx").ptx


def random_instructions(entries):
    """Several spellings of every entry: complete, shuffled, and now and then with a stray token."""
    generator = random.Random(27)
    strays = sorted({token for entry in entries for slot in entry.slots for token in slot.choices})
    for entry in entries * 6:
        slots = [slot for slot in entry.slots if generator.random() < (0.3 if slot.optional else 0.95)]
        tokens = [generator.choice(slot.choices) for slot in slots]
        if generator.random() < 0.3:
            tokens.append(generator.choice([*generator.sample(strays, 3), "", "_x", "global_"]))
        if generator.random() < 0.3:
            generator.shuffle(tokens)
        yield [entry.family, *tokens]


def first_failure(follow, tokens):
    for count in range(len(tokens)):
        try:
            follow(tokens[: count + 1])
        except (AttributeError, KeyError):
            return count
    return None


@pytest.mark.long
def test_tokens_are_rejected_exactly_where_tvm_rejects_them(wheel):
    source, ptx = wheel
    for tokens in random_instructions(list(source.TABLE.values())):
        attributes = [source.escape_token(token) for token in tokens]
        bad = first_failure(lambda prefix: reduce(getattr, prefix, ptx), attributes)
        assert table.resolve(attributes).bad == bad, attributes
        text = ".".join(tokens)
        rejected = first_failure(lambda whole: ptx[whole[0]], [text]) is not None
        assert (table.resolve_text(text).bad is not None) == rejected, text


def test_operand_counts_that_tvm_takes_are_never_a_problem(wheel):
    source, ptx = wheel
    legal = caught = 0
    for tokens in random_instructions(list(source.TABLE.values())):
        attributes = [source.escape_token(token) for token in tokens]
        match = table.resolve(attributes)
        for entry, filled in reduce(getattr, attributes, ptx)._cands if match.bad is None else ():
            modifiers = source.mods(entry, filled)
            complete = all(modifiers[slot.name] or slot.optional for slot in entry.slots)
            if complete and not (entry.check and entry.check(modifiers)):
                count = sum(width for _, _, width in source.operand_layout(entry, modifiers))
                assert match.call_problem(count, ()) is None, attributes
                legal += 1
                caught += match.call_problem(count + 1000, ()) is not None
    assert caught == legal > 1000
