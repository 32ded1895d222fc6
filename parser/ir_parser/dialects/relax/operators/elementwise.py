"""Operators that work on each element of one tensor."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, tensor
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.expr import IntImm
from ir_parser.ir.relax_types import RelaxType
from ir_parser.ir.types import BOOL, INT64

_ANY_DTYPE = {
    "abs": "The absolute value of each element.",
    "bitwise_not": "Flips the bits of each element.",
    "ceil": "Rounds each element up.",
    "floor": "Rounds each element down.",
    "logical_not": "The logical negation of each element.",
    "negative": "Each element with its sign changed.",
    "round": "Rounds each element to the nearest integer.",
    "sign": "-1, 0 or 1, by the sign of each element.",
    "square": "Each element times itself.",
    "trunc": "Rounds each element towards zero.",
    "nn.relu": "Replaces negative elements with zero.",
}
_FUNCTIONS = {
    "acos": "arc cosine",
    "acosh": "inverse hyperbolic cosine",
    "asin": "arc sine",
    "asinh": "inverse hyperbolic sine",
    "atan": "arc tangent",
    "atanh": "inverse hyperbolic tangent",
    "cos": "cosine",
    "cosh": "hyperbolic cosine",
    "erf": "error function",
    "exp": "exponential",
    "log": "natural logarithm",
    "rsqrt": "reciprocal square root",
    "sigmoid": "logistic function",
    "sin": "sine",
    "sinh": "hyperbolic sine",
    "sqrt": "square root",
    "tan": "tangent",
    "tanh": "hyperbolic tangent",
}
_ACTIVATIONS = {
    "nn.gelu": "The GELU activation: `x` times the normal distribution function of `x`.",
    "nn.gelu_tanh": "The GELU activation, approximated with `tanh`.",
    "nn.leakyrelu": "Scales negative elements by `alpha`.",
    "nn.selu": "The scaled exponential linear activation.",
    "nn.silu": "The SiLU activation: `x * sigmoid(x)`.",
    "nn.softplus": "A smooth ReLU: `log(1 + exp(beta * x)) / beta`.",
}
_TESTS = {
    "isfinite": "Whether each element is neither infinite nor NaN.",
    "isinf": "Whether each element is infinite.",
    "isnan": "Whether each element is NaN.",
}
_CASTS = {
    "astype": "Converts each element to a dtype.",
    "wrap_param": "Converts a model's parameter to a dtype, if it has another.",
}


@family(_ANY_DTYPE, tensor)
def _unchanged(site: OperatorCall, x: Tensor) -> Result:
    return x


@family({name: f"The {what} of each element." for name, what in _FUNCTIONS.items()} | _ACTIVATIONS, tensor)
def _floating(site: OperatorCall, x: Tensor) -> Result:
    require.floating(x)
    return x


@family(_TESTS, tensor)
def _test(site: OperatorCall, x: Tensor) -> Result:
    return x.typed(BOOL)


@family(_CASTS, tensor)
def _cast(site: OperatorCall, x: Tensor) -> Result:
    return x.typed(site["dtype"])


@family({"clip": "Limits each element to a range."}, operands.expression, operands.scalar, operands.scalar)
def _clip(site: OperatorCall, x: RelaxType | None, least: Scalar, greatest: Scalar) -> Result:
    return x


@family({"nn.relu6": "Limits each element to the range from 0 to 6."}, operands.expression)
def _relu6(site: OperatorCall, x: RelaxType | None) -> Result:
    site.op = "relax.clip"
    site.args += [IntImm(site.span, INT64, 0), IntImm(site.span, INT64, 6)]
    return x


@family({"nn.prelu": "Scales negative elements by a factor for each channel."}, tensor, tensor)
def _prelu(site: OperatorCall, x: Tensor, alpha: Tensor) -> Result:
    if x.ndim is not None:
        require.floating(x, bfloat=False)
    site.axis("axis", x)
    return x


@family({"nn.dropout": "Zeroes elements at random. Gives the result and the mask."}, tensor)
def _dropout(site: OperatorCall, x: Tensor) -> Result:
    return x, x
