"""Softmax, and the normalisations of neural networks."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.affine.polynomial import differ
from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import amount, integer, integers
from ir_parser.dialects.relax.operators.tensor import Tensor

_SOFTMAXES = {
    "nn.softmax": "Exponentials, scaled to add up to 1 along an axis.",
    "nn.log_softmax": "The logarithm of the softmax along an axis.",
}
_BATCH = {"nn.batch_norm": "Normalises each channel. Gives the result, and the new moving mean and variance."}
_LAYER = {"nn.layer_norm": "Normalises over some axes, then scales by `gamma` and adds `beta`."}
_RMS = {"nn.rms_norm": "Divides by the root mean square over some axes, then scales by `weight`."}
_GROUP = {"nn.group_norm": "Normalises each group of channels, then scales and shifts each channel."}
_INSTANCE = {"nn.instance_norm": "Normalises each channel of each sample, then scales and shifts it."}


@family(_SOFTMAXES, tensor)
def _softmax(site: OperatorCall, x: Tensor) -> Result:
    if x.ndim is not None:
        require.floating(x)
    site.axis("axis", x)
    return x


def _check_parameters(x: Tensor, parameters: Sequence[Tensor], axes: list[int] | None) -> bool:
    """Check parameters that span some axes of `x`. Return whether TVM sees that their extents agree."""
    require.identical_dtype(x, *parameters)
    require.known_rank(*parameters)
    if axes is None:
        return True
    extents = x.extents()
    wanted = tuple(extents[axis] for axis in axes)
    reason = f"like {'axis' if len(axes) == 1 else 'axes'} {', '.join(map(str, axes))} of {x.name}"
    for parameter in parameters:
        require.rank(parameter, len(axes), reason)
    for parameter in parameters:
        for first, second in zip(wanted, parameter.shape or (), strict=False):
            if require.undecided(first, second):
                return False
            if differ(first, second):
                require.shape(parameter, wanted, reason)
    return True


@family(_BATCH, *[tensor] * 5, axis=integer)
def _batch_norm(
    site: OperatorCall, x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor
) -> Result:
    require.floating(x)
    axes = site.check_axes("axis", [site["axis"]], x)
    if _check_parameters(x, (gamma, beta, mean, variance), axes):
        return x, mean, variance
    return x.blurred(), x.ranked(1), x.ranked(1)


@family(_LAYER, *[tensor] * 3, axes=integers)
@family(_RMS, tensor, tensor, axes=integers)
def _layer_norm(site: OperatorCall, x: Tensor, *parameters: Tensor) -> Result:
    require.floating(x)
    return x if _check_parameters(x, parameters, site.axes("axes", x)) else x.blurred()


@family(_INSTANCE, *[tensor] * 3, channel_axis=integer, axes=integers)
def _instance_norm(site: OperatorCall, x: Tensor, *parameters: Tensor) -> Result:
    channel = site.axis("channel_axis", x)
    if channel in (site.axes("axes", x) or ()):
        raise site.fault("axes", f"cannot include the channel axis {channel}")
    for parameter in parameters:
        require.rank(parameter, 1)
        _check_parameters(x, [parameter], None if channel is None else [channel])
    return x


@family(_GROUP, *[tensor] * 3, num_groups=amount, channel_axis=integer, axes=integers)
def _group_norm(site: OperatorCall, x: Tensor, *parameters: Tensor) -> Result:
    require.floating(x, bfloat=False)
    if (channel := site.axis("channel_axis", x)) is not None:
        require.divisible(x, x.extents()[channel], site["num_groups"], "channels", "groups")
    return _instance_norm(site, x, *parameters)
