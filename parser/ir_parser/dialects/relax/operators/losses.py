"""Loss functions."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import optional
from ir_parser.dialects.relax.operators.tensor import Tensor, replaced


@family(
    {"nn.cross_entropy_with_logits": "The cross entropy of log-probabilities and labels."}, tensor, tensor
)
def _cross_entropy(site: OperatorCall, predictions: Tensor, labels: Tensor) -> Result:
    dtype = require.arithmetic_dtype(predictions, labels)
    require.same_rank(predictions, labels)
    require.same_extents(predictions, labels)
    return predictions.shaped(()).typed(dtype).on(require.same_device(predictions, labels))


@family(
    {"nn.nll_loss": "The negative log-likelihood of the target classes."}, tensor, tensor, optional(tensor)
)
def _nll_loss(site: OperatorCall, predictions: Tensor, targets: Tensor, weights: Tensor | None) -> Result:
    reduction = site.choice("reduction", "none", "sum", "mean")
    require.integral(targets)
    require.least_rank(predictions, 1)
    extents = predictions.extents(1)
    class_axis = min(len(extents) - 1, 1)
    each = replaced(extents, class_axis)
    if predictions.shape is not None and targets.shape is not None:
        require.shape(targets, each, f"like {predictions.name} without its axis of classes")
    elif predictions.ndim is not None and targets.ndim is not None and max(len(each), targets.ndim) > 1:
        require.rank(targets, len(each), f"to go with {predictions.name}")
    result = predictions
    if weights:
        require.shape(weights, (extents[class_axis],), "a weight for each class")
        dtype = require.arithmetic_dtype(predictions, weights)
        result = result.typed(dtype).on(require.same_device(predictions, weights))
    if reduction in ("sum", "mean"):
        return result.shaped(())
    return result.ranked(None) if reduction is None or result.ndim is None else result.derived(each)
