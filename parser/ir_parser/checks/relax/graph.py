"""The parts of a Relax function. Its calls are flat, so this needs no general walk."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.ir.relax import If, Operand, RelaxFunction, SeqExpr, VarBinding

CALL_TIR = ("relax.call_tir", "relax.call_tir_with_grad", "relax.call_tir_inplace")


def bindings_in(body: SeqExpr) -> Iterator[VarBinding]:
    """Yield every binding, those of branches and of local functions too."""
    for block in body.blocks:
        for binding in block.bindings:
            yield binding
            for inner in bodies_of(binding.value):
                yield from bindings_in(inner)


def bodies_of(value: Operand) -> tuple[SeqExpr, ...]:
    if isinstance(value, If):
        return value.true_branch, value.false_branch
    return (value.body,) if isinstance(value, RelaxFunction) else ()
