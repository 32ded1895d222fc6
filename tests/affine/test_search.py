"""Intervals and the search agree with trying every point."""

import random
from itertools import product

import pytest

from ir_parser.affine.constraints import conjuncts, equal
from ir_parser.affine.digits import determined, fill
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval, narrowed
from ir_parser.affine.polynomial import OPERATORS, is_known, replaced, variable
from ir_parser.affine.search import NoPoint, search

NAMES = "xyz"
x, y, z = map(variable, NAMES)


def value(rng, depth=3):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([x, y, z, rng.randint(-9, 9)])
    head = rng.choice([*OPERATORS, "Add", "Add", "Sub", "FloorDiv", "FloorMod"])
    if head in ("FloorDiv", "FloorMod", "Mul") and rng.random() < 0.8:
        return OPERATORS[head](value(rng, depth - 1), rng.choice([-3, 2, 3, 4, 8]))
    if head in ("FloorDiv", "FloorMod"):
        return OPERATORS[head](value(rng, depth - 1), x + 5)
    if head == "PowerOfTwo":
        return OPERATORS[head](x + 4)
    return OPERATORS[head](*(value(rng, depth - 1) for _ in range(3 if head == "Select" else 2)))


def points(box):
    return [
        dict(zip(box, point, strict=True)) for point in product(*(range(a, b + 1) for a, b in box.values()))
    ]


def problems(count):
    for rng in map(random.Random, range(count)):
        box = {name: (low, low + rng.randint(0, 5)) for name in NAMES for low in [rng.randint(-4, 3)]}
        yield box, [margin for margin in (value(rng), value(rng)) if is_known(margin)]


def test_bounds_hold_at_every_point():
    for box, margins in problems(150):
        smaller = narrowed(box, margins)
        for point in points(box):
            values = [evaluate(margin, point) for margin in margins]
            for margin, found in zip(margins, values, strict=True):
                low, high = interval(margin, box)
                assert low <= found <= high
                assert (found >= 0) == all(evaluate(part, point) >= 0 for part in conjuncts(margin))
            if min(values) >= 0:
                assert all(smaller[name][0] <= point[name] <= smaller[name][1] for name in NAMES)
        assert replaced(margins[0], point) == values[0]


@pytest.mark.parametrize("last", [False, True])
def test_a_small_box_is_always_decided(last):
    for box, margins in problems(300):
        margins = [equal(margins[0], 1), *margins[1:]]
        solutions = [
            point for point in points(box) if all(evaluate(margin, point) >= 0 for margin in margins)
        ]
        found = search(box, margins, last=last)
        assert found in solutions if solutions else found is NoPoint.IMPOSSIBLE


def test_a_huge_box_costs_no_more():
    box = dict.fromkeys(NAMES, (0, 10**9))
    assert search(box, [equal(x * 1000003 + y, 10**14), 1000002 - y]) == {"x": 99999700, "y": 900, "z": 0}
    assert search(box, [equal(x * x - y * y * 2, 0), y - 1]) is NoPoint.UNDECIDED


def test_determined_variables_are_so():
    for box, values in problems(300):
        known, seen = sorted(determined(values, box, set())), {}
        for point in points(box):
            agreed = [point[name] for name in known]
            assert seen.setdefault(tuple(evaluate(item, point) for item in values), agreed) == agreed


def test_numerals():
    box = {"x": (0, 99), "y": (0, 7), "z": (0, 8)}
    quotient, remainder = OPERATORS["FloorDiv"], OPERATORS["FloorMod"]
    assert determined([x * 8 + y], box, set()) == {"x", "y"}
    assert determined([x * 8 + z], box, set()) == set()
    assert determined([quotient(x, 20), quotient(remainder(x, 20), 5), remainder(x, 5)], box, set()) == {"x"}
    assert determined([quotient(x, 20), remainder(x, 5)], box, set()) == set()
    assert fill([x * 8 + y, z], box)
    assert not fill([x * 9 + y], box)
    assert not fill([x, x], box)
