"""Each operator against the real TVM, on generated calls."""

import random
from collections import Counter

import pytest

from oracles import relax_types
from support.effort import scaled
from support.generators import operator_calls
from support.generators.operator_recipes import RECIPES
from support.recall import assert_misses

_SHARERS = Counter(RECIPES.values())


@pytest.fixture(scope="module")
def verdicts():
    """Each operator's cases, with TVM's answer and ours. Operators with one recipe get fewer each."""
    return {
        name: [
            (case, relax_types.theirs(case), relax_types.ours(case))
            for case in operator_calls.generate(name, scaled(4, max(8, 40 // _SHARERS[recipe])))
        ]
        for name, recipe in RECIPES.items()
    }


@pytest.mark.parametrize("name", RECIPES)
def test_what_tvm_accepts_is_clean_and_has_its_type(verdicts, name):
    for case, (rejection, their_type, their_op), (errors, our_type, our_op) in verdicts[name]:
        if not rejection:
            assert errors == [], case
            assert relax_types.claims_hold(our_type, their_type), (str(case), our_type, their_type)
            assert our_op == their_op, case


@pytest.mark.parametrize("name", RECIPES)
def test_what_cannot_be_known_is_silent(verdicts, name):
    rng = random.Random(name)
    accepted = [(case, ty) for case, (rejection, ty, _), _ in verdicts[name] if not rejection]
    for case, their_type in accepted[: len(accepted) // 2 + 1]:
        obscured = operator_calls.obscured(case, rng)
        errors, our_type, _ = relax_types.ours(obscured)
        assert errors == [], obscured
        assert relax_types.claims_hold(our_type, their_type, may_exceed=True), (
            str(obscured),
            our_type,
            their_type,
        )


@pytest.mark.long
def test_every_recipe_gives_valid_calls(verdicts):
    never_valid = [name for name, rows in verdicts.items() if all(theirs[0] for _, theirs, _ in rows)]
    # It takes only distributed tensors, which need a module.
    assert never_valid == ["dist.redistribute"]


def test_most_of_what_tvm_rejects_is_reported(verdicts):
    caught = [bool(ours[0]) for rows in verdicts.values() for _, theirs, ours in rows if theirs[0]]
    assert len(caught) > scaled(150, 1000)
    assert_misses(caught, scaled(6, 41))


def test_types_are_as_precise_as_tvms(verdicts):
    exact = [ours[1] == theirs[1] for rows in verdicts.values() for _, theirs, ours in rows if not theirs[0]]
    assert_misses(exact, scaled(0, 5))
