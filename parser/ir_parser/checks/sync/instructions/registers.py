"""Instructions that only compute. Those on integers are restated as the IR's own expressions."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from itertools import chain, repeat

from ir_parser.checks.sync.instructions.operation import Effect, Invocation
from ir_parser.checks.sync.program.arithmetic import Term, apply, binary, select
from ir_parser.checks.sync.program.functions import FUNCTIONS, SHUFFLES, Function
from ir_parser.ir.expr import Expr
from ir_parser.ir.node import Node
from ir_parser.ir.types import DType

_INTEGER = re.compile(r"([bsu])(8|16|32|64)")
_COMPARISONS = {"eq": "EQ", "ne": "NE", "lt": "LT", "le": "LE", "gt": "GT", "ge": "GE"}
_WHOLE_WARP = (0x1F, 0)
"""The last operand of a shuffle that is not cut into segments."""


def _dtype(operation: Invocation) -> DType | None:
    """Return the integer type of the operands, which is the last modifier."""
    found = _INTEGER.fullmatch(operation.modifiers[-1])
    return found and DType("int" if found[1] == "s" else "uint", int(found[2]))


def _typed(operation: Invocation, node: Node | None) -> Term:
    expressions, dtype = operation.kernel.expressions, _dtype(operation)
    return expressions.fitted(expressions.term(node), dtype) if dtype else None


def unknown(operation: Invocation) -> None:
    is_collective = operation.has("sync")
    if is_collective:
        operation.kernel.outline.converge()
    operation.give_unknown(None if is_collective else operation.inputs)


def _giving(operation: Invocation, *terms: Callable[[], Term]) -> None:
    """Assign a term to each of the first outputs. Any further output is unknown."""
    expressions, is_collective = operation.kernel.expressions, operation.has("sync")
    if is_collective:
        operation.kernel.outline.converge()
    for output, term in zip(operation.outputs, chain(terms, repeat(type(None))), strict=False):
        dtype = output.dtype if isinstance(output, Expr) else None
        fitted = partial(lambda term, dtype: expressions.fitted(term(), dtype), term, dtype)
        operation.give(output, fitted, None if is_collective else operation.inputs)


def operator(op: str) -> Effect:
    def effect(operation: Invocation) -> None:
        if operation.has("hi", "wide", "sat", "cc", "relu"):
            unknown(operation)
            return
        a, b = (partial(_typed, operation, operation.get(name)) for name in "ab")
        _giving(operation, lambda: binary(op, _dtype(operation), a(), b()))

    return effect


def move(operation: Invocation) -> None:
    """`mov`, which may also pack several registers into one, or unpack one."""
    sources, outputs, dtype = operation.all("a"), operation.outputs, _dtype(operation)
    bits = dtype.bits // max(len(sources), len(outputs), 1) if dtype else 0
    expressions, part = operation.kernel.expressions, DType("uint", bits)

    def packed() -> Term:
        whole: Term = 0
        for at, source in enumerate(sources):
            shifted = binary("LShift", None, expressions.fitted(expressions.term(source), part), at * bits)
            whole = binary("BitwiseOr", None, whole, shifted)
        return whole if dtype else None

    def unpacked(at: int) -> Term:
        return binary("RShift", dtype, packed_source(), at * bits)

    packed_source = partial(_typed, operation, operation.get("a"))
    _giving(
        operation, *([packed] if len(outputs) == 1 else [partial(unpacked, at) for at in range(len(outputs))])
    )


def convert(operation: Invocation) -> None:
    """`cvt` between integers, and `cvta` between kinds of address, which are the same number here."""
    is_plain = operation.has("cvta") or all(map(_INTEGER.fullmatch, operation.modifiers[3:]))
    _giving(operation, partial(_typed, operation, operation.get("a", "ptr") if is_plain else None))


def map_address(operation: Invocation) -> None:
    _giving(operation, lambda: FUNCTIONS["tirx.ptx.mapa"](operation.term("a"), operation.term("b")))


def compare(operation: Invocation) -> None:
    op = next((_COMPARISONS[word] for word in operation.modifiers if word in _COMPARISONS), "")
    a, b = (partial(_typed, operation, None if operation.get("c") else operation.get(name)) for name in "ab")
    _giving(operation, lambda: binary(op, _dtype(operation), a(), b()))


def choose(operation: Invocation) -> None:
    _giving(operation, lambda: select(operation.term("c"), operation.term("a"), operation.term("b")))


def elect(operation: Invocation) -> None:
    _giving(operation, type(None), FUNCTIONS["tirx.cuda.elect_sync"])


def shuffle(operation: Invocation) -> None:
    function = next(SHUFFLES[word] for word in operation.modifiers if word in SHUFFLES)

    def result() -> Term:
        width = 32 if operation.term("c") in _WHOLE_WARP else None
        return function(None, operation.term("a"), operation.term("b"), width)

    _giving(operation, result)


def on_words(function: Function) -> Effect:
    """Return the effect of an instruction that applies a function to an unsigned word, or to a predicate."""

    def effect(operation: Invocation) -> None:
        is_plain = operation.modifiers[-1] in ("b32", "u32") and not operation.has("shiftamt")
        _giving(operation, lambda: function(_typed(operation, operation.get("a"))) if is_plain else None)

    return effect


def query_cancel(operation: Invocation) -> None:
    """Decode the answer to `try_cancel`."""
    response = partial(operation.term, "response")
    if operation.has("is_canceled"):
        _giving(operation, lambda: binary("NE", None, response(), 0))
    elif (
        operation.has("get_first_ctaid::x")
        and len(operation.kernel.launch.extents.get(("kernel", "cta"), ())) == 1
    ):
        _giving(operation, lambda: apply(lambda answer: answer - 1, response()))
    else:
        _giving(operation)
