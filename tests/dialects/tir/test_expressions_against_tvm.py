"""Random expressions: an error only where TVM rejects one, and TVM's dtype where it accepts."""

import random

from ir_lsp.features.assistance.hover import hover
from ir_parser import Position, Severity, analyze
from oracles import real_tvm
from support.effort import scaled
from support.recall import assert_misses
from support.suites import wrap

ATOMS = [
    *("n", "m", "u", "x", "half", "flag", "B[n]", "A[0, n]") * 2,
    *("0", "1", "3", "-2", "40", "2**31", "0.5", "0.0", "True", "T.int64(2)", "T.uint8(7)", "T.bfloat16(1)"),
    *("T.Broadcast(x, 4)", "T.Ramp(n, 1, 4)", "T.Broadcast(n, 2)", "T.float8_e4m3fn(x)", "A[0]", "h", "B"),
]
INFIX = ["+", "-", "*", "/", "//", "%", "<<", ">>", "&", "|", "^", "<", ">=", "==", "!=", "and", "or"]
FORMS = [
    *(f"({{}} {operator} {{}})" for operator in INFIX),
    *(
        f"T.{name}({{}}, {{}})"
        for name in ("max", "floordiv", "truncmod", "ceildiv", "bitwise_and", "Add", "LT")
    ),
    *(
        f"T.{name}({{}})"
        for name in ("exp", "abs", "int32", "float16", "uint32", "likely", "bitwise_not", "isnan")
    ),
    *(
        "(-{})",
        "(~{})",
        "(not {})",
        "({} if {} else {})",
        "T.Select({}, {}, {})",
        "T.if_then_else({}, {}, {})",
    ),
    *(
        'T.Cast("int8", {})',
        'T.cast({}, "float32x4")',
        'T.reinterpret("uint32", {})',
        "B[{}]",
        "T.pow({}, {})",
    ),
]


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(ATOMS)
    form = rng.choice(FORMS)
    return form.format(*(expression(rng, depth - 1) for _ in range(form.count("{}"))))


def bound_type(names):
    return str(names["kernel"].body.seq[0].var.ty)


def compare(text):
    """Return whether TVM rejects the expression, and whether we do."""
    source = wrap(f"y: T.let = {text}\nT.evaluate(0)\nB[0] = 0\n")
    verdict, analysis = real_tvm.run(source, bound_type), analyze(source)
    assert analysis.failures == ()
    errors = [item.message for item in analysis.diagnostics if item.severity is Severity.ERROR]
    if verdict.accepted:
        assert errors == [], text
        shown = hover(analysis, Position(source.count("\n") - 3, 4)).code.partition(": ")[2]
        assert shown in ("", verdict.detail) or shown.startswith("handle"), text
    return not verdict.accepted, bool(errors)


def test_agreement():
    rng, trials = random.Random(0), scaled(60, 400)
    outcomes = [compare(expression(rng, rng.choice([1, 1, 2]))) for _ in range(trials)]
    caught = [ours for theirs, ours in outcomes if theirs]
    assert trials / 5 < len(caught) < trials * 4 / 5
    assert_misses(caught, scaled(1, 5))
