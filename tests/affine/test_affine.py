"""Simplification keeps the value of an expression, and sees what shapes need it to see."""

import ast
import operator
import random

import pytest

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.linear import constant_difference
from ir_parser.affine.polynomial import differ
from ir_parser.affine.substitute import simplify, substitute
from ir_parser.ir.expr import Binary, IntImm, Opaque, Select, Var
from ir_parser.ir.printer import show
from ir_parser.ir.types import INT64

VARIABLES = {name: Var(None, INT64, name) for name in "nmk"}
OPERATORS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": min,
    "Max": max,
}


def parse(text):
    def convert(node):
        if isinstance(node, ast.BinOp):
            name = type(node.op).__name__
            op = {"Mult": "Mul", "Mod": "FloorMod"}.get(name, name)
            return Binary(None, INT64, op, convert(node.left), convert(node.right))
        return VARIABLES[node.id] if isinstance(node, ast.Name) else IntImm(None, INT64, node.value)

    return convert(ast.parse(text, mode="eval").body)


def evaluate(expr, point):
    if isinstance(expr, Binary):
        return OPERATORS[expr.op](evaluate(expr.a, point), evaluate(expr.b, point))
    return point[expr.name] if isinstance(expr, Var) else expr.value


def generate(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice([*VARIABLES.values(), *(IntImm(None, INT64, rng.randint(-4, 8)) for _ in range(3))])
    return Binary(None, INT64, rng.choice([*OPERATORS]), generate(rng, depth - 1), generate(rng, depth - 1))


def test_simplification_keeps_values():
    rng, compared = random.Random(0), 0
    for _ in range(3000):
        expr, other = generate(rng, 4), generate(rng, 1)
        point = {name: rng.randint(-9, 20) for name in VARIABLES}
        try:
            value, other_value = evaluate(expr, point), evaluate(other, point)
        except ZeroDivisionError:
            continue
        assert value != other_value or not differ(to_integer(expr), to_integer(other))
        if not isinstance(simple := simplify(expr), Opaque):
            assert evaluate(simple, point) == value
            compared += 1
    assert compared > 2000


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("n * 4 // 4", "n"),
        ("n * m * 4 // (n * 8)", "m // 2"),
        ("(n - 1) // 2 + 1", "(n + 1) // 2"),
        ("((n + 1) // 2 + 1) // 2", "(n + 3) // 4"),
        ("(n * 4 + 1) % 2", "1"),
        ("3 + m - n + m", "m * 2 + 3 - n"),
    ],
)
def test_display(text, shown):
    assert show(simplify(parse(text))) == shown


@pytest.mark.parametrize(
    ("a", "b", "difference"),
    [("n * 4 + 4", "4 * n", 4), ("(n + 1) * m", "m * n + m", 0), ("n", "m", None), ("n // 2 * 2", "n", None)],
)
def test_constant_difference(a, b, difference):
    assert constant_difference(parse(a), parse(b)) == difference


def test_variables_are_replaced_at_once():
    n, m, _ = VARIABLES.values()
    assert show(substitute(parse("n * 2 + m"), {n: parse("m + 1"), m: n})) == "m * 2 + n + 2"


def test_a_replaced_variable_does_not_survive_in_what_cannot_be_rebuilt():
    n, m, k = VARIABLES.values()
    assert isinstance(substitute(Select(None, INT64, k, n, k), {n: m}), Opaque)


@pytest.mark.parametrize("op", OPERATORS)
def test_shared_operands_do_not_make_the_work_exponential(op):
    expr = parse("n + m + 1")
    for _ in range(5000):
        expr = Binary(None, INT64, op, expr, Binary(None, INT64, "Add", expr, VARIABLES["k"]))
    simplify(expr)
    substitute(expr, {VARIABLES["n"]: VARIABLES["m"]})
