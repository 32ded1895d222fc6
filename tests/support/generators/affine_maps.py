"""Seeded maps, sets and operations, both valid and broken."""

import re

TOKEN = re.compile(r"->|[%#!]?[\w.$]+|\S")
_NAMES = ("d0", "d1", "d2", "s0", "s1", "i", "j", "row_1", "a.b", "i32", "size", "min", "mod", "loc")
_CONSTANTS = (0, 1, 1, 2, 2, 3, 4, 4, 6, 8, 12, 16)
_STRAYS = (
    *"( ) [ ] < > , -> : + - * = ! / % ? floordiv ceildiv mod size min symbol".split(),  # noqa: SIM905
    *("d0", "s0", "k", "0", "7", "0x1F", "1.5", "%v", "9223372036854775808"),
)


def expression(rng, dimensions, symbols, depth):
    """Mostly affine, and rich in what cancels."""
    if depth == 0 or rng.random() < 0.12:
        names = dimensions * 2 + symbols
        return rng.choice(names) if names and rng.random() < 0.75 else str(rng.choice(_CONSTANTS))

    def inner(dimensions=dimensions, depth=depth - 1):
        text = expression(rng, dimensions, symbols, depth)
        return f"({text})" if " " in text and rng.random() < 0.85 else text

    left, roll = inner(), rng.random()
    if roll < 0.4:
        return f"{left} {rng.choice('+-')} {inner()}"
    if roll < 0.46:
        return f"-{left}"
    number = rng.choice(_CONSTANTS[1:]) * rng.choice((1, 1, 1, 1, 1, 1, -1))
    right = str(number) if rng.random() < 0.7 else inner([], rng.randrange(depth))
    if roll < 0.52:
        return f"{left} - ({left} floordiv {right}) * {right}"
    if roll < 0.55:
        return f"({left} floordiv {right}) * {right} + {left} mod {right}"
    if roll < 0.63:
        other = inner(depth=rng.randrange(depth))
        right = rng.choice((other, f"({other} - {other})", f"({other} + {right} - {other})"))
    operator = rng.choice(("*", "*", "floordiv", "ceildiv", "mod"))
    return f"{right} * {left}" if operator == "*" and rng.random() < 0.3 else f"{left} {operator} {right}"


def affine(rng, is_set=False):
    names = rng.sample(_NAMES, rng.randrange(1, 6))
    cut = rng.randrange(min(len(names), 3) + 1)
    dimensions, symbols = names[:cut], names[cut:][:2]
    head = f"({', '.join(dimensions)})" + (f"[{', '.join(symbols)}]" if symbols else "")

    def one():
        return expression(rng, dimensions, symbols, rng.randrange(5))

    if is_set:
        constraints = (
            f"{one()} {rng.choice(('>=', '<=', '=='))} {one()}" for _ in range(rng.randrange(1, 3))
        )
        return f"affine_set<{head} : ({', '.join(constraints)})>"
    return f"affine_map<{head} -> ({', '.join(one() for _ in range(rng.randrange(1, 3)))})>"


def broken(rng, text):
    """Drop, add, replace or swap one token after the keyword. The result may happen to be valid."""
    tokens = TOKEN.findall(text)
    at = rng.randrange(1, len(tokens) - 1)
    stray, pair = rng.choice(_STRAYS), tokens[at : at + 2]
    tokens[at : at + 2] = rng.choice((pair[1:], pair[:1], [stray, *pair], [stray, pair[1]], pair[::-1]))
    return " ".join(tokens)


def _sized(rng, dimensions, symbols, results, is_set=False):
    names = [f"d{n}" for n in range(dimensions)], [f"s{n}" for n in range(symbols)]
    head = f"({', '.join(names[0])})[{', '.join(names[1])}]"
    parts = [(names[0] or ["0"])[n % (dimensions or 1)] for n in range(results)]
    if is_set != (rng.random() < 0.04):
        return f"affine_set<{head} : ({', '.join(f'{part} >= 0' for part in parts)})>"
    return f"affine_map<{head} -> ({', '.join(parts)})>"


def _generic_form(rng, named, near, memref, rank):
    name, values, types, result = rng.choice(
        (
            ("apply", [], [], "index"),
            ("max", [], [], "index"),
            ("load", ["%a"], [memref], "f32"),
            ("store", ["%v", "%a"], ["f32", memref], "()"),
        )
    )
    applied = f"{{map = {named(_sized(rng, 1, 1, near(rank if values else 1)))}}}"
    count = near(2)
    operands, types = ", ".join(values + ["%n"] * count), ", ".join(types + ["index"] * count)
    return f'"affine.{name}"({operands}) {rng.choice((applied, f"<{applied}>"))} : ({types}) -> {result}'


def use(rng):
    """A function with one operation whose counts are right, or nearly."""
    aliases = []

    def near(number):
        return max(0, number + rng.choice((0, 0, 0, 0, 0, 0, 0, 0, 1, -1)))

    def named(text, sigil="#"):
        if rng.random() < 0.5:
            return text
        aliases.append(f"{sigil}alias{len(aliases)} = {text}\n")
        return named(f"{sigil}alias{len(aliases) - 1}", sigil)

    def values(number):
        return ", ".join(["%n"] * number)

    def applied(is_set=False):
        dimensions, symbols, results = rng.randrange(3), rng.randrange(3), rng.choice((0, 1, 1, 1, 1, 2))
        moved = rng.choice((0, 0, 0, 0, 1)) if symbols else 0
        operands = f"({values(near(dimensions) + moved)})[{values(near(symbols - moved))}]"
        return named(_sized(rng, dimensions, symbols, results, is_set)) + operands.removesuffix("[]")

    def bound(keyword):
        return rng.choice(("", "", f"{keyword} ", f"{keyword} ", "max ")) + rng.choice(("4", "%n", applied()))

    rank, kind = rng.randrange(4), rng.randrange(7)
    layout = f", {named(_sized(rng, near(rank), 0, 1))}{rng.choice(('', ', 1'))}" if kind == 0 else ""
    memref = named(f"memref<{'?x' * rank}f32{layout}>", "!")
    if kind <= 1:
        indices = (expression(rng, ["%i", "%j"], ["symbol(%n)"], 2) for _ in range(near(rank)))
        operation = f"affine.{rng.choice(('load', 'store %v,'))} %a[{', '.join(indices)}] : {memref}"
    elif kind == 2:
        operation = f"affine.{rng.choice(('apply', 'min', 'max'))} {applied()}"
    elif kind == 3:
        operation = f"affine.for %k = {bound('max')} to {bound('min')} {{\n}}"
    elif kind == 4:
        operation = f"affine.if {applied(is_set=True)} {{\n}}"
    elif kind == 5:
        operation = _generic_form(rng, named, near, memref, rank)
    else:
        results = (0, rank, rank, rank)[: near(3)]
        maps = ", ".join(named(_sized(rng, near(rank), near(0), max(near(n), n - 1))) for n in results)
        loops = named("[" + ", ".join(['"parallel"'] * rank) + "]")
        traits = named(f"{{indexing_maps = {named(f'[{maps}]')},\n iterator_types = {loops}}}")
        operation = (
            f"linalg.generic {traits}\n ins(%v, %a : f32, {memref}) outs(%a : {memref}) {{\n"
            "^bb0(%x: f32, %y: f32, %z: f32):\nlinalg.yield %x : f32\n}"
        )
    arguments = f"%a: {memref}, %v: f32, %i: index, %j: index, %n: index"
    return f"{''.join(aliases)}func.func @f({arguments}) {{\n{operation}\nreturn\n}}"
