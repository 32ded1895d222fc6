"""Random PTX instructions and operands: an error only where TVM rejects one, and for most that it does."""

import random

from ir_parser import analyze
from ir_parser.catalog.model import load
from oracles import real_tvm
from support.effort import scaled
from support.recall import assert_misses
from support.suites import IMPORTS, mistakes

DTYPES = ["uint16", "uint32", "int32", "uint64", "float16", "float32", "float64"]
TRIALS = scaled(60, 400)
HEADER = (
    IMPORTS
    + "@T.prim_func\ndef f(G: T.Buffer((8,)), n: T.uint32):\n"
    + "    S = T.alloc_shared((8,))\n"
    + "".join(f"    {dtype}: T.{dtype}\n" for dtype in DTYPES)
)
ODD_OPERANDS = [*DTYPES, "n", "n > 0", "1", "0.5", "G.ptr_to([0])", "S.ptr_to([0])"]
PLAUSIBLE = {"address": "G.ptr_to([0])", "pointer": "G.ptr_to([0])", "immediate": "1", "predicate": "n > 0"}


def instruction(rng):
    table = load("0.27").ptx
    form = rng.choice(table.candidates(rng.choice(sorted(table.families))))
    for slot in form.slots:
        if not slot.optional or rng.random() < 0.25:
            form = form.take(rng.choice(slot.choices)) or form
    operands = []
    for _, width, accepted in form.operands:
        kind, *words = (form.decide(accepted) or "value uint32").split()
        fitting = "uint32" if {"shared", "tmem"} & {*words} else PLAUSIBLE.get(kind) or words[0]
        for _ in range(form.decide(width) or 0):
            is_odd = rng.random() < 0.08 or (fitting not in ODD_OPERANDS)
            operands.append(rng.choice(ODD_OPERANDS) if is_odd else fitting)
    name = ".".join([form.mnemonic.replace(".", "_"), *filter(None, form.modifiers)])
    return f'T.ptx["{name}"]({", ".join(operands)})'


def test_agreement():
    rng, caught = random.Random(0), []
    for _ in range(TRIALS):
        source = f"{HEADER}    {instruction(rng)}\n"
        analysis = analyze(source)
        assert analysis.failures == (), source
        if real_tvm.run(source).accepted:
            assert mistakes(analysis) == [], source
        else:
            caught.append(bool(mistakes(analysis)))
    assert TRIALS / 5 < len(caught) < TRIALS * 4 / 5
    assert_misses(caught, scaled(4, 10))
