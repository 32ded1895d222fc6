"""Markers for automatic differentiation, and the gradients that it emits."""

from __future__ import annotations

from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import expression
from ir_parser.dialects.relax.operators.settings import integer, integer_list, optional
from ir_parser.ir.relax_types import RelaxType

_MARKERS = {
    "grad.no_grad": "Stops the gradient from flowing through a value.",
    "grad.start_checkpoint": "Starts a stretch that the backward pass computes again rather than stores.",
    "grad.end_checkpoint": "Ends a stretch that the backward pass computes again rather than stores.",
}
_POOLS = {
    "grad.max_pool2d_backward": "The gradient of `R.nn.max_pool2d` with respect to its data.",
    "grad.avg_pool2d_backward": "The gradient of `R.nn.avg_pool2d` with respect to its data.",
}
_LOSS = {"grad.nll_loss_backward": "The gradient of `R.nn.nll_loss` with respect to its predictions."}
_TAKE = {"grad.take_backward": "The gradient of `R.take` with respect to its data."}
_WINDOW = dict.fromkeys(["pool_size", "strides", "padding", "dilation"], integer_list)


@family(_MARKERS, expression)
def _marker(site: OperatorCall, x: RelaxType | None) -> Result:
    return x


@family(_POOLS, expression, expression, **_WINDOW)
@family(_LOSS, *[expression] * 3, optional(expression))
@family(_TAKE, *[expression] * 3, axis=optional(integer))
def _backward(
    site: OperatorCall, gradient: RelaxType | None, x: RelaxType | None, *_: RelaxType | None
) -> Result:
    return x
